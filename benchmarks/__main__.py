"""``python -m benchmarks [AREA ...]`` prints each figure beside its target, as Markdown."""

import importlib
import pkgutil
import sys

import benchmarks
from benchmarks.harness import Row

_SUPPORT = ("__main__", "finite_peers", "harness")


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def line(row: Row) -> str:
    target = f"≥ {figure(row.at_least)}" if row.at_least else ""
    target += f"≤ {figure(row.at_most)}" if row.at_most else ""
    target += "" if row.met else " **missed**"
    return f"| {row.name} | {figure(row.value)} {row.unit} | {target} | {row.note} |"


def main(areas: list[str]) -> None:
    found = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    for area in areas or [name for name in found if name not in _SUPPORT]:
        print(f"\n### {area}\n\n| job | measured | target | note |\n| --- | ---: | ---: | --- |")
        for row in importlib.import_module(f"benchmarks.{area}").rows():
            print(line(row), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
