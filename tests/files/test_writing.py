import csv
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamnb.errors import InputError, SettingsError, StreamnbError
from streamnb.files import sheets
from streamnb.files.cells import guarded, unguarded
from streamnb.files.writing import write_table, write_workbook

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "{=1}"]
AWKWARD = [
    *FORMULAS,
    *["'=1", "''=1", "'x", "-5", "4999999999999999999", "007", "007\t", "1E5", " 两边 ", 'a"b,c;d\te'],
    *["a\r\nb\rc\nd", "\x00\x1b", "_x000D_", "<r>&amp;</r>", "http://a.cn", "😀", "#N/A", "a\tb\tc\nd\te\tf"],
]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "csv.gz", "xlsx.gz", "jsonl.gz"])
def test_every_string_reads_back_exactly(tmp_path, contents, suffix):
    path = tmp_path / f"a.{suffix}"
    write_table(
        path, ["id", "text", "label", "weight"], ([text, text, "+1", 0.1 + 0.025] for text in AWKWARD)
    )
    assert contents(path).messages == [{"id": t, "text": t, "label": "+1", "weight": 0.125} for t in AWKWARD]


@settings(derandomize=True, max_examples=500, database=None)
@given(st.text("'=-+@ \t\n019.Ex", max_size=6))
def test_the_guard_on_a_csv_cell_is_undone_exactly(text):
    assert unguarded(guarded(text)) == text


def test_csv_has_a_bom_no_formula_and_no_id_that_excel_would_round(tmp_path):
    path = tmp_path / "a.csv"
    write_table(
        path, ["=h"], [[cell] for cell in [*FORMULAS[:-1], "4999999999999999999", 10**18, "007", "-5"]]
    )
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells[:-4] == ["'" + text for text in ["=h", *FORMULAS[:-1]]]
    assert cells[-4:] == ["4999999999999999999\t", f"{10**18}\t", "007\t", "-5"]


def test_a_workbook_has_typed_cells_and_no_formula_or_link(tmp_path):
    path, moment = tmp_path / "a.xlsx", datetime(2027, 1, 4, 9, 30)
    typed = [10**18 + 1, 12, 0.5, True, moment, moment.replace(tzinfo=UTC), None, "007"]
    write_workbook(
        path, {"类型": (list("abcdefgh"), [typed]), "公式": (["=h"], [[text] for text in AWKWARD])}
    )
    _, row = openpyxl.load_workbook(path)["类型"].values
    assert row == (str(10**18 + 1), 12, 0.5, True, moment, "2027-01-04 09:30:00+00:00", None, "007")
    xml = zipfile.ZipFile(path).read("xl/worksheets/sheet2.xml")
    assert b"=1+1" in xml
    assert b"<f" not in xml
    assert b"hyperlink" not in xml


def test_rows_past_the_end_of_a_sheet_go_on_in_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "SHEET_ROWS", 3)
    write_table(tmp_path / "a.xlsx", ["n"], ([number] for number in range(4)))
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert [[cell for (cell,) in sheet.values] for sheet in book] == [["n", 0, 1], ["n", 2, 3]]


def test_a_text_too_long_for_a_cell_is_refused_and_the_old_file_stays(saved):
    path = saved("a.xlsx", "old")
    with pytest.raises(InputError, match=r"row 2 .* 32,767 .*\.csv"):
        write_table(path, ["text"], [["😀" * 20_000]])
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [("a.xlsx", "old")]


def test_a_replaced_file_keeps_its_permissions(saved):
    path = saved("a.csv", "old")
    path.chmod(0o600)
    write_table(path, ["a"], [])
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_place_or_format_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(StreamnbError, match=r"cannot write .*absent/a\.csv"):
        write_table(tmp_path / "absent" / "a.csv", ["a"], [])
    with pytest.raises(SettingsError, match=r"\.xlsx"):
        write_table(tmp_path / "a.xls", ["a"], [])
