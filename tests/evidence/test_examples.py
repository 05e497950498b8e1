"""The examples of pooling run, and print what is known to be right."""

import re
import runpy

import pytest

from tests.support import ROOT


def printed(name, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"](2000)
    return capsys.readouterr().out


def values_after(label, text):
    line = [line for line in text.splitlines() if label in line][-1]
    return [float(value) for value in re.findall(r"\w=([\d.]+)", line)]


def test_interlaboratory(capsys):
    text = printed("interlaboratory", capsys)
    assert "The odd one out is E: mu is higher" in text
    assert values_after("consensus of", text) == pytest.approx([10, 10], abs=0.03)
    assert values_after("bias of E", text) == pytest.approx([0.12, 0.12], abs=0.06)


def test_batch_by_batch(capsys):
    ends = values_after("after 100", printed("batch_by_batch", capsys))
    assert ends == pytest.approx([299836.72, 299868.08], abs=3)  # Student's interval


def test_partial_prior(capsys):
    text = printed("partial_prior", capsys)
    assert values_after("with the expert", text)[0] > 0.99 and "sources agree" in text
