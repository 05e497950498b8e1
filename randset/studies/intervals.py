"""What a coverage study asks of each replicate: every method's intervals."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from randset.belief import RandomSet
from randset.belief.interval_kinds import has_component, interval
from randset.belief.selection import Target, outer_interval
from randset.expressions import quote
from randset.studies.replicate import ALL, REFUSALS, Outcome, Study, explain


@dataclass(frozen=True)
class IntervalStudy(Study):
    """A rule of None stands for the outer interval."""

    kind = "coverage"

    #: For each cell, the true value of each parameter or expression under study.
    true_values: tuple[dict[str, float], ...]
    levels: tuple[float, ...]

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.true_values[0]), len(self.labels), len(self.levels), 2

    def settings(self) -> dict[str, Any]:
        own = {"parameters": list(self.true_values[0]), "level": list(self.levels)}
        return super().settings() | own

    def question(self, sets: RandomSet, seed: np.random.SeedSequence, outcome: Outcome) -> None:
        filled = sets.normalize()
        for p, (parameter, true) in enumerate(self.true_values[outcome.cell].items()):
            target = Target(filled, [parameter], self.over)
            text = quote(parameter) if parameter in sets.names else parameter
            outcome.dont_know[p] = sets.masses(f"({text}) <= {true!r}").dont_know
            # Only the intervals of variance components depend on their ends' errors.
            needs_errors, asked = has_component(filled, parameter), filled
            if not needs_errors:
                asked = filled.derive(filled.focal_sets, weights=filled.weighting.as_exact())
            for method, rule in enumerate(self.rules.values()):
                try:
                    law = None if rule is None else target.mixture(rule, seed)
                    law = law if law is None or needs_errors else law.as_exact()
                    outcome.ends[p, method] = [
                        outer_interval(asked, parameter, level, refuse=False)
                        if law is None
                        else interval(asked, parameter, law, level, refuse=False)
                        for level in self.levels
                    ]
                except REFUSALS as error:
                    outcome.notes[p, method] = explain(error)

    def compete(self, label: str, data: Any, method: int, outcome: Outcome) -> None:
        names, competitor = list(self.true_values[0]), self.competitors[label]
        try:
            answers = [
                competitor(data, level=level) if takes_level(competitor) else competitor(data)
                for level in self.levels
            ]
        except REFUSALS as error:
            outcome.notes[ALL, method] = explain(error)
            return
        for k, answer in enumerate(answers):
            intervals = answer if isinstance(answer, Mapping) else {names[0]: answer}
            if not set(intervals) & set(names):
                raise ValueError(f"competitor {label!r} gave no interval for any of {names}")
            for p, name in enumerate(names):
                if name not in intervals:
                    continue
                low, high = _as_pair(intervals[name], label)
                if low <= high:
                    outcome.ends[p, method, k] = low, high
                else:
                    outcome.notes[p, method] = f"({low}, {high}) is not an interval"


def takes_level(competitor: Callable[..., Any]) -> bool:
    return "level" in inspect.signature(competitor).parameters


def _as_pair(answer: Any, label: str) -> tuple[float, float]:
    try:
        low, high = answer
        return float(low), float(high)
    except (TypeError, ValueError):
        raise TypeError(
            f"competitor {label!r} must return (low, high), or a dict of those by parameter, "
            f"not {answer!r}"
        ) from None
