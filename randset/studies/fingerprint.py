"""A digest of the user's own code and values, which tells when a study must be checked again."""

from __future__ import annotations

import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np

_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic)
_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def fingerprint(*roots: object) -> str:
    """Equal in another process if the functions and the values that they reach are the same.

    Installed libraries count by name alone. A needless difference costs only time.
    """
    digest, stack = hashlib.sha256(), list(roots)
    seen: dict[int, object] = {}  # holds each object, so that no other can take its id
    while stack:
        item = stack.pop()
        if isinstance(item, _PLAIN):
            digest.update(repr(item).encode(errors="replace"))
        elif isinstance(item, np.ndarray) and item.dtype != object:
            digest.update(np.ascontiguousarray(item).tobytes())
        elif id(item) not in seen:
            seen[id(item)] = item
            stack += [type(item).__name__, *_parts(item)]
    return digest.hexdigest()[:32]


def _parts(item: object) -> Iterator[object]:
    if isinstance(item, Mapping):
        yield from (part for pair in item.items() for part in pair)
    elif isinstance(item, list | tuple):
        yield from item
    elif isinstance(item, set | frozenset):
        yield from sorted(map(repr, item))
    elif isinstance(item, np.ndarray) or type(item).__name__ in ("Series", "DataFrame"):
        yield np.asarray(item).tolist()
    elif isinstance(item, CodeType):
        yield from (item.co_code, item.co_consts, item.co_names)
    elif isinstance(item, partial):
        yield from (item.func, item.args, item.keywords)
    elif isinstance(item, MethodType):
        yield from (item.__func__, item.__self__)
    elif isinstance(item, FunctionType | type) and _is_installed(item.__module__):
        yield item.__qualname__
    elif isinstance(item, FunctionType):
        yield from (item.__code__, item.__defaults__, item.__kwdefaults__, *_reached(item))
    elif isinstance(item, type):
        yield from (item.__bases__, dict(vars(item)))
    elif isinstance(item, ModuleType):
        yield item.__name__
    elif not _is_installed(module := type(item).__module__) or module.startswith("randset."):
        yield from (type(item), getattr(item, "__dict__", None))
    else:  # a wrapper such as functools.cache, a ufunc, or a frozen law of scipy's
        held = getattr(item, "__dict__", {})
        yield from map(held.get, ("__wrapped__", "pyfunc", "dist", "name", "args", "kwds"))
        yield str(getattr(item, "__name__", ""))


def _reached(function: FunctionType) -> Iterator[object]:
    """What the function's names stand for, also as attributes of the user's modules."""
    names: list[str] = []
    codes = [function.__code__]
    for code in codes:
        names += code.co_names
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    scopes = [function.__globals__]
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            yield value
            is_own = isinstance(value, ModuleType) and not _is_installed(value.__name__)
            if is_own and not any(vars(value) is known for known in scopes):
                scopes.append(vars(value))
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # a variable that has no value yet
            continue


def _is_installed(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    if package == "randset" or package in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package != "__main__" and file.startswith(_LIBRARY_FOLDERS)
