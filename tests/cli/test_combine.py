"""``randset combine``, on files that ``randset fit`` saved."""

import pytest

import randset as rs

FIT = "fit michelson.csv --column speed --resolution 10 --draws 2000 --seed 1"


@pytest.fixture
def runs(command):
    skipped = {"a": "22-101", "b": "2-21 62-101", "c": "2-61"}
    for name, lines in skipped.items():
        command.text(f"{FIT} --skip-lines {lines} --save {name} --evidence")
    return [rs.load(name) for name in skipped]


def test_files_give_the_librarys_answer_and_name_the_odd_one(command, runs):
    found = command.json("combine a b c --shared mu --seed 4 --save all --evidence")
    sets = rs.combine(*(run.project("mu") for run in runs), rng=4)
    assert found["parameters"]["mu"]["outer_interval"] == list(sets.outer_interval("mu"))
    assert found["weight_of_conflict"] == sets.weight_of_conflict > 5
    assert found["sources"]["odd_one_out"] == "a" and found["sources"]["pooled"] == 3
    assert rs.load("all").evidence is not None
    assert "3 of 3 files hold their evidence. The 3 sources disagree" in command.text(
        "combine a b c"
    )


def test_mass_functions(command):
    rs.MassFunction({"a": 0.5, ("a", "b"): 0.5}).save("first")
    rs.MassFunction({"b": 0.5, ("a", "b"): 0.5}).save("second")
    assert command.json("combine first second --save both")["conflict"] == 0.25
    assert rs.load("both").conflict == 0.25


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("combine a", "two or more"),
        ("combine a ./a", "each once"),
        ("combine a b --save b", "would be overwritten"),
        ("combine a b --evidence", "--evidence needs --save"),
    ],
)
def test_mistakes_are_named(command, line, message):
    status, _, errors = command.run(line)
    assert status == 2 and message in errors
