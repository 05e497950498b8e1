"""Assertions about many sets: linear, non-linear and shapely regions."""

from collections.abc import Iterator

import numpy as np
import shapely

import randset as rs
from benchmarks.harness import Row, case, seconds


def rows() -> Iterator[Row]:
    table = case("normal_n10_h1")
    data = rs.Intervals(table["lower"], table["upper"])
    million = rs.sample(rs.models.LocationScale(), data, draws=1_000_000, rng=1)
    sets = rs.sample(rs.models.LocationScale(), data, draws=100_000, rng=1)
    mu, sigma = (float(np.median(sets.bounds(name)).round(2)) for name in sets.names)

    for name, text in {
        "linear assertion": f"mu + 2*sigma > {mu + 2 * sigma}",
        "two linear comparisons": f"mu > {mu} and sigma < {sigma}",
    }.items():
        spent = seconds(lambda text=text: million.masses(text))
        yield Row(f"{name}, a million sets", 1e3 * spent, "ms", at_most=50)

    for name, text in {
        "ellipse": f"(mu - {mu})**2 + 2*(sigma - {sigma})**2 < 0.2",
        "share within limits": f"ndtr(({mu} + 2 - mu)/sigma) - ndtr(({mu} - 2 - mu)/sigma) > 0.9",
        "log-normal mean": f"exp(mu + sigma**2/2) > {np.exp(mu + sigma**2 / 2)}",
    }.items():
        spent = seconds(lambda text=text: sets.masses(text))
        yield Row(f"non-linear assertion ({name}), 100,000 sets", spent, "s", at_most=0.3)
    spent = seconds(lambda: sets.bounds("exp(mu + sigma**2/2)"))
    yield Row("non-linear bounds, 100,000 sets", spent, "s")

    centre = shapely.Point(mu, sigma)
    ring, shapes = centre.buffer(0.6) - centre.buffer(0.15), sets.to_shapely()
    ours = seconds(lambda: sets.masses(ring))
    shapely.prepare(ring)
    peer = seconds(lambda: (shapely.covers(ring, shapes), shapely.intersects(ring, shapes)), 1)
    note = f"{1e3 * ours:.1f} ms against {1e3 * peer:.0f} ms"
    yield Row("polygon assertion, 100,000 sets", peer / ours, "× prepared shapely", 10, note=note)
