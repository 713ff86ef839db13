import json
import tomllib
from html.parser import HTMLParser

import openpyxl
import pytest

from streamnb.cli.evaluate import plan_of
from streamnb.errors import SettingsError
from streamnb.files.writing import write_table
from streamnb.sample import headlines

COLUMNS = ("--text-column", "标题", "--label-column", "分类")
MARKUP = '<img src="http://a.cn/x" onerror="alert(1)">'


@pytest.fixture
def run(command):
    def run(*arguments):
        done = command(*arguments)
        assert done.code == 0, done.err
        return done

    return run


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(dict(attributes))

    def handle_data(self, data):
        self.text += data


def test_a_chinese_spreadsheet_leads_to_a_report_a_config_and_a_workbook(run, tmp_path):
    sheet = tmp_path / "标注.xlsx"
    rows = [[row["text"], row["label"]] for row in headlines()]
    write_table(sheet, ["标题", "分类"], [*rows, ["没有分类", None]])

    done = run("evaluate", sheet, *COLUMNS, "--folds", 2, "--json", "--html", tmp_path / "report.html")
    figures = json.loads(done.out)
    assert figures["accuracy"] > 0.5 < figures["macro_f1"]
    assert set(figures["classes"]) == {label for _, label in rows}
    assert f"row {len(rows) + 2}" in done.err
    page = Page(tmp_path / "report.html")
    assert page.tags.count("svg") == 4
    assert f"{figures['accuracy']:.1%}" in page.text

    config = tmp_path / "tuned.toml"
    config.write_text(run("tune", sheet, *COLUMNS, "--folds", 2).out, encoding="utf-8")
    assert set(tomllib.loads(config.read_text(encoding="utf-8"))["model"]) == {"kind", "alpha"}
    run("learn", sheet, "--model", tmp_path / "model", "--config", config)
    run("predict", sheet, "--model", tmp_path / "model", "--output", tmp_path / "out.xlsx", "--explain")
    header, first, *_ = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert header[:3] == ("标题", "分类", "prediction")
    assert first[:3] == (*rows[0], rows[0][1])
    assert first[header.index("explanation")].split()[0] in rows[0][0]


def test_each_task_is_reported_and_markup_in_the_file_stays_text(run, tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMNB_TASKS", '{"topic": {}, "sentiment": {}}')
    rows = [[row["text"], row["label"], row["sentiment"]] for row in headlines()]
    rows += [[f"{MARKUP}转发{text}", MARKUP, None] for text, _, _ in rows[:3]]
    write_table(tmp_path / "a.csv", ["text", "topic", "sentiment"], rows)

    printed = run("evaluate", tmp_path / "a.csv", "--html", tmp_path / "a.html").out
    assert all(part in printed for part in ("== topic ==", "== sentiment ==", "macro F1", "coverage"))
    page = Page(tmp_path / "a.html")
    assert MARKUP in page.text
    assert not {"img", "script", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attributes

    tasks = json.loads(run("evaluate", tmp_path / "a.csv", "--json").out)["tasks"]
    assert [task["split"]["labels"] for task in tasks.values()] == [len(rows), len(rows) - 3]


def test_a_file_that_cannot_be_evaluated_gets_one_line_and_leaves_no_page(command, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\n一,甲\n二,甲\n", encoding="utf-8")
    done = command("evaluate", tmp_path / "a.csv", "--html", tmp_path / "a.html")
    assert (done.code, done.out) == (1, "")
    assert done.err == "streamnb: the file needs labels of at least two classes\n"
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


@pytest.mark.parametrize(
    ("split", "folds", "share", "test"),
    [
        ("time", None, None, "b.csv"),
        ("time", 3, None, None),
        (None, None, 0.3, None),
        ("time", None, 1, None),
    ],
)
def test_options_that_contradict_each_other_are_a_wrong_call(split, folds, share, test):
    with pytest.raises(SettingsError):
        plan_of(split, folds, share, 0, test)
