import os
import subprocess
import sys

import pytest

import randset as rs
from randset.cli.output import rounded
from tests.support import ROOT, Z

MICHELSON = "fit michelson.csv --column speed --resolution 10 --seed 1"


def test_michelson(command):
    found = command.json(f"{MICHELSON} --assert 'mu > 299850' --assert 'mu < 0' --save m.rset")
    mu = found["parameters"]["mu"]
    for end, error, student in zip(
        mu["interval"], mu["interval_se"], (299836.72, 299868.08), strict=True
    ):
        assert abs(end - student) < Z * error
    assert found["assertions"]["mu < 0"]["disbelief"] == 1
    assert (found["data"]["rows"], found["warnings"]) == (100, [])
    again = command.json("ask m.rset --assert 'mu > 299850' --assert 'mu < 0'")
    assert (again["parameters"], again["assertions"]) == (found["parameters"], found["assertions"])


def test_sides_and_kinds_of_interval(command):
    rs.RandomSet.from_intervals([[0, 0], [1, 1], [9, 9]], [0.5, 0.3, 0.2], domain=(0, 10)).save("a")
    for option, ends in (
        ("--side lower", [0, 10]),
        ("--interval-kind shortest", [0, 1]),
        ("", [0, 9]),
    ):
        assert command.json(f"ask a --level 0.7 {option}")["parameters"]["x"]["interval"] == ends


def test_the_table(command):
    rs.RandomSet.from_intervals([[0, 2], [1, 4]]).save("own.rset")
    text = command.text("ask own.rset --assert 'x <= 2' --interval 2*x --rule midpoint --level 0.9")
    assert [" ".join(line.split()) for line in text.splitlines()[2:]] == [
        "parameter median 90% interval 90% outer interval ESS R-hat",
        "x 1 1 to 2.5 0 to 4 2 1.00",
        "2*x 2 2 to 5 0 to 8 2 1.00",
        "",
        "assertion belief disbelief don't know plausibility std. error",
        "x <= 2 0.5 0 0.5 1 0",
    ]


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.61534, 0.0049, "0.615"),
        (-0.0002, 0.02, "0.00"),
        (12345.6, 230, "12300"),
        (1e12 + 0.1234, 0.02, "1000000000000.12"),
        (6.02214e23, 3e20, "6.022e+23"),
        (float("-inf"), 0, "-inf"),
    ],
)
def test_digits_match_the_error(value, error, text):
    assert rounded(value, error) == text


def test_json_spells_out_infinities(command):
    found = command.json(
        "fit data.csv --column y --resolution 1 --scale 1 --draws 99", "y\n>1\n>2\n"
    )
    assert found["parameters"]["mu"]["outer_interval"][1] == "Infinity"
    assert found["data"]["censored"] == 2


def test_what_is_not_identified_leaves_the_rest_answered(command):
    content = "y,x,copy\n1,1,1\n3,2,2\n2,3,3\n5,4,4\n"
    found = command.json("fit data.csv --formula 'y ~ x + copy' --resolution 1 --draws 99", content)
    assert found["parameters"]["x"]["outer_interval"] == ["-Infinity", "Infinity"]
    assert 0 <= found["parameters"]["sigma"]["interval"][0] < 5


def test_ordinal_outcomes_start_at_the_smallest(command):
    line = "fit data.csv --model ordinal --column y --draws 400 --seed 1"
    likert, coded = (command.json(line, f"y\n{k}\n{k + 1}\n{k + 1}\n{k + 2}\n") for k in (1, 0))
    assert (likert["parameters"], likert["warnings"]) == (coded["parameters"], [])
    assert likert["labels"] == {"cut0": "above 1", "cut1": "above 2"}


def test_ordered_categories_do_not_take_their_order_from_chance(command):
    line = "fit data.csv --model categorical --kind ordered --column y --draws 99"
    assert "--levels" in command.run(line, "y\nfair\npoor\nfair\ngood\n")[2]
    found = command.json(f"{line} --counts n", "y,n\npoor,1\nfair,2\ngood,1\n")
    assert list(found["labels"].values()) == ["poor", "fair", "good"]


def test_a_dot_is_the_columns_that_nothing_else_names(command):
    rows = "".join(f"{k},n/a,{k * k % 7},{k},{'ab'[k % 2]},1,2\n" for k in range(8))
    content = ",ID,y,dose (mg),site,step,n\n" + rows
    line = "fit data.csv --resolution step --counts n --skip-missing --seed 1 --draws 400 --formula"
    found = command.json(f"{line} 'Y ~ . - id'", content)
    assert list(found["parameters"]) == ["Intercept", "dose (mg)", "site[T.b]", "sigma"]
    assert found == command.json(f"{line} 'y ~ `dose (mg)` + site'")


def test_a_mass_function_can_be_asked(command):
    rs.MassFunction({"rain": 0.5, ("rain", 2): 0.25, "sun": 0.25}).save("m.rset")
    assert command.json("ask m.rset --assert 'rain, 2'")["assertions"]["rain, 2"]["belief"] == 0.75
    assert "sun" in command.text("ask m.rset")


@pytest.mark.parametrize(
    "line",
    [
        f"{MICHELSON} --assert 'mu > 299850'",
        f"{MICHELSON} --scale 80",
        "fit cars.csv --formula 'dist ~ speed' --resolution 1 --assert 'speed > 4'",
    ],
)
def test_plot(command, line):
    pytest.importorskip("matplotlib")
    command.text(f"{line} --draws 200 --plot fit.png")
    assert (command.folder / "fit.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "content", "warning"),
    [
        (
            "--resolution 1",
            "y\n0.5\n1.5\n3.5\n",
            "line 2 (and 2 more), column 'y': '0.5' is not on",
        ),
        ("--resolution 1", "y\n" + "\n".join(map(str, range(0, 200, 10))), "10 times as coarse"),
        ("--exact --skip-missing", "y,z\n1,a\n,b\n2,c\n4,d\n", "missing: 1, first on line 3"),
    ],
)
def test_warnings_go_to_standard_error(command, options, content, warning):
    status, output, errors = command.run(f"fit data.csv --column y {options} --draws 400", content)
    assert (status, warning in errors, "warning" in output) == (0, True, False)


