"""The ``randset`` command: a file in, an answer out."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence

from randset.cli import commands
from randset.cli.arguments import UsageError, parser
from randset.cli.output import as_json, as_text

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status. A mistake is one line on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks an accent
    try:
        options = parser().parse_args(arguments)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            result = getattr(commands, options.command)(options)
        notes = list(dict.fromkeys(str(warning.message) for warning in caught))
        failure = None if isinstance(result, str) else result.pop("error", None)
        if not isinstance(result, str):
            result = as_json(result | {"warnings": notes}) if options.json else as_text(result)
        print(result, end="", flush=True)
        for note in notes:
            _say(f"warning: {note}")
        if failure:
            raise ValueError(failure)
    except KeyboardInterrupt:
        _say("interrupted")
        return 130
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        _say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    except (ValueError, TypeError, ModuleNotFoundError, MemoryError) as error:
        _say(f"error: {str(error) or 'there is not enough memory: ask for fewer --draws'}")
        return 2 if isinstance(error, UsageError) else 1
    return 0


def _say(message: str) -> None:
    # A parse error's caret means nothing once its lines are joined.
    lines = [line.strip() for line in message.splitlines() if line.strip(" ^")]
    print("randset:", ": ".join(lines), file=sys.stderr)
