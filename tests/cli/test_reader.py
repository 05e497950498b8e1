"""Files as people save them give the clean file's values, or a message with the line."""

import datetime

import numpy as np
import openpyxl
import pytest

from randset.cli.rows import open_sheet
from randset.cli.table import FileOptions, read_columns

SITES, VALUES = ["Zürich", "Orléans", "Zürich"], [0.5, -3.25, 1234.5]
CLEAN = "site,value\nZürich,0.5\nOrléans,-3.25\nZürich,1234.5\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def columns(content, *names, needed=(), encoding="utf-8", sheet=None, **options):
        path = tmp_path / "data"
        if isinstance(content, dict):
            book = openpyxl.Workbook()
            for title, rows in content.items():
                page = book.create_sheet(title)
                for row in rows:
                    page.append(row)
            book.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        names = names or ["value"]
        found = open_sheet(str(path), names, encoding, sheet)
        return read_columns(found, names, FileOptions(**options), needed)

    return columns


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": GERMAN,
    "Excel's separator line": "sep=;\n" + GERMAN,
    "quoted decimal commas": 'site,value\nZürich,"0,5"\nOrléans, "-3,25" \nZürich,"1234,5"\n',
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n "),
    "letter case": CLEAN.replace("site,value", "Site,VALUE"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,\n  \n"),
    "titles": 'Survey, 2020; "draft"\nValue,\n\n' + CLEAN,
    "trailing delimiters": CLEAN.replace("5\n", "5,\n"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "typographic minus": CLEAN.replace("-", "−"),
    "exponents": CLEAN.replace("0.5", "+5E-01"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234"),
    "notes on two lines": CLEAN.replace("\n", ',"a\nb"\n'),
    "workbook": {"a": [["Survey"], [], ["Site", " value"], *zip(SITES, VALUES, strict=True)]},
    "workbook with text": {
        "notes": [["nothing"]],
        "b": [["site", "value"], *zip(SITES, ["0,5", -3.25, "1.234,5"], strict=True)],
    },
}


@pytest.mark.parametrize("name", SAME)
def test_variants_give_the_same_values(read, name):
    table = read(SAME[name], "site", "value")
    assert table["site"].covariate().tolist() == SITES
    assert table["value"].covariate().tolist() == VALUES


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("value\n1,5\n2\n", {}, [1.5, 2]),
        ("value\n1.234\n2.125\n", {}, [1.234, 2.125]),
        ("value\n1,234\n0,125\n", {}, [1.234, 0.125]),
        ("id;value\na;1,234\n", {}, [1.234]),
        ("id;value\na;1.234\n", {"decimal": ","}, [1234]),
        ("value\n1,234\n", {"decimal": "."}, [1234]),
        ("value,Value\n1,2\n", {}, [1]),
        ("value\n0.1234567890123456789\n", {}, [0.1234567890123456789]),
        ("id,value\nTotal,3\n", {"keep_totals": True}, [3]),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}, VALUES),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}, VALUES),
        ({"a": [["value"], [1.234]]}, {"decimal": ","}, [1.234]),
        ({"a": [["value"], [1]], "b": [["value"], [2]]}, {"sheet": "b"}, [2]),
    ],
)
def test_values(read, content, options, values):
    assert read(content, **options)["value"].numbers().tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("value\n\n", "no rows below the header on line 1"),
        ("Title\nid,speed\n1,2\n", "no header has a column 'value'; line 2 has 'id', 'speed'"),
        ("value,value\n1,2\n", "line 1 has 2 columns named 'value'"),
        ("value\n1,234\n", "line 2.*'1,234' may hold decimals or thousands"),
        ("id;value\na;5\nb;1.234\n", "line 3.*'1.234' may hold decimals or thousands"),
        ("value\n1,5\n2.5\n3.5\n", "line 2.*'1,5' is not a number with a decimal point"),
        ("id,value\na,1,5\n", "line 2 has 3 cells, but the header on line 1 has 2"),
        ("value,id\n1,7\n8\n", "line 3 has 1 cell,"),
        ("id,value\na,1\n\nb,\n", "line 4.*the empty cell has no value.*--skip-missing"),
        ("id,value\na,1\nid,value\nb,2\n", "line 3.*'value' is not a number"),
        ("value\n1\n1_0\n", "line 3.*not a number"),
        ("value\n1\n1 2\n", "line 3.*not a number"),
        ("value\n1\n5 mg\n", "line 3.*'5 mg' is not a number"),
        ("value\n1\n<\n", "line 3.*not a number"),
        ("value\n1\n1e999\n", "line 3.*not finite"),
        ("id,value\na,1\nb,2\nMean:,1.5\n", "line 4 looks like a total"),
        ("value\n3\n4\n3\n5\n4\n19\n", "line 7.*the sum of the rows above"),
        ('value,note\n1,"\n2,"\n3,x\n', "line 2 opens a quotation mark"),
        ('value,note\n1,"a\nb"\nx,c\n', "line 4.*'x' is not a number"),
        (CLEAN.encode("cp1252"), "line 2 is not utf-8 text.*--encoding"),
        ("value\n1\n".encode("utf-16-le"), "NUL bytes.*--encoding"),
        (b"PK\x03\x04 and no more", "xlsx workbook"),
        ({"a": [[], ["value"], [1], [], ["#DIV/0!"]]}, "line 5.*not a number"),
        ({"a": [["value"], [datetime.date(2020, 5, 1)]]}, "line 2.*not a number"),
        ({"a": [["value"], ["299.850"]]}, "line 2.*decimals or thousands"),
        ({"a": [["value"], [1]], "b": [["value"], [2]]}, "choose with --sheet"),
    ],
)
@pytest.mark.filterwarnings("ignore:empty rows")
def test_doubts_name_their_cause_and_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)["value"].numbers()


