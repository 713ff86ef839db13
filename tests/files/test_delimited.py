import pytest

from streamnb.errors import InputError


def texts(found):
    return [message["text"] for message in found.messages]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(saved, contents):
    found = contents(saved("a.csv", 'text,label\n"一\r\n二,""三""",甲\n\n四,乙\n'))
    assert texts(found) == ['一\r\n二,"三"', "四"]
    assert found.rows == [2, 4]


def test_a_row_with_too_many_cells_is_reported_and_not_guessed_at(saved, contents):
    found = contents(saved("a.csv", "text,label\n一,二,甲\n三,乙\n"))
    assert texts(found) == ["三"]
    assert found.faults == {2: "3 cells under 2 columns: quote a text that holds ','"}


@pytest.mark.parametrize("later", ["四", '"四"'])
def test_an_open_quote_costs_only_its_own_row(saved, contents, later):
    found = contents(saved("a.csv", f'text,label\n"一,甲\n二,乙\n三,丙\n{later},丁\n'))
    assert (texts(found), found.rows) == (["二", "三", "四"], [3, 4, 5])
    assert "quote is not closed" in found.faults[2]


def test_stray_quotes_in_unquoted_tsv_are_text(saved, contents):
    lines = ['"网红"经济', '"开头', "中间", '结尾"']
    assert texts(contents(saved("a.tsv", "text\tlabel\n" + "".join(f"{t}\t甲\n" for t in lines)))) == lines


def test_tsv_as_excel_quotes_it_keeps_its_line_breaks(saved, contents):
    assert texts(contents(saved("a.tsv", 'text\tlabel\n"一\n二"\t甲\n'))) == ["一\n二"]


def test_a_long_document_is_read_and_a_row_past_the_limit_is_reported(saved, contents):
    path = saved("a.csv", f"text,label\n{'长' * 200_000},甲\n短,乙\n")
    assert list(map(len, texts(contents(path)))) == [200_000, 1]
    found = contents(path, {"limits": {"record_bytes": 2000}})
    assert (texts(found), found.faults) == (["短"], {2: "the row is over limits.record_bytes = 2000"})


def test_quotes_that_never_close_are_refused_instead_of_read_over_and_over(saved, contents):
    with pytest.raises(InputError, match="quotes are left open"):
        contents(saved("a.csv", "text,label\n" + 'a","b\n' * 20_000))


def test_rows_above_the_header_are_mentioned(saved, contents, capsys):
    assert contents(saved("a.csv", "周报\n\ntext,label\n一,甲\n")).rows == [4]
    assert "the header is row 3" in capsys.readouterr().err
