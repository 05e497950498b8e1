"""Where is the boat? Two sensors give polygons, and Dempster's rule fuses them.

Positions are in km east and north of the harbour mouth. The evidence is made up.
"""

import numpy as np
import shapely

import randset as rs

NAMES = ("east", "north")
BAY = {"east": (-2, 10), "north": (-2, 10)}
#: Fishing is banned here, but for a channel through the middle.
RESERVE = shapely.box(3, 2, 8, 7) - shapely.box(6.4, 0, 6.9, 9)


def wedge(bearing: float, spread: float, reach: float = 9.0) -> shapely.Polygon:
    """Everything within ``spread`` degrees of a bearing from the harbour mouth."""
    angles = np.radians(np.linspace(bearing - spread, bearing + spread, 9))
    return shapely.Polygon([(0, 0), *(reach * np.column_stack([np.sin(angles), np.cos(angles)]))])


def ring(distance: float, spread: float) -> shapely.Polygon:
    """The part of the bay within ``spread`` km of a distance from a buoy."""
    buoy = shapely.Point(9, 9)
    band = buoy.buffer(distance + spread) - buoy.buffer(distance - spread)
    return band & shapely.box(-2, -2, 10, 10)


def sensors() -> tuple[rs.RandomSet, rs.RandomSet]:
    """A direction finder that may have caught an echo, and a range finder."""
    direction = [wedge(48, 3), wedge(48, 9), wedge(8, 3)]
    distance = [ring(6, 0.3), ring(6, 1.2)]
    return (
        rs.RandomSet.from_shapely(direction, [0.55, 0.3, 0.15], NAMES, domain=BAY),
        rs.RandomSet.from_shapely(distance, [0.7, 0.3], NAMES, domain=BAY),
    )


def main() -> None:
    direction, distance = sensors()
    evidence = {
        "direction alone": direction,
        "distance alone": distance,
        "both": rs.combine(direction, distance),
        "both, Yager's rule": rs.combine(direction, distance, rule="yager"),
        "both, distance 20% unreliable": rs.combine(direction, distance.discount(0.2)),
    }
    print(f"{'Is the boat in the reserve?':32}belief  plausibility  pignistic  conflict")
    for label, sets in evidence.items():
        masses = sets.masses(RESERVE)
        print(
            f"{label:32}{masses.belief:6.3f}{masses.plausibility:14.3f}"
            f"{sets.pignistic(RESERVE):11.3f}{sets.conflict:10.3f}"
        )


if __name__ == "__main__":
    main()
