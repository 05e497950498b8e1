"""One replicate: simulate, round, sample, and put every method to the same data and sets."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from randset._typing import Floats
from randset.belief import RandomSet
from randset.belief.interval_kinds import interval
from randset.belief.selection import Target, outer_interval
from randset.expressions import quote
from randset.models.base import Model
from randset.rules import Rule
from randset.samplers import sample
from randset.studies.capture import recorded_warnings

#: These say that a method has no answer for the data at hand. Any other error stops the study.
REFUSALS = (ValueError, ArithmeticError)
#: In a note's key, in place of a parameter's number.
ALL = -1
_DATA, _SETS, _SELECTION = range(3)


class Cell(NamedTuple):
    n: int | None
    resolution: float | None
    model: Model


class Outcome(NamedTuple):
    """``ends`` is (parameter, method, level, 2), with NaN and a note where a method failed."""

    cell: int
    replicate: int
    ends: Floats
    dont_know: Floats
    warning: str
    notes: dict[tuple[int, int], str]


@dataclass(frozen=True)
class Study:
    """Checked settings. A rule of None stands for the outer interval."""

    cells: tuple[Cell, ...]
    truth: dict[str, float]
    parameters: dict[str, float]
    rules: dict[str, Rule | None]
    competitors: dict[str, Callable[..., Any]]
    levels: tuple[float, ...]
    over: tuple[str, ...] | None
    draws: int
    seed: int

    @property
    def labels(self) -> list[str]:
        return [*self.rules, *self.competitors]

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.parameters), len(self.labels), len(self.levels), 2

    def settings(self) -> dict[str, Any]:
        """What plain data can say of the study."""
        return {
            "rng": self.seed,
            "model": [type(cell.model).__name__ for cell in self.cells],
            "truth": self.truth,
            "n": [cell.n for cell in self.cells],
            "resolution": [cell.resolution for cell in self.cells],
            "parameters": list(self.parameters),
            "rules": list(self.rules),
            "competitors": list(self.competitors),
            "level": list(self.levels),
            "over": list(self.over or ()),
            "draws": self.draws,
        }

    def run(self, cell: int, replicate: int) -> Outcome:
        """A function of the seed, n and the replicate's number, wherever and whenever it runs."""
        n, resolution, model = self.cells[cell]
        seeds = [
            np.random.SeedSequence(self.seed, spawn_key=(n or 0, replicate, stage))
            for stage in (_DATA, _SETS, _SELECTION)
        ]
        outcomes = model.simulate(self.truth, n, np.random.default_rng(seeds[_DATA]))
        data = model.observe(outcomes, resolution)
        outcome = Outcome(
            cell, replicate, np.full(self.shape, np.nan), np.full(self.shape[0], np.nan), "", {}
        )
        with recorded_warnings() as warned:
            try:
                sets = sample(model, data, self.draws, seeds[_SETS], workers=1)
                self._question(sets, seeds[_SELECTION], outcome)
            except REFUSALS as error:
                outcome.ends[:] = np.nan
                outcome.notes.update({(ALL, m): _explain(error) for m in range(len(self.rules))})
        for method, (label, competitor) in enumerate(self.competitors.items(), len(self.rules)):
            self._compete(label, competitor, data, method, outcome)
        return outcome._replace(warning=next(iter(warned), ""))

    def _question(self, sets: RandomSet, seed: np.random.SeedSequence, outcome: Outcome) -> None:
        filled = sets.normalize()
        for p, (parameter, true) in enumerate(self.parameters.items()):
            target = Target(filled, [parameter], self.over)
            text = quote(parameter) if parameter in sets.names else parameter
            outcome.dont_know[p] = sets.masses(f"({text}) <= {true!r}").dont_know
            for method, rule in enumerate(self.rules.values()):
                try:
                    law = None if rule is None else target.mixture(rule, seed)
                    outcome.ends[p, method] = [
                        outer_interval(filled, parameter, level, refuse=False)
                        if law is None
                        else interval(filled, parameter, law, level, refuse=False)
                        for level in self.levels
                    ]
                except REFUSALS as error:
                    outcome.notes[p, method] = _explain(error)

    def _compete(
        self, label: str, competitor: Callable[..., Any], data: Any, method: int, outcome: Outcome
    ) -> None:
        names = list(self.parameters)
        try:
            answers = [
                competitor(data, level=level) if takes_level(competitor) else competitor(data)
                for level in self.levels
            ]
        except REFUSALS as error:
            outcome.notes[ALL, method] = _explain(error)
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


def _explain(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
