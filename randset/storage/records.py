"""`save` and `load`: random sets and mass functions as records of plain values and arrays."""

from __future__ import annotations

import dataclasses
import math
import os
from dataclasses import dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from randset import _files, geometry
from randset._files import replacing
from randset.assertions import LazyBatch, OutlinedBatch
from randset.belief.domain import Domain
from randset.belief.random_set import RandomSet
from randset.finite import MassFunction
from randset.finite.frame import Frame
from randset.finite.subsets import Subsets
from randset.geometry.gaps import GapPieces
from randset.geometry.ratios import RatioPieces
from randset.montecarlo.lineage import Draws, Lineage
from randset.montecarlo.results import Estimate
from randset.montecarlo.weights import Weights
from randset.storage import archive

#: Records may be shared, so a short file could describe a huge tree. This bounds it, unfolded.
MAX_UNFOLDED = 10_000_000


@dataclass(frozen=True)
class _StoredSets:
    batch: geometry.Batch | LazyBatch
    names: tuple[str, ...]
    weights: Weights
    domain: Domain
    inner: geometry.Batch | LazyBatch | None
    conflict: float
    conflict_se: float

    @classmethod
    def of(cls, sets: RandomSet) -> _StoredSets:
        # Inner sets that follow from the batch and the domain alone can be found again.
        inner = None if sets._inner is None else sets.inner
        conflict = float(sets.conflict), sets.conflict.se
        return cls(sets.batch, sets.names, sets.weighting, sets.domain, inner, *conflict)

    def build(self) -> RandomSet:
        conflict = Estimate(self.conflict, self.conflict_se)
        return RandomSet(self.batch, self.names, self.weights, self.domain, self.inner, conflict)

    def check(self) -> None:
        if not (0 <= self.conflict <= 1 and self.conflict_se >= 0):
            raise ValueError("the conflict is not a probability")
        if self.inner is not None:
            self.build().check()


@dataclass(frozen=True)
class _StoredMasses:
    frame: Frame
    sets: Subsets
    conflict: float

    @classmethod
    def of(cls, masses: MassFunction) -> _StoredMasses:
        return cls(masses._frame, masses._sets, float(masses.conflict))

    def build(self) -> MassFunction:
        return MassFunction._of(self.frame, self.sets, self.conflict)

    def check(self) -> None:
        self.build().check()


#: All that a file can make. These tags, and the fields' names, are part of the format.
KINDS: dict[str, Any] = {
    "random_set": _StoredSets,
    "weights": Weights,
    "lineage": Lineage,
    "draws": Draws,
    "domain": Domain,
    "batch": geometry.Batch,
    "lazy_batch": LazyBatch,
    "outlined_batch": OutlinedBatch,
    "points": geometry.PointPieces,
    "intervals": geometry.IntervalPieces,
    "polygons": geometry.PolygonPieces,
    "polyhedra": geometry.PolyhedronPieces,
    "ratios": RatioPieces,
    "gaps": GapPieces,
    "mass_function": _StoredMasses,
    "frame": Frame,
    "subsets": Subsets,
}
_TAGS = {kind: tag for tag, kind in KINDS.items()}
_hints = cache(get_type_hints)


@_files.save.register(RandomSet)
@_files.save.register(MassFunction)
def save(source: RandomSet | MassFunction, path: str | os.PathLike[str]) -> None:
    """Write ``source`` to exactly ``path``. An existing file is replaced whole or not at all."""
    if not isinstance(source, RandomSet | MassFunction):
        raise TypeError(f"only a RandomSet or a MassFunction can be saved, not {source!r}")
    writer = _Writer()
    writer.encode(
        _StoredSets.of(source) if isinstance(source, RandomSet) else _StoredMasses.of(source)
    )
    with replacing(path) as file:
        archive.write(file, writer.records, writer.arrays)


def load(path: str | os.PathLike[str]) -> RandomSet | MassFunction:
    """The random set or mass function that ``save`` wrote.

    Nothing in the file is run. One that is damaged, foreign or newer gives a ``ValueError``.
    """
    with open(os.fspath(path), "rb") as file:
        try:
            return _Reader(*archive.read(file)).root()
        except MemoryError:
            raise
        except Exception as error:  # damage can surface anywhere in zipfile, json or numpy
            reason = error if type(error) is ValueError else f"it is damaged ({error})"
            raise ValueError(f"cannot load {os.fspath(path)}: {reason}") from error


class _Writer:
    """Lists records after those they refer to. What is shared is written once, and stays shared."""

    def __init__(self) -> None:
        self.records: list[dict[str, Any]] = []
        self.arrays: list[Any] = []
        self._references: dict[int, dict[str, int]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.encode(item) for item in value]
        if id(value) not in self._references:
            self._references[id(value)] = self._add(value)
        return self._references[id(value)]

    def _add(self, value: Any) -> dict[str, int]:
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if type(value) not in _TAGS:
            raise TypeError(
                f"{value!r} cannot be saved: a file holds numbers, strings, None and tuples of them"
            )
        names = [field.name for field in dataclasses.fields(value) if field.init]
        fields = {name: self.encode(getattr(value, name)) for name in names}
        self.records.append({"kind": _TAGS[type(value)], "fields": fields})
        return {"record": len(self.records) - 1}


class _Reader:
    """Builds records in order, so that each is checked before anything is made of it."""

    def __init__(self, records: list[Any], arrays: list[Any]) -> None:
        self._parts: dict[str, list[Any]] = {"array": arrays, "record": []}
        self._sizes: list[int] = []
        for record in records:
            self._sizes.append(1)
            self._parts["record"].append(self._build(record["kind"], record["fields"]))

    def root(self) -> RandomSet | MassFunction:
        last = self._parts["record"][-1]
        if not isinstance(last, _StoredSets | _StoredMasses):
            raise ValueError("it holds neither a random set nor a mass function")
        return last.build()

    def _build(self, tag: str, stored: dict[str, Any]) -> Any:
        if tag not in KINDS:
            raise ValueError(f"it holds an unknown kind, {tag!r}: it may need a newer randset")
        fields = {name: self._decode(value) for name, value in stored.items()}
        hints = _hints(KINDS[tag])
        for name, value in fields.items():
            if name not in hints or not _fits(value, hints[name]):
                raise ValueError(f"its {tag!r} record has a bad field, {name!r}")
        if self._sizes[-1] > MAX_UNFOLDED:
            raise ValueError(f"it describes more than {MAX_UNFOLDED:,} parts")
        made = KINDS[tag](**fields)
        if not isinstance(made, Lineage):  # its weights check it, as they know its size
            with np.errstate(all="ignore"):
                made.check()
        return made

    def _decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(self._decode, value))
        if not isinstance(value, dict):
            return value
        ((key, place),) = value.items()
        if key == "float":
            return float(place)
        if type(place) is not int or not 0 <= place < len(self._parts.get(key, ())):
            raise ValueError(f"it refers to {value}, which is not there")
        self._sizes[-1] += self._sizes[place] if key == "record" else 0
        return self._parts[key][place]


def _fits(value: Any, hint: Any) -> bool:
    """Whether a field is of its annotated type, so that `check` need only compare fields."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, str | int) and value in arguments
    if origin is np.ndarray:
        return isinstance(value, np.ndarray) and value.dtype == get_args(arguments[1])[0]
    if origin is tuple:
        if not isinstance(value, tuple):
            return False
        items = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        return len(items) == len(value) and all(map(_fits, value, items))
    if hint in (int, float):
        return type(value) in (int, hint)
    return isinstance(value, hint)
