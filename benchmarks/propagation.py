"""P-box arithmetic beside pba, the borehole function, and many sources."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import stats

import randset as rs
from benchmarks.harness import Row, seconds

BOREHOLE = "2*pi*Tu*(Hu - Hl) / (log(r/rw) * (1 + 2*L*Tu/(log(r/rw) * rw**2 * Kw) + Tu/Tl))"
#: PyUncertainNumber 0.1.15's seconds for 1,000 draws, quoted from an earlier measurement.
PEER_BOREHOLE = 6.0


def borehole(rw, r, Tu, Hu, Tl, Hl, L, Kw):
    """The flow of water through a borehole between two aquifers, in cubic metres a year."""
    spread = np.log(r / rw)
    return (
        2 * np.pi * Tu * (Hu - Hl) / (spread * (1 + 2 * L * Tu / (spread * rw**2 * Kw) + Tu / Tl))
    )


def borehole_inputs() -> list[rs.RandomSet]:
    """The usual laws, each with a location that is in doubt."""
    law = rs.RandomSet.from_distribution
    ranges = {
        "Tu": (63_070, 115_600),
        "Hu": (990, 1110),
        "Tl": (63.1, 116),
        "Hl": (700, 820),
        "L": (1120, 1680),
        "Kw": (9855, 12_045),
    }
    return [
        law(stats.norm, "rw", loc=(0.095, 0.105), scale=0.0162),
        law(stats.lognorm, "r", s=1.0056, scale=(2000, 2500)),
        *(
            law(stats.uniform, name, loc=(low, low + (high - low) / 10), scale=high - low)
            for name, (low, high) in ranges.items()
        ),
    ]


def pboxes(**options: Any) -> list[rs.RandomSet]:
    return [
        rs.RandomSet.from_distribution(stats.norm, name, loc=(mean, mean + 1), scale=1, **options)
        for name, mean in zip("abcd", (9, 4, 6, 12), strict=True)
    ]


def one_by_one(sources: list[rs.RandomSet]) -> rs.RandomSet:
    def add(total: rs.RandomSet, term: rs.RandomSet) -> rs.RandomSet:
        return rs.propagate(f"a + {term.names[0]}", total.simplify(200), term, name="a")

    return reduce(add, sources)


def arithmetic() -> Iterator[Row]:
    import pba

    even, default = pboxes(steps=200, tail=0.001), pboxes()
    a, b, c, d = (pba.Pbox(*source.bounds(source.names[0]).T) for source in even)
    jobs: dict[str, tuple[str, str, Callable[[], object]]] = {
        "sum, independent": ("a + b", "independent", lambda: a.add(b, "i")),
        "product, independent": ("a * b", "independent", lambda: a.mul(b, "i")),
        "sum, unknown": ("a + b", "unknown", lambda: a.add(b, "f")),
        "product, unknown": ("a * b", "unknown", lambda: a.mul(b, "f")),
        "sum of four": (
            "a + b + c + d",
            "independent",
            lambda: a.add(b, "i").add(c, "i").add(d, "i"),
        ),
    }
    for name, (text, dependence, peer) in jobs.items():
        ours, finer = (
            seconds(partial(rs.propagate, text, *inputs, dependence=dependence), 20)
            for inputs in (even, default)
        )
        with warnings.catch_warnings(action="ignore"):
            theirs = seconds(peer, 5)
        note = f"{ours * 1e3:.2f} ms, pba {theirs * 1e3:.0f} ms; default steps {finer * 1e3:.1f} ms"
        yield Row(f"200-step p-boxes: {name}", theirs / ours, "× pba", at_least=10, note=note)
    ours = seconds(partial(one_by_one, even), 20)
    note = f"{ours * 1e3:.2f} ms"
    yield Row("the same in three calls", theirs / ours, "× pba", at_least=10, note=note)


def rows() -> Iterator[Row]:
    yield from arithmetic()
    inputs = borehole_inputs()
    for name, function, options, times in [
        ("text", BOREHOLE, {}, 100),
        ("monotone", borehole, {"monotone": True}, 100),
        ("searched", borehole, {}, 10),
    ]:
        spent = seconds(partial(rs.propagate, function, *inputs, draws=1000, rng=1, **options))
        note = f"{spent * 1e3:.1f} ms, against PyUncertainNumber's quoted {PEER_BOREHOLE:g} s"
        yield Row(f"borehole, 1,000 draws, {name}", PEER_BOREHOLE / spent, "×", times, note=note)
    starts = np.random.default_rng(0).normal(size=(50, 10_000, 1))
    total = " + ".join(f"x{k}" for k in range(50))
    for sampled in (False, True):
        sources = [
            rs.RandomSet.from_intervals(start + np.array([0, 1]), name=f"x{k}", sampled=sampled)
            for k, start in enumerate(starts)
        ]
        spent = seconds(lambda sources=sources: rs.joint(*sources, rng=1).bounds(total))
        kind = "sampled" if sampled else "exact"
        yield Row(f"sum of 50 {kind} sources of 10,000 sets", spent, "s", at_most=0.1)
