"""One replicate: simulate, round, sample, and put every method to the same data and sets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from randset._typing import Floats
from randset.belief import RandomSet
from randset.rules import Rule, labelled
from randset.samplers import sample
from randset.studies.capture import recorded_warnings
from randset.studies.cells import Cell

#: These say that a method has no answer for the data at hand. Any other error stops the study.
REFUSALS = (ValueError, ArithmeticError)
#: In a note's key, in place of a question's number.
ALL = -1
_DATA, _SETS, _SELECTION = range(3)


class Outcome(NamedTuple):
    """``ends`` is (question, method, level, 2), with NaN and a note where a method failed.

    The two ends are those of an interval, or a belief and a plausibility.
    """

    cell: int
    replicate: int
    ends: Floats
    dont_know: Floats
    warning: str
    notes: dict[tuple[int, int], str]

    def note(self, question: int, method: int) -> str:
        return self.notes.get((question, method), self.notes.get((ALL, method), ""))


@dataclass(frozen=True)
class Study(ABC):
    """Checked settings. A rule of None is a method that its label names."""

    kind: ClassVar[str]

    cells: tuple[Cell, ...]
    rules: dict[str, Rule | None]
    competitors: dict[str, Callable[..., Any]]
    over: tuple[str, ...] | None
    draws: int
    seed: int

    @property
    def labels(self) -> list[str]:
        return [*self.rules, *self.competitors]

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int, int, int]:
        """That of an outcome's ``ends``."""

    @abstractmethod
    def question(self, sets: RandomSet, seed: np.random.SeedSequence, outcome: Outcome) -> None:
        """Fill in each rule's answers."""

    @abstractmethod
    def compete(self, label: str, data: Any, method: int, outcome: Outcome) -> None:
        """Fill in one competitor's answers."""

    def settings(self) -> dict[str, Any]:
        """What plain data can say of the study."""
        truths = [cell.truth for cell in self.cells]
        others = [type(c.source).__name__ for c in self.cells if c.source is not c.model]
        return {
            "rng": self.seed,
            "model": [type(cell.model).__name__ for cell in self.cells],
            "data_from": others or None,
            "truth": truths[0] if truths[0] == truths[-1] else truths,
            "n": [cell.n for cell in self.cells],
            "resolution": [cell.resolution for cell in self.cells],
            "rules": list(self.rules),
            "competitors": list(self.competitors),
            "over": list(self.over or ()),
            "draws": self.draws,
        }

    def run(self, cell: int, replicate: int) -> Outcome:
        """A function of the seed, n and the replicate's number, wherever and whenever it runs."""
        setting = self.cells[cell]
        seeds = [
            np.random.SeedSequence(self.seed, spawn_key=(setting.n or 0, replicate, stage))
            for stage in (_DATA, _SETS, _SELECTION)
        ]
        data = setting.data(np.random.default_rng(seeds[_DATA]))
        outcome = Outcome(
            cell, replicate, np.full(self.shape, np.nan), np.full(self.shape[0], np.nan), "", {}
        )
        with recorded_warnings() as warned:
            try:
                sets = sample(setting.model, data, self.draws, seeds[_SETS], workers=1)
                self.question(sets, seeds[_SELECTION], outcome)
            except REFUSALS as error:
                outcome.ends[:] = np.nan
                outcome.notes.update({(ALL, m): explain(error) for m in range(len(self.rules))})
        for method, label in enumerate(self.competitors, len(self.rules)):
            self.compete(label, data, method, outcome)
        return outcome._replace(warning=next(iter(warned), ""))


def as_competitors(competitors: object, rules: dict[str, Any]) -> dict[str, Callable[..., Any]]:
    functions = labelled(competitors, "competitors")
    for label, function in functions.items():
        if not callable(function):
            raise TypeError(f"competitors must be functions of the data, not {function!r}")
        if label in rules:
            raise ValueError(f"competitors and rules both have the label {label!r}")
    return functions


def explain(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
