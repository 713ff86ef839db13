import json

import openpyxl
import pytest

from streamnb.files.predictions import prediction_writer
from streamnb.files.reader import read
from streamnb.messages.labels import LabelReader
from streamnb.settings import Settings

ANSWER = {"prediction": "财经", "confidence": 0.98, "decision": "accept", "audit": 0.02}
COLUMNS = ("prediction", "confidence", "decision", "reason", "audit")
CELLS = ("财经", 0.98, "accept", None, 0.02)


def predicted(path, name="out.xlsx", settings=None, answer=ANSWER, rejected=None):
    settings, rejected, target = settings or Settings(), rejected or {}, path.with_name(name)
    with prediction_writer(target, settings) as writer:
        for batch in read(path, settings):
            good = [number for number in batch.records.offsets if number not in rejected]
            writer.write(batch, (json.dumps(answer) + "\n").encode() * len(good), rejected)
    return target


def table(path):
    return list(openpyxl.load_workbook(path).active.values)


def test_a_table_keeps_every_column_and_row_with_the_cause_beside_a_bad_one(saved):
    path = saved("a.csv", '备注,text,Confidence\n甲,=一,高\n乙,二,\n丙,"三,低\n丁,四,\n')
    rows = table(predicted(path, rejected={3: "too long"}))
    assert rows[0] == ("备注", "text", "Confidence_2", *COLUMNS, "error")
    assert rows[1] == ("甲", "=一", "高", *CELLS, None)
    assert rows[2] == ("乙", "二", *[None] * 6, "too long")
    assert rows[3][0] == "丙"
    assert "quote" in rows[3][-1]
    assert rows[4] == ("丁", "四", None, *CELLS, None)


def test_json_keys_become_columns_however_late_they_appear(saved):
    first = json.dumps({"id": 4999999999999999999, "text": "一", "pad": "x" * 30_000}) + "\n"
    rows = table(predicted(saved("a.jsonl", first * 40 + '{"text": "二", "user": {"name": "甲"}}\n')))
    assert rows[0] == ("id", "text", "pad", "user.name", *COLUMNS)
    assert rows[1][0] == "4999999999999999999"
    assert rows[-1] == (None, "二", None, "甲", *CELLS)


def test_json_lines_hold_only_the_predictions(saved):
    target = predicted(saved("a.txt", "一\n二\n三\n"), "out.jsonl", rejected={2: "bad"})
    assert target.read_text() == (json.dumps(ANSWER) + "\n") * 2


def test_the_output_may_take_the_place_of_the_input(saved, contents):
    path = predicted(saved("a.csv", "text\n一\n"), "a.csv")
    assert contents(path, labelled=False).messages[0].items() >= {"text": "一", "prediction": "财经"}.items()


def test_a_text_too_long_for_a_cell_is_cut_and_said_to_be(saved, capsys):
    assert table(predicted(saved("a.txt", "长" * 40_000)))[1][0] == "长" * 32_767
    assert "row 2" in capsys.readouterr().err


@pytest.mark.parametrize("task", ["", "主题"])
def test_a_workbook_comes_back_as_labels_with_what_was_served(saved, task):
    settings = Settings(tasks={task: {}} if task else {})
    answer = {"tasks": {task: ANSWER}} if task else ANSWER
    path = predicted(saved("a.csv", "id,text\n4999999999999999999,=一\n"), settings=settings, answer=answer)
    book = openpyxl.load_workbook(path)
    book.active["J1"], book.active["J2"] = task or "label", "股票"
    book.save(path)
    (batch,) = read(path, settings, labelled=True)
    (label,) = LabelReader(settings).read(batch.records)
    assert (label.id, label.text, label.task, label.name) == ("4999999999999999999", "=一", task, "股票")
    assert (label.served, label.served_confidence, label.audit) == ("财经", 0.98, 0.02)


def test_the_inputs_own_decision_is_not_read_back_as_the_served_one(saved):
    path = predicted(saved("a.csv", "text,label,decision,reason\n一,股票,review,旧\n"))
    assert table(path)[0][2:] == ("decision_2", "reason", *COLUMNS[:3], "reason_2", "audit")
    (batch,) = read(path, Settings(), labelled=True)
    (label,) = LabelReader(Settings()).read(batch.records)
    assert (label.reviewed, label.audit) == (False, 0.02)