Y = "fit data.csv --column y"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("fit absent.csv --column y --exact", "absent.csv: No such file"),
        ("fit . --column y --exact", "Is a directory"),
        ("fit data.csv --exact", "name the observations"),
        ("fit data.csv --lower y", "name the observations"),
        (Y, "--resolution H or --exact"),
        (f"{Y} --resolution 0", "'0' is not a positive number"),
        (f"{Y} --resolution 1", "line 3, column 'y': '2.5' is not on the grid"),
        (f"{Y} --resolution 1 --exact", "contradict"),
        (f"{Y} --exact --level 95", "between 0 and 1"),
        (f"{Y} --exact --draws 0", "--draws"),
        (f"{Y} --exact --log", "line 2, column 'y': '-1' is not positive"),
        (f"{Y} --exact --counts y", "line 2 (and 1 more), column 'y': '-1' is not a whole"),
        (f"{Y} --exact --assert 'nu > 0'", "mu, sigma"),
        (f"{Y} --exact --rule best", "max_dispersion"),
        (f"{Y} --exact --error gauss", "normal"),
        (f"{Y} --exact --family describe", "continuous distribution"),
        (f"{Y} --exact --link probit", "--link is not for a continuous model"),
        (f"{Y} --exact --save data.csv", "would be overwritten"),
        (f"{Y} --exact --save absent/sets", "folder that exists"),
        (f"{Y} --exact --plot fit.txt", "--plot must end in one of .png"),
        (f"{Y} --exact --formula '~ log(x - 1)'", "on line 2"),
        (f"{Y} --exact --encoding klingon", "not a known text encoding"),
        (f"{Y} --exact --formula '~ print(x)'", "formula may not use"),
        (f"{Y} --exact --formula '~ z'", "no header has a column 'z'"),
        (f"{Y} --exact --formula 'x ~ 1'", "named twice"),
        ("fit data.csv --lower x --upper y", "line 2 (and 1 more), column 'x': '1' is above"),
        (
            "fit data.csv --model binomial --column x",
            "line 3 (and 1 more), column 'x': '3' is more",
        ),
        ("fit data.csv --model categorical --column x", "counts or labels"),
        ("fit data.csv --columns y x", "say so with --exact"),
        ("fit data.csv --columns y x --resolution 1", "--resolution is not for a multivariate"),
        (f"{Y} --model multivariate --exact", "by --columns alone"),
        ("fit data.csv --columns y y --exact", "a name twice"),
        ("fit data.csv --formula 'y ~ . - z' --exact", "no header has a column 'z'"),
        ("fit data.csv --formula 'y ~ .' --resolution x", "there are none"),
        ("study --truth x=0 --design data.csv --formula '~ .' --exact", "beside its dot"),
        ("ask data.csv", "not a randset file"),
        ("study --truth mu=0 --n 5 --exact", "truth must be"),
        ("study --truth mu=0 sigma=1 --exact", "--n and --design"),
    ],
)
def test_a_mistake_is_one_line(command, line, message):
    status, output, errors = command.run(line, "y,x\n-1,1\n2.5,3\n4,2\n")
    assert (status > 0, output, errors.count("\n")) == (True, "", 1)
    assert message in errors


@pytest.mark.parametrize("name", ["", "fit", "ask", "study"])
def test_help(command, capsys, name):
    with pytest.raises(SystemExit, match="0"):
        command.run(f"{name} --help")
    assert capsys.readouterr().out.startswith(f"usage: randset {name}")


def test_a_pipe_and_a_terminal_without_accents():
    arguments = ["fit", "-", "--model", "categorical", "--column", "site", "--draws", "100"]
    done = subprocess.run(
        [sys.executable, "-m", "randset.cli", *arguments],
        input="site\nZürich\nBern\nBern\n".encode(),
        capture_output=True,
        cwd=ROOT,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        check=True,
    )
    assert (rb"p0 is Z\xfcrich, p1 is Bern" in done.stdout, done.stderr) == (True, b"")


def test_a_plot_that_fails_does_not_lose_the_results(command, monkeypatch):
    def fail(*_):
        raise OSError("the disk is full")

    monkeypatch.setattr("randset.cli.commands.draw", fail)
    status, output, errors = command.run(f"{Y} --exact --draws 400 --plot a.png", "y\n1\n2\n4\n")
    assert status == 1 and "sigma" in output and "a.png was not drawn: the disk is full" in errors


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit cars.csv --formula 'dist ~ 1 + (1|speed)' --exact", "--group part"),
        ("fit cars.csv --formula 'log10(dist) ~ speed' --exact", "pass --log"),
        ("study --design cars.csv --formula 'log(dist) ~ speed' --exact --truth a=1", "pass --log"),
        (
            "study --design cars.csv --formula 'I(1/dist) ~ speed' --exact --truth a=1",
            "nothing left",
        ),
        ("fit cars.csv --column z --names x y --exact", "lacks 'z'"),
    ],
)
def test_a_message_names_the_way_forward(command, line, message):
    assert message in command.run(line)[2]


def test_saved_sets_show_their_model(command):
    command.text("fit cars.csv --column dist --resolution 1 --log --draws 400 --save a.rset")
    assert "model  linear model of logarithms with normal errors" in command.text("ask a.rset")
