import json

import pytest

from streamnb.messages.labels import LabelReader, label_message, with_source
from tests.messages.wire import causes, encoded, records, settings

NEWS = {"id": "n1", "text": "央行宣布降准"}
TASKS = {"topic": {"classes": ["财经", "体育"]}, "sentiment": {}}
SERVED = {"prediction": "体育", "confidence": 0.9, "decision": "accept", "audit": 0.02}


def read(*messages, **values):
    return LabelReader(settings(**values)).read(records(*messages))


def said(batch):
    return [(label.offset, label.task, label.name) for label in batch]


def test_a_label_has_a_time_a_weight_and_a_source():
    full, bare = read(
        NEWS | {"label": "财经", "time": 17e8, "weight": 2, "source": 7}, NEWS | {"label": "财经"}
    )
    assert (full.id, full.text, full.time, full.weight, full.source) == ("n1", NEWS["text"], 17e8, 2, "7")
    assert (bare.time, bare.weight, bare.source, bare.audit, bare.served) == (None, 1, None, 0, None)


@pytest.mark.parametrize("labels", [[1, "1"], [1, "1", 1.0, " 1 "]])
def test_numbers_and_strings_are_one_class(labels):
    assert read(*(NEWS | {"label": label} for label in labels)).answers[""].names == ["1"] * len(labels)


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"label": None}, "missing_label"),
        ({"label": " "}, "missing_label"),
        ({"label": None, "retract": False}, "missing_label"),
        ({"label": ["a"]}, "wrong_type"),
        ({"label": ["财经"]}, "wrong_type"),
        ({"label": "财经" * 101}, "label_too_long"),
        ({"label": "才经"}, "unknown_class"),
        ({"weight": -1}, "bad_value"),
        ({"weight": 1001}, "bad_value"),
        ({"weight": "NaN"}, "wrong_type"),
        ({"weight": float("inf")}, "not_json"),
        ({"time": "昨天"}, "bad_value"),
        ({"source": {}}, "wrong_type"),
        ({"retract": "false"}, "wrong_type"),
        ({"text": None, "retract": True}, "missing_field"),
    ],
)
def test_a_bad_label_has_one_fault_and_its_neighbours_are_read(extra, cause):
    good = NEWS | {"label": 1}
    batch = read(good, good | extra, good, classes=["1", "财经"])
    assert causes(batch.faults) == [(1, cause)]
    assert said(batch) == [(0, "", "1"), (2, "", "1")]


def test_a_retraction_needs_no_label_and_wins_over_one():
    batch = read(NEWS | {"retract": True}, NEWS | {"retract": True, "label": "才经"}, classes=["财经"])
    assert said(batch) == [(0, "", None), (1, "", None)]


def test_keys_that_mean_nothing_to_this_model_are_ignored():
    batch = read(NEWS | {"label": "财经", "labels": ["热"], "input": {"a": 1}, "tasks": 3, "decision": {}})
    assert (said(batch), batch.texts) == ([(0, "", "财经")], [NEWS["text"]])


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ({"labels": {"topic": "财经", "sentiment": 0}}, {"topic": "财经", "sentiment": "0"}),
        ({"labels": {"topic": None, "sentiment": "中性"}, "topic": "#话题#"}, {"sentiment": "中性"}),
        ({"topic": "财经", "sentiment": ""}, {"topic": "财经"}),
        ({"retract": True}, {"topic": None, "sentiment": None}),
        ({"retract": True, "labels": {"topic": "财经"}}, {"topic": None}),
        ({"retract": ["topic"], "labels": {"sentiment": "中性"}}, {"topic": None, "sentiment": "中性"}),
    ],
)
def test_a_record_answers_any_of_the_tasks(extra, expected):
    batch = read(NEWS | extra, tasks=TASKS)
    assert ({label.task: label.name for label in batch}, batch.faults) == (expected, [])


def test_a_typo_in_one_task_refuses_the_whole_record():
    batch = read(
        NEWS | {"labels": {"topic": "才经", "sentiment": "中性"}}, NEWS | {"label": "财经"}, tasks=TASKS
    )
    assert (said(batch), causes(batch.faults)) == ([], [(0, "unknown_class"), (1, "missing_label")])


