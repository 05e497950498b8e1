"""A robot maps a room from twelve laser scans, with a mass function in every cell.

Unlike a probability of one half, the map tells cells that were never seen from cells on which the
scans disagree: here, where a trolley stood for half of the time. The room is made up.

    python examples/occupancy_grid.py [figure.png]
"""

import sys

import numpy as np

import randset as rs

FRAME = ("free", "occupied")
CELL = 0.05  # metres
SHAPE = (120, 160)
#: Left, bottom, right and top, in metres.
WALLS = [(0, 0, 8, 0.2), (0, 5.8, 8, 6), (0, 0, 0.2, 6), (7.8, 0, 8, 6)]
FURNITURE = [(2.5, 2.4, 3.5, 3.6), (5.6, 4.2, 5.8, 6), (5.6, 4.2, 8, 4.4)]
TROLLEY = (5.4, 1.9, 6.2, 2.6)
STOPS = [(1, 1), (4.5, 1), (7, 3.4), (4.6, 3.4), (4, 5), (1.2, 4.6)]
Y, X = (np.indices(SHAPE) + 0.5) * CELL


def inside(x: np.ndarray, y: np.ndarray, boxes: list[tuple[float, ...]]) -> np.ndarray:
    return np.any([(a <= x) & (x <= c) & (b <= y) & (y <= d) for a, b, c, d in boxes], axis=0)


def scan(
    stop: tuple[float, float], boxes: list[tuple[float, ...]], rng: np.random.Generator
) -> rs.MassArray:
    """Cells before an echo are probably free, those at it occupied, and those behind unknown."""
    angles, steps = np.radians(np.arange(0, 360, 0.5))[:, None], np.arange(0, 10, CELL / 2)
    hits = inside(stop[0] + steps * np.cos(angles), stop[1] + steps * np.sin(angles), boxes)
    echoes = steps[hits.argmax(axis=1)] + rng.normal(0, 0.01, len(angles))

    distance = np.hypot(X - stop[0], Y - stop[1])
    beam = np.rint(2 * np.degrees(np.arctan2(Y - stop[1], X - stop[0]))).astype(int) % len(angles)
    beyond = distance - echoes[beam]
    free, occupied = 0.7 * (beyond < -CELL), 0.9 * ((beyond >= 0) & (beyond < 2.5 * CELL))
    seen = rs.MassArray(
        {"free": free, "occupied": occupied, FRAME: 1 - free - occupied}, None, FRAME
    )
    return seen.discount(distance / 12)  # a far echo is worth less


def main(figure: str | None = None) -> rs.MassArray:
    rng, room = np.random.default_rng(1), WALLS + FURNITURE
    scans = [scan(stop, boxes, rng) for boxes in ([*room, TROLLEY], room) for stop in STOPS]
    grid = rs.MassArray.stack(scans).combine(axis=0)
    masses = grid.masses("occupied")
    print(f"{grid.size:,} cells from {len(scans)} scans")
    for name, cells in {
        "surely occupied": masses.belief > 0.9,
        "surely free": masses.disbelief > 0.9,
        "never seen": masses.dont_know == 1,
        "in dispute": grid.conflict > 0.5,
    }.items():
        print(f"{name:16}{cells.mean():6.1%}")
    if figure:
        plot(grid, figure)
    return grid


def plot(grid: rs.MassArray, path: str) -> None:
    from matplotlib.figure import Figure

    panels = {
        "belief: occupied": grid.belief("occupied"),
        "belief: free": grid.belief("free"),
        "don't know": grid.mass(FRAME),
        "conflict between scans": grid.conflict,
    }
    figure = Figure(figsize=(7.5, 5.4), layout="constrained")
    panes = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, (title, values) in zip(panes.flat, panels.items(), strict=True):
        image = axes.imshow(values, "Blues", vmin=0, vmax=1, origin="lower", extent=(0, 8, 0, 6))
        axes.plot(*np.transpose(STOPS), "o", color="darkorange", markersize=4)
        axes.set(title=title, xlabel="metres", ylabel="metres")
        axes.label_outer()
    figure.colorbar(image, ax=panes, label="mass", shrink=0.6)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
