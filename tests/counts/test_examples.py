"""The examples run, and print what is known to be right."""

import re
import runpy

import pytest

from tests.support import ROOT


def numbers_after(label, name, draws, capsys):
    """The estimates, without their errors, on each line of an example's output that has a label."""
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"](draws)
    lines = [line for line in capsys.readouterr().out.splitlines() if label in line]
    return [[float(value) for value in re.findall(r"\w=([\d.]+|inf)", line)] for line in lines]


def test_two_by_two(capsys):
    (masses,) = numbers_after("p0*p3 > p1*p2", "two_by_two", 20_000, capsys)
    assert masses == pytest.approx([0.9825, 0.0044, 0.0131], abs=0.007)  # dempsterpolytope's


def test_linkage(capsys):
    ((low, high),) = numbers_after("mean of phi", "linkage", 60_000, capsys)
    assert low < high and (low, high) == pytest.approx((0.6268, 0.6268), abs=0.02)  # the MLE


def test_dose_response(capsys):
    simulated, separated = numbers_after("log LD50, outer", "dose_response", 2000, capsys)
    assert simulated[0] < 1.2 < simulated[1]
    assert separated == pytest.approx([1.0, 1.5], abs=0.01)  # the doses on each side of the jump
