"""Record one thread's warnings. `warnings.catch_warnings` alone would mix up those of a pool."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_lock = threading.Lock()
_listeners: dict[int, list[str]] = {}
_installed = ExitStack()


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """The messages of the warnings that this thread raises in the block. None is shown."""
    thread = threading.get_ident()
    messages: list[str] = []
    with _lock:
        if not _listeners:
            _install()
        outer = _listeners.get(thread)
        _listeners[thread] = messages
    try:
        yield messages
    finally:
        with _lock:
            del _listeners[thread]
            if outer is not None:
                _listeners[thread] = outer
            if not _listeners:
                _installed.close()


def _install() -> None:
    show = warnings.showwarning

    def route(message: Warning | str, *details: Any, **named: Any) -> None:
        messages = _listeners.get(threading.get_ident())
        if messages is None:
            show(message, *details, **named)
        else:
            messages.append(str(message))

    _installed.enter_context(warnings.catch_warnings())
    for category in (UserWarning, RuntimeWarning):
        warnings.simplefilter("always", category)
    warnings.showwarning = route
