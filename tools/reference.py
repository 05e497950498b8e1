"""Write docs/reference.md from the docstrings: ``python -m tools.reference``."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import randset
from randset.belief import Estimate, Range
from randset.geometry import FocalSet

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MODULES = (randset, randset.models, randset.rules, randset.plots)
#: Returned by public calls, but not made by users.
RESULTS = (Range, Estimate, FocalSet)
#: Methods that serve the samplers and the loader.
PLUMBING = {
    "totals",
    "support",
    "logits",
    "quantiles",
    "has_quantiles",
    "as_location_scale",
    "sized",
    "noise_log_density",
    "as_batch",
    "reach",
    "embed",
    "describe",
    "check",
    "checked",
    "check_rows",
    "for_simulation",
    "derive",
    "images",
    "sized_for",
    "thresholds",
    "transformed",
}


def signature(name: str, item: object) -> str:
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(item).parameters.values()
        if parameter.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def text(item: object) -> str:
    """A docstring as Markdown, with its examples fenced and its attributes as a list."""
    prose = (inspect.getdoc(item) or "").replace("``", "`")
    prose = re.sub(r"^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", prose, flags=re.MULTILINE)
    prose = re.sub(r"^    (\w+): ", r"- `\1`: ", prose, flags=re.MULTILINE)
    return prose.replace("Attributes:\n", "Attributes:\n\n")


def members(owner: type) -> Iterator[str]:
    """The documented members, less those that a listed base class describes."""
    for base in owner.__mro__:
        if base is not owner and (base in listed() or not base.__module__.startswith("randset")):
            break
        for name, member in vars(base).items():
            found = getattr(owner, name, None)
            if (
                name.startswith("_")
                or name in PLUMBING
                or inspect.getattr_static(owner, name) is not member
            ):
                continue
            if isinstance(member, property | cached_property) and member.__doc__:
                yield f"#### `{owner.__name__}.{name}`\n\n{text(member)}"
            elif inspect.isroutine(found) and found.__doc__:
                yield f"#### {signature(f'{owner.__name__}.{name}', found)}\n\n{text(found)}"


def listed() -> list[object]:
    return [getattr(module, name) for module in MODULES for name in module.__all__]


def entry(name: str, item: object) -> Iterator[str]:
    if inspect.isfunction(item) or inspect.isclass(item):
        yield f"### {signature(name, item)}\n\n{text(item)}"
    if inspect.isclass(item):
        yield from members(item)


def page() -> str:
    parts = ["# API reference\n\n`make reference` writes this page from the docstrings."]
    for module in MODULES:
        parts.append(f"## {module.__name__}\n\n{text(module)}")
        for name in module.__all__:
            if name != "ConvergenceWarning":
                parts += entry(name, getattr(module, name))
    parts.append("## Results")
    parts.append(f"### `ConvergenceWarning`\n\n{text(randset.ConvergenceWarning)}")
    for result in RESULTS:
        parts += [f"### `{result.__name__}`\n\n{text(result)}", *members(result)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
