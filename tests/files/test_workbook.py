import gzip
import zipfile
from datetime import datetime

import openpyxl
import pytest

from streamnb.errors import InputError

TABLE = [["text", "label"], ["央行降准", "财经"]]
MESSAGES = [{"text": "央行降准", "label": "财经"}]


@pytest.fixture
def workbook(tmp_path):
    def workbook(hidden=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title in hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return workbook


def test_typed_cells_become_what_the_sheet_shows(workbook, contents):
    rows = [
        ["周报"],
        [],
        [None, "ID", "text", "label", "time"],
        [None, 12.0, 2027, 1, datetime(2027, 1, 4, 9, 30)],
    ]
    found = contents(workbook(data=rows))
    assert found.messages == [{"id": "12", "text": "2027", "label": "1", "time": "2027-01-04T09:30:00"}]
    assert found.rows == [4]


def test_the_sheet_with_the_columns_is_found_behind_a_cover_and_a_hidden_one(workbook, contents):
    path = workbook(hidden=["old"], cover=[["说明"]], old=[*TABLE, ["旧", "旧"]], data=TABLE)
    assert contents(path).messages == MESSAGES


def test_two_sheets_of_rows_need_a_choice(workbook, contents):
    path = workbook(一月=[*TABLE, ["国足", "体育"]], 二月=TABLE)
    with pytest.raises(InputError, match=r"\['一月', '二月'\].*--sheet"):
        contents(path)
    assert contents(path, sheet="二月").messages == MESSAGES
    with pytest.raises(InputError, match="no sheet '三月'"):
        contents(path, sheet="三月")


def test_a_workbook_is_known_by_its_content_also_when_gzipped(workbook, saved, contents):
    assert (
        contents(saved("export.csv.gz", gzip.compress(workbook(data=TABLE).read_bytes()))).messages
        == MESSAGES
    )


def rewritten(path, change):
    target = path.with_name("b.xlsx")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "worksheets/" in name else old.read(name))
    return target


def test_a_wrong_stated_size_hides_no_row(workbook, contents):
    path = rewritten(workbook(data=TABLE), lambda xml: xml.replace(b'ref="A1:B2"', b'ref="A1"'))
    assert contents(path).messages == MESSAGES


def test_a_sheet_that_breaks_off_is_an_error_and_not_a_short_file(workbook, contents):
    path = rewritten(workbook(data=TABLE + TABLE[1:] * 2000), lambda xml: xml[:-500])
    with pytest.raises(InputError, match="not a readable xlsx"):
        contents(path)
