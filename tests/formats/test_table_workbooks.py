import datetime
import json
import zipfile
from fractions import Fraction as F

import openpyxl
import pandas as pd
import pytest

import exactprob as ep
from exactprob.formats.tables import read_file

pytestmark = pytest.mark.filterwarnings("ignore::exactprob.errors.ExactProbWarning")

SHEET = "xl/worksheets/sheet1.xml"


def matrix(cell, rest=0.75):
    return [[None, "a", "b"], ["a", rest, cell], ["b", 0, 1]]


def save(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet["B2"].number_format = "0%"
    book.save(path)
    return path


def rewrite(path, part, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def chance(path, **options):
    return {to: p for p, to in read_file(path, ["a"], **options).step("a")}["b"]


def test_sheets_are_never_guessed(tmp_path):
    path = save(tmp_path / "a.xlsx", Q2=matrix(0.25), Q3=matrix(1 / 3, 2 / 3), bad=matrix("#N/A"))
    assert (chance(path, sheet="Q2"), chance(path, sheet="q3")) == (F(1, 4), F(1, 3))
    for sheet in (None, "Q4"):
        with pytest.raises(ep.InputError, match="'Q2', 'Q3'"):
            chance(path, sheet=sheet)
    assert chance(save(path, empty=[], Q2=matrix(0.25))) == F(1, 4)


def test_a_formula_gives_its_stored_value(tmp_path):
    path = save(tmp_path / "a.xlsx", one=matrix(0.25))
    rewrite(path, SHEET, b"<v>0.25</v>", b"<f>1-B2</f><v>0.25</v>")
    assert chance(path) == F(1, 4)


@pytest.mark.parametrize(
    "cell", ["=1-B2", "#DIV/0!", datetime.date(2026, 1, 4), datetime.time(1, 4), True]
)
def test_a_cell_with_no_number_is_named(tmp_path, cell):
    with pytest.raises(ep.InputError, match="cell C2"):
        chance(save(tmp_path / "a.xlsx", one=matrix(cell)), normalise=True)


def test_a_number_too_large_for_its_format(tmp_path):
    """Older versions of python-calamine panic on both."""
    path = save(tmp_path / "a.xlsx", one=matrix(3_000_000, 9_000_000))
    book = openpyxl.load_workbook(path)
    book.active["C2"].number_format = "yyyy-mm-dd"
    book.save(path)
    assert chance(path, normalise=True) == F(1, 4)
    book.active["C2"].value, book.active["C2"].number_format = 1e20, "[h]:mm:ss"
    book.save(path)
    with pytest.raises(ep.InputError, match="formatted as a time"):
        chance(path)


def test_open_documents(tmp_path):
    path = tmp_path / "a.ods"
    for old, new, message in [
        (b'office:value="0.25"', b'table:formula="of:=1/4"', "cell C2 holds a formula"),
        (b"<table:table-row>", b'<table:table-row table:number-rows-repeated="9999999">', "large"),
    ]:
        pd.DataFrame(matrix(0.25)).to_excel(path, header=False, index=False, engine="odf")
        assert chance(path) == F(1, 4)
        rewrite(path, "content.xml", old, new)
        with pytest.raises(ep.InputError, match=message):
            chance(path)


def test_an_oversized_workbook_is_refused(tmp_path, monkeypatch):
    path = save(tmp_path / "a.xlsx", one=matrix(0.25))
    rewrite(path, SHEET, b'r="C3"', b'r="XFD1048576"')
    with pytest.raises(ep.InputError, match=r"too large.*cells"):
        chance(path)
    monkeypatch.setattr("exactprob.files.surveying.MAX_BYTES", 100_000)
    rewrite(path, SHEET, b"<sheetData>", b"<sheetData>" + b" " * 100_000)
    with pytest.raises(ep.InputError, match=r"too large.*unpacks"):
        chance(path)


def test_a_batch_in_a_workbook(tmp_path, command):
    rows = [["rounds", "p", "money"], [1, 1 / 3, 500_000], [1, 1 - 0.7, 500_000]]
    path = save(tmp_path / "a.xlsx", notes=[["none"]], games=rows)
    done = command("millionaire", "--input", path, "--sheet", "games", "--format", "json")
    assert [row["wins"]["exact"] for row in json.loads(done.stdout)] == ["1/3", "3/10"]


def test_results_in_a_workbook(tmp_path, command):
    rows = [["Marks"], [], ["rounds", "p", "money", "result"], [1, 0.25, 500_000, 0.25]]
    path = save(tmp_path / "a.xlsx", right=rows, wrong=[*rows, [1, 0.5, 500_000, 0.75]])
    arguments = "check", "millionaire", "--results", path, "--sheet"
    assert [command(*arguments, sheet).returncode for sheet in ("right", "wrong")] == [0, 1]


def test_a_sheet_laid_out_for_print(tmp_path):
    rows = [
        ["One-year migrations", None, None, None, "in percent"],
        [],
        [None, None, None, "To"],
        [None, None, None, "a", "b", "Default", "Total"],
        [None, "From", "a", 70, 25, 5, 100],
        [None, None, "b", None, 80, 20, 100],
        [],
        [None, "Source:", "our own data"],
    ]
    assert chance(save(tmp_path / "a.xlsx", one=rows)) == F(1, 4)
