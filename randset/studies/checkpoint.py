"""A study's finished replicates on disk: one line of JSON for its settings, then one for each.

Replicates are only ever appended, so a kill can damage the last line alone.
"""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from randset._files import replacing
from randset.studies.fingerprint import fingerprint
from randset.studies.replicate import Outcome, Study

#: Two processors' rounding moves an end by less than this share of the intervals' span.
_PROCESSOR_ROUNDING = 1e-9

#: A cell's number and a replicate's, and what runs many of those.
Task = tuple[int, int]
Runner = Callable[[Iterator[Task]], Generator[Outcome]]


class Checkpoint:
    """The file at ``path``, which need not exist yet."""

    def __init__(self, path: str | os.PathLike[str], kind: str) -> None:
        self.path, self._format = Path(path), f"randset {kind} study 1"
        opening = json.dumps({"format": self._format})[:-1].encode()
        text = b""
        if self.path.exists():
            with self.path.open("rb") as file:
                text = file.read(len(opening))
                if not opening.startswith(text):
                    raise self._refusal(f"is not a checkpoint of a {kind} study")
                text += file.read()
        self._intact = text.rfind(b"\n") + 1
        self._lines = text[: self._intact].splitlines()
        self._settings = self._read(0, dict) if self._lines else None

    @property
    def seed(self) -> int | None:
        """The seed of the study that wrote the file."""
        return self._read(0, lambda line: abs(int(line["rng"]))) if self._lines else None

    def finished(self, study: Study, run_all: Runner) -> list[Outcome]:
        """The stored outcomes, once it is clear that ``study`` would have given them."""
        # This comes first, since running the user's functions may change what they hold.
        self._code = fingerprint(
            [(cell.model, cell.source) for cell in study.cells], study.rules, study.competitors
        )
        if self._settings is None:
            return []
        for key, value in study.settings().items():
            if self._settings.get(key) != value:
                stored = self._settings.get(key)
                raise self._refusal(
                    f"belongs to a different study: {key} was {stored}, not {value}"
                )
        outcomes = [
            self._read(number, lambda line: _decode(line, study))
            for number in range(1, len(self._lines))
        ]
        # Models and functions cannot be stored as data, so they are known by what they give.
        fullest_last = sorted(outcomes, key=lambda outcome: np.isfinite(outcome.ends).sum())
        by_task = {outcome[:2]: outcome for outcome in outcomes}
        witnesses = {outcome.cell: outcome[:2] for outcome in fullest_last}.values()
        self._compare(by_task, (study.run(*task) for task in witnesses))
        if self._settings.get("code") != self._code:  # a correction may show in any one of them
            self._compare(by_task, run_all(task for task in by_task if task not in witnesses))
            self._lines[0] = json.dumps(self._settings | {"code": self._code}).encode()
            with replacing(self.path) as file:
                self._intact = file.write(b"\n".join([*self._lines, b""]))
        return outcomes

    def _compare(self, stored: Mapping[Task, Outcome], again: Generator[Outcome]) -> None:
        with warnings.catch_warnings(), closing(again):
            warnings.filterwarnings("ignore", module="joblib")  # that it was stopped early
            if not all(_agree(stored[fresh[:2]], fresh) for fresh in again):
                raise self._refusal(
                    "belongs to a different study: a stored replicate now comes out otherwise, so "
                    "the model, a rule, a competitor or randset itself has changed"
                )

    @contextmanager
    def appending(self, study: Study) -> Iterator[Callable[[Outcome], None]]:
        """A function that stores an outcome at once."""
        with self.path.open("ab", buffering=0) as file:

            def write(line: dict[str, Any]) -> None:
                file.write(json.dumps(line).encode() + b"\n")

            file.truncate(self._intact)
            if self._settings is None:
                write({"format": self._format, **study.settings(), "code": self._code})
            yield lambda outcome: write(_encode(outcome))

    def _read(self, number: int, decode: Callable[[Any], Any]) -> Any:
        try:
            return decode(json.loads(self._lines[number]))
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
            raise self._refusal(f"is damaged in line {number + 1} ({error})") from None

    def _refusal(self, problem: str) -> ValueError:
        return ValueError(f"checkpoint {self.path} {problem}. Give another path, or delete it")


def _encode(outcome: Outcome) -> dict[str, Any]:
    arrays = {"ends": outcome.ends.tolist(), "dont_know": outcome.dont_know.tolist()}
    return (
        outcome._asdict()
        | arrays
        | {"notes": [[*key, text] for key, text in outcome.notes.items()]}
    )


def _decode(line: dict[str, Any], study: Study) -> Outcome:
    cell, replicate = int(line["cell"]), int(line["replicate"])
    if not 0 <= cell < len(study.cells) or replicate < 0:
        raise ValueError("no such replicate")
    return Outcome(
        cell,
        replicate,
        np.array(line["ends"], dtype=float).reshape(study.shape),
        np.array(line["dont_know"], dtype=float).reshape(study.shape[0]),
        str(line["warning"]),
        {(int(parameter), int(method)): str(text) for parameter, method, text in line["notes"]},
    )


def _agree(stored: Outcome, fresh: Outcome) -> bool:
    """Equal up to the rounding by which two processors may differ."""
    finite = stored.ends[np.isfinite(stored.ends)]
    slack = _PROCESSOR_ROUNDING * np.ptp(finite) if len(finite) else 0
    return np.allclose(
        stored.ends, fresh.ends, rtol=4 * np.finfo(float).eps, atol=slack, equal_nan=True
    )