def test_an_unknown_task_is_reported_and_the_known_ones_still_count():
    given = [{"labels": {"topic": "财经", "tone": "a"}}, {"labels": {"tone": "a"}}, {"retract": ["tone"]}]
    batch = read(*(NEWS | extra for extra in given), tasks=TASKS)
    assert said(batch) == [(0, "topic", "财经")]
    assert causes(batch.faults) == [(row, "unknown_task") for row in range(3)]


def test_the_only_task_takes_label_too():
    assert said(read(NEWS | {"label": "财经"}, tasks={"topic": {}})) == [(0, "topic", "财经")]


def test_a_returned_prediction_takes_its_message_from_input_and_its_label_from_outside():
    message = {"mid": 5, "正文": "甲", "类别": "旧", "weight": 99, "source": "新华网", "time": "3小时前"}
    record = SERVED | {"id": 5, "input": message, "source": {"kept": 1}, "label": "财经"}
    (label,) = read(record, fields={"id": "mid", "text": "正文", "label": "类别"})
    assert (label.id, label.text, label.name, label.weight, label.source) == ("5", "甲", "财经", 1, None)
    assert (label.audit, label.reviewed, label.served, label.served_confidence) == (0.02, False, "体育", 0.9)


def test_each_task_of_a_returned_prediction_keeps_what_was_served_for_it():
    tasks = {"topic": SERVED, "sentiment": {"prediction": "正面", "confidence": 0.5, "decision": "review"}}
    batch = read(
        {"tasks": tasks, "input": NEWS, "labels": {"topic": "财经", "sentiment": "中性"}}, tasks=TASKS
    )
    assert [(label.audit, label.reviewed, label.served) for label in batch] == [
        (0.02, False, "体育"),
        (0, True, "正面"),
    ]


def test_a_kept_field_named_like_a_task_is_no_answer():
    batch = read(
        {"input": NEWS, "sentiment": "正面", "topic": "财经"}, tasks=TASKS, fields={"keep": "sentiment"}
    )
    assert said(batch) == [(0, "topic", "财经")]


@pytest.mark.parametrize("audit", [0, 5, 1e-300, "0.02", True])
def test_a_senseless_audit_rate_makes_an_ordinary_label(audit):
    (label,) = read(NEWS | SERVED | {"audit": audit, "label": "财经"})
    assert label.audit == 0


def test_only_a_half_life_takes_the_brokers_time_and_refuses_a_label_with_none():
    given = records(NEWS | {"label": "a"}, NEWS | {"label": "a", "time": 5}, NEWS | {"retract": True})
    forgetting = LabelReader(settings(model={"half_life": "30d"}))
    assert causes(forgetting.read(given).faults) == [(0, "missing_field")]
    given.times = [17e8] * 3
    assert [label.time for label in forgetting.read(given)] == [17e8, 5, None]
    assert [label.time for label in LabelReader(settings()).read(given)] == [None, 5, None]


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_message_labelled_again_keeps_all_but_its_class_and_source(wrapped):
    message = NEWS | {"time": 17e8, "site": "微博"}
    first = encoded(
        ({"input": message} if wrapped else message) | SERVED | {"类别": "旧", "weight": 3, "source": "a"}
    )
    second = label_message(first, {"": "新"}, "b")
    third = label_message(second, {"": None})
    old, new, retracted = read(first, second, third, fields={"label": "类别", "categorical": "site"})
    assert new == old._replace(row=1, offset=1, name="新", source="b", value=second)
    assert retracted == old._replace(row=2, offset=2, name=None, source=None, value=third)


def test_a_message_labelled_again_answers_only_the_given_tasks():
    first = encoded(NEWS | {"labels": {"topic": "财经", "sentiment": "中性"}})
    again = [label_message(first, {"topic": "体育"}), label_message(first, {"sentiment": None})]
    assert said(read(*again, tasks=TASKS)) == [(0, "topic", "体育"), (1, "sentiment", None)]


def test_a_source_replaces_the_records_own_but_not_a_field_of_that_name():
    value = encoded(NEWS | {"label": "财经", "source": "新华网"})
    assert json.loads(with_source(value, "desk", settings().fields)) == json.loads(value) | {"source": "desk"}
    fields = {"categorical": "source"}
    (label,) = read(with_source(value, "desk", settings(fields=fields).fields), fields=fields)
    assert (label.source, label.fields, label.name) == ("desk", {"source": "新华网"}, "财经")


def test_a_boolean_is_a_class():
    assert [label.name for label in read(NEWS | {"label": True}, NEWS | {"label": False})] == [
        "true",
        "false",
    ]
