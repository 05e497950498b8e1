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
LISTS = ("Parameters", "Returns", "Attributes", "Raises", "Warns")
#: Methods that serve the samplers and the loader.
PLUMBING = {
    "totals",
    "support",
    "logits",
    "quantiles",
    "has_quantiles",
    "equivalent",
    "has_fixed_support",
    "tried_supports",
    "scipy_name",
    "overrides",
    "has_scalar_noise",
    "noise_scores",
    "Family.columns",
    "Family.domain",
    "Family.rates",
    "Structural.law",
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
    "take",
    "open_faces",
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
    """A numpydoc docstring as Markdown, with its examples fenced and its entries as lists."""
    prose, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(item) or "", flags=re.M)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title in LISTS:
            body = re.sub(r"^(\S[^:\n]*) : (.*)", r"``\1`` (\2)", body, flags=re.M)
            body = re.sub(r"^(\S.*)\n    ", r"- \1: ", body, flags=re.M).replace("\n    ", "\n  ")
        prose += f"**{title}**\n\n{body}"
    prose = prose.replace("``", "`")
    return re.sub(r"^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", prose, flags=re.M)


def documented_members(owner: type) -> Iterator[tuple[str, object]]:
    """The methods and properties with docstrings, less those that a listed base class has."""
    for base in owner.__mro__:
        if base is not owner and (base in listed() or not base.__module__.startswith("randset")):
            break
        for name, member in vars(base).items():
            is_plumbing = not PLUMBING.isdisjoint({name, f"{base.__name__}.{name}"})
            is_public = not name.startswith("_") and not is_plumbing
            if is_public and inspect.getattr_static(owner, name) is member:
                found = getattr(owner, name, None)
                is_property = isinstance(member, property | cached_property)
                if (is_property or inspect.isroutine(found)) and found.__doc__:
                    yield name, found


def members(owner: type) -> Iterator[str]:
    for name, found in documented_members(owner):
        title = f"{owner.__name__}.{name}"
        heading = signature(title, found) if callable(found) else f"`{title}`"
        yield f"#### {heading}\n\n{text(found)}"


def listed() -> list[object]:
    return [getattr(module, name) for module in MODULES for name in module.__all__]


def entry(name: str, item: object) -> Iterator[str]:
    if inspect.isclass(item) and issubclass(item, Warning):
        yield f"### `{name}`\n\n{text(item)}"
    elif inspect.isfunction(item) or inspect.isclass(item):
        yield f"### {signature(name, item)}\n\n{text(item)}"
    if inspect.isclass(item):
        yield from members(item)


def page() -> str:
    parts = ["# API reference\n\n`make reference` writes this page from the docstrings."]
    for module in MODULES:
        parts.append(f"## {module.__name__}\n\n{text(module)}")
        for name in module.__all__:
            parts += entry(name, getattr(module, name))
    parts.append("## Results")
    for result in RESULTS:
        parts += [f"### `{result.__name__}`\n\n{text(result)}", *members(result)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
