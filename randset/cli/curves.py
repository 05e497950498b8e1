"""``--model nonparametric``: a curve for each group, and the answers about them."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

import numpy as np

import randset as rs
from randset.cli.answers import Answers, about_sets
from randset.cli.arguments import UsageError
from randset.curves.observations import thinned

#: The curves of each group by its label, which is empty if there are no groups.
Groups = dict[str, rs.RandomCurves]
#: Without --at, a table has this many rows at most.
_ROWS = 12
_QUESTIONS = ("at", "quantile", "up_to")


def refuse_questions(options: Namespace) -> None:
    for name in _QUESTIONS:
        if getattr(options, name, None):
            raise UsageError(
                f"--{name.replace('_', '-')} is for the curves of --model nonparametric"
            )


def sample(
    model: rs.models.Nonparametric,
    data: rs.Intervals,
    rows: dict[str, np.ndarray],
    options: Namespace,
) -> Groups:
    model._observations(data)  # so that a refusal names the row of the whole table
    rng = np.random.default_rng(options.seed)
    return {
        label: rs.sample(model, data[chosen], options.draws, rng, options.workers)
        for label, chosen in rows.items()
    }


def suffixes(labels: Iterable[str]) -> dict[str, str]:
    """What each group adds to a name: its label if that is plain, and else its number too."""
    plain = {label: re.sub(r"\W+", "_", f"_{label}") if label else "" for label in labels}
    if len({suffix.casefold() for suffix in plain.values()}) == len(plain):
        return plain
    return {label: f"{suffix}_{k}" for k, (label, suffix) in enumerate(plain.items())}


def saved_paths(path: str | None, labels: Iterable[str]) -> dict[str, str]:
    """A file for each group."""
    if not path:
        return {}
    stem, ending = path.removesuffix(Path(path).suffix), Path(path).suffix
    return {label: stem + suffix + ending for label, suffix in suffixes(labels).items()}


def about_curves(groups: Groups, options: Namespace) -> Answers:
    asked = {"survival": options.at, "quantile": options.quantile or [0.5], "mean": options.up_to}
    words = {"survival": "survival at", "quantile": "quantile", "mean": "mean up to"}
    meanings = [f"the {words[kind]} {x:.12g}" for kind, at in asked.items() for x in at or ()]
    each: list[rs.RandomSet] = []
    labels: dict[str, str] = {}
    for label, suffix in suffixes(groups).items():
        sets = groups[label].together(**asked)
        labels |= dict(zip(sets.names, meanings, strict=True))
        each.append(sets.rename({name: name + suffix for name in sets.names}))
    answers = about_sets(each[0] if len(each) == 1 else rs.joint(*each, rng=0), options)
    tests = [
        {"groups": [a, b], "p_value": float(p), "p_value_se": p.se}
        for a, b in combinations(groups, 2)
        for p in [groups[a].compare(groups[b])]
    ]
    bands = {label: _band(curves, options) for label, curves in groups.items()}
    return {"labels": labels} | answers | {"bands": bands, "comparisons": tests}


def _band(curves: rs.RandomCurves, options: Namespace) -> list[Answers]:
    times = options.at or thinned(curves.bands.observations.times, _ROWS).tolist() or None
    return list(curves.band(options.level, times).to_dict("records"))
