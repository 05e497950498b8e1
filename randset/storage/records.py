"""`save` and `load`: random sets and mass functions as records of plain values and arrays."""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np

from randset import _files
from randset.belief import RandomSet
from randset.belief.evidence import EvidenceRecord
from randset.curves import RandomCurves
from randset.finite import MassArray, MassFunction
from randset.geometry import Pieces
from randset.storage import archive, curves, finite, version1, version2

CODECS = {1: version1.CODECS, 2: version2.CODECS | finite.CODECS | curves.CODECS}
_WRITTEN = {codec.kind: (tag, codec) for tag, codec in CODECS[archive.VERSION].items()}
#: Records may be shared, so a short file could describe a huge tree. This bounds it, unfolded.
MAX_UNFOLDED = 10_000_000


@_files.save.register(RandomSet)
@_files.save.register(RandomCurves)
@_files.save.register(MassFunction)
@_files.save.register(MassArray)
@_files.save.register(EvidenceRecord)
def save(
    source: RandomSet | RandomCurves | MassFunction | MassArray | EvidenceRecord[RandomSet],
    path: str | os.PathLike[str],
) -> None:
    """Write ``source`` to exactly ``path``. An existing file is replaced whole or not at all."""
    writer = _Writer()
    writer.encode(source)
    with _files.replacing(path) as file:
        archive.write(file, writer.records, writer.arrays)


def load(path: str | os.PathLike[str]) -> RandomSet | RandomCurves | MassFunction | MassArray:
    """Read what ``save`` wrote, with this release or any earlier one.

    Parameters
    ----------
    path : str or os.PathLike
        The file. Nothing in it is run.

    Returns
    -------
    RandomSet, RandomCurves, MassFunction or MassArray
        The same sets, weights, domain, conflict and standard errors.

    Raises
    ------
    ValueError
        If the file is damaged, is foreign, or comes from a newer release.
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
        # Each value is held too, since a new object could take the place of one that is freed.
        self._references: dict[int, tuple[Any, dict[str, int]]] = {}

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
            self._references[id(value)] = value, self._add(value)
        return self._references[id(value)][1]

    def _add(self, value: Any) -> dict[str, int]:
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        kinds = [kind for kind in type(value).__mro__ if kind in _WRITTEN]
        if not kinds and isinstance(value, Pieces):  # its own form may hold the data
            return self._add(value.as_polyhedra())
        if not kinds:
            raise TypeError(
                f"{value!r} cannot be saved: a file holds numbers, strings, None and tuples of them"
            )
        tag, codec = _WRITTEN[kinds[0]]
        fields = {name: self.encode(field) for name, field in codec.encode(value).items()}
        self.records.append({"kind": tag, "fields": fields})
        return {"record": len(self.records) - 1}


class _Reader:
    """Builds records in order, so that each is checked before anything is made of it."""

    def __init__(self, version: int, records: list[Any], arrays: list[Any]) -> None:
        self._codecs = CODECS[version]
        self._parts: dict[str, list[Any]] = {"array": arrays, "record": []}
        self._sizes: list[int] = []
        for record in records:
            self._sizes.append(1)
            self._parts["record"].append(self._build(record["kind"], record["fields"]))

    def root(self) -> RandomSet | RandomCurves | MassFunction | MassArray:
        last = self._parts["record"][-1]
        if not isinstance(last, RandomSet | RandomCurves | MassFunction | MassArray):
            raise ValueError("it holds neither a random set nor a mass function")
        return last

    def _build(self, tag: str, stored: dict[str, Any]) -> Any:
        if tag not in self._codecs:
            raise ValueError(f"it holds an unknown kind, {tag!r}: it may need a newer randset")
        fields = {name: self._decode(value) for name, value in stored.items()}
        if self._sizes[-1] > MAX_UNFOLDED:
            raise ValueError(f"it describes more than {MAX_UNFOLDED:,} parts")
        return self._codecs[tag].decode(tag, fields)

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