def test_laboratory_entries_are_censored(read):
    values, sides = read("id;value\na;<0,5\nb;> 100\nc;≤ 1\nd;>=2\ne;3\n")["value"].readings()
    assert values.tolist() == [0.5, 100, 1, 2, 3]
    assert sides.tolist() == [-1, 1, -1, 1, 0]


def test_an_empty_bound_is_no_bound(read):
    column = read("id,value\na,1\nb,\nc,NA\nd,Inf\n")["value"]
    assert column.readings(np.inf)[0].tolist() == [1, np.inf, np.inf, np.inf]
    with pytest.raises(ValueError, match=r"line 3.*'#N/A' is not a number"):
        read("id,value\na,1\nb,#N/A\n")["value"].readings(np.inf)


def test_rows_are_never_left_out_in_silence(read):
    with pytest.warns(UserWarning, match="left out as missing: 1, first on line 3"):
        table = read("id,value\na,1\nb,n/a\nc,3\n", "id", "value", needed=[["value"]])
    assert table["id"].labels().tolist() == ["a", "c"]
    with pytest.warns(UserWarning, match="empty rows between the values, left out: 1"):
        assert read("value\n1\n\n3\n")["value"].numbers().tolist() == [1, 3]


def test_a_slip_does_not_turn_a_covariate_into_a_factor(read):
    with pytest.raises(ValueError, match=r"line 3.*'l2' is not a number"):
        read("value\n11\nl2\n")["value"].covariate()
    with pytest.warns(UserWarning, match="line 3.*letter case"):
        read("value\nBern\nbern\n")["value"].labels()


def test_a_formula_that_was_never_calculated_is_not_censoring(command):
    from openpyxl import Workbook

    book = Workbook()
    for row in (["low", "high"], [1, 2], [2, "=A3+1"], [4, None]):
        book.active.append(row)
    book.save("bounds.xlsx")
    status, _, errors = command.run("fit bounds.xlsx --lower low --upper high")
    assert status == 1 and "line 3 has a formula with no stored value" in errors


def test_a_workbooks_text_is_not_taken_for_the_number_that_looks_alike(command):
    from openpyxl import Workbook

    book = Workbook()
    for cell in ("x", 1.234, 1.5, "1.234"):
        book.active.append([cell])
    book.save("mixed.xlsx")
    status, _, errors = command.run("fit mixed.xlsx --column x --exact")
    assert status == 1 and "line 4" in errors and "--decimal" in errors


@pytest.mark.parametrize("twin", ["North", "north.", "ｎｏｒｔｈ"])
def test_labels_that_look_alike_are_pointed_out(read, twin):
    with pytest.warns(UserWarning, match="line 3.*kept apart"):
        assert len(set(read(f"value\nnorth\n{twin}\nsouth\n")["value"].labels())) == 3
