import pytest

from streamnb.errors import InputError

BASE = [{"text": "央行降准", "label": "财经"}, {"text": "国足出线", "label": "体育"}]


def test_only_standing_labels_are_examples(dataset):
    rows = [
        *BASE,
        {"text": "央行降准", "label": "股票"},
        {"text": "新片上映", "label": "娱乐"},
        {"text": "新片上映", "retract": True},
        {"text": "国足出线", "label": "时政", "source": "self-training"},
        {"text": "无关紧要", "label": "其他", "weight": 0},
    ]
    data = dataset(rows)
    examples = data.examples("")
    assert [data.rows[message] for message in examples.messages] == [2, 3]
    assert [examples.classes[number] for number in examples.truth] == ["体育", "股票"]
    assert examples.superseded == 2


def test_every_row_of_a_test_file_tests_and_none_corrects_a_learned_label(dataset):
    examples = dataset(BASE, [{"text": "央行降准", "label": "股票"}] * 2).examples("")
    assert examples.held_back.tolist() == [False, False, True, True]


def test_a_task_has_the_rows_that_answer_it(dataset):
    rows = [
        {"text": text, "labels": {"a": text} | ({"b": text} if text != "一" else {})} for text in "一二三"
    ]
    data = dataset(rows, tasks={"a": {}, "b": {}, "c": {}})
    assert data.answered_tasks() == ["a", "b"]
    assert data.examples("b").messages.tolist() == [1, 2]


def test_one_class_is_refused(dataset):
    with pytest.raises(InputError, match="at least two classes"):
        dataset(BASE[:1]).examples("")
