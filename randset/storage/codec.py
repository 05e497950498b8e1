"""How one kind of record is written and read, and the types that its fields may have."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

#: Whether a value that was read may stand in a field.
Field: TypeAlias = Callable[[Any], bool]


@dataclass(frozen=True)
class Codec:
    """A record's fields, and the ways between those and an object of the type ``kind``.

    By default the fields are attributes of the object and arguments of its class, and the object
    then checks itself. A ``build`` does its own checking. A record without a kind is only read.
    """

    kind: type | None
    fields: Mapping[str, Field]
    build: Callable[..., Any] | None = None
    split: Callable[[Any], Mapping[str, Any]] | None = None

    def encode(self, value: Any) -> Mapping[str, Any]:
        if self.split is not None:
            return self.split(value)
        return {name: getattr(value, name) for name in self.fields}

    def decode(self, tag: str, fields: Mapping[str, Any]) -> Any:
        for name in {**fields, **self.fields}:
            if name not in self.fields or not self.fields[name](fields.get(name)):
                raise ValueError(f"its {tag!r} record has a bad field, {name!r}")
        build = self.build or self.kind
        assert build is not None
        with np.errstate(all="ignore"):
            made = build(**{name: fields.get(name) for name in self.fields})
            if self.build is None:
                made.check()
        return made


def of_type(*kinds: type) -> Field:
    return lambda value: isinstance(value, kinds)


def exactly(*kinds: type) -> Field:
    """Not a subclass, so that a boolean does not pass for a number."""
    return lambda value: type(value) in kinds


def array(dtype: type) -> Field:
    return lambda value: isinstance(value, np.ndarray) and value.dtype == dtype


def optional(field: Field) -> Field:
    return lambda value: value is None or field(value)


def several(field: Field) -> Field:
    return lambda value: isinstance(value, tuple) and all(map(field, value))


FLOATS, INTS, BOOLS = array(np.float64), array(np.int64), array(np.bool_)
TEXT, FLAG, WHOLE, NUMBER = exactly(str), exactly(bool), exactly(int), exactly(int, float)
