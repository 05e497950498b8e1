"""The examples run, and print what closed forms give."""

import re
import runpy

import pytest
from scipy import stats

from tests.support import ROOT


def output(name, capsys, *draws):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"](*draws)
    return capsys.readouterr().out.splitlines()


def test_rare_failure(capsys):
    _, independent, correlated, unknown = output("rare_failure", capsys)
    assert 1 < float(correlated.split()[2]) / stats.norm.sf(48 / 176.8**0.5) < 2
    assert 1 < float(independent.split()[2]) / stats.norm.sf(4.8) < 2
    assert 2 * stats.norm.sf(48 / 14) * 0.95 < float(unknown.split()[2]) < 1e-3
    assert independent.endswith("  safe") and unknown.endswith("not shown safe")


def test_measurement_equation(capsys):
    lines = output("measurement_equation", capsys, 2000)
    estimate = float(re.split(r"\s+", lines[-1])[1])
    assert estimate == pytest.approx(4000 * 35.56 / (3.14159 * 12.02**2 * 40), abs=0.01)
