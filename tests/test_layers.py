"""Imports point down the layers of docs/architecture.md, and heavy libraries load on first use."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT

LAYERS = [
    {"_typing"},
    {"_checks", "_files", "_grid", "_rows", "_native"},
    {"geometry"},
    {"assertions", "rules"},
    {"montecarlo"},
    {"finite"},
    {"belief"},
    {"storage"},
    {"numerics"},
    {"data", "models"},
    {"samplers"},
    {"plots", "studies"},
    {"cli"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
SOURCES = [
    path
    for path in sorted((ROOT / "randset").rglob("*.py"))
    if path != ROOT / "randset/__init__.py"
]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (module.split(".")[1] for module in modules if module.startswith("randset."))


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_imports_point_down(path):
    own = HEIGHT[path.relative_to(ROOT).parts[1].removesuffix(".py")]
    assert [part for part in imported_parts(path) if HEIGHT.get(part, 0) > own] == []


def test_importing_loads_no_heavy_library():
    code = "import randset, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert not {"scipy", "pandas", "shapely", "matplotlib", "joblib", "arviz_stats"} & set(loaded)
