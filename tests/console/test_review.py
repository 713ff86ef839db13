from concurrent.futures import ThreadPoolExecutor

import pytest

from streamnb.errors import StreamnbError
from tests.console.desk import LINES, TASKS, Desk, audit, prediction, unlabelled

MESSAGE = {"id": "n1", "text": "😀央行宣布降准，股市大涨"}


def desk_with(*predictions, **settings):
    desk = Desk(**settings)
    desk.predicted(predictions or [prediction(MESSAGE)])
    return desk


def test_a_label_is_the_prediction_plus_the_class_and_its_analyst():
    desk = desk_with()
    view = desk.label(desk.take("小王"), " 股票 ", "小王")
    assert desk.log == [prediction(MESSAGE) | {"label": "股票", "source": "小王"}]
    assert (view["item"], view["history"][0]["labels"]) == (None, ["股票"])


def test_a_new_class_is_offered_with_the_next_message():
    desk = desk_with(*map(prediction, unlabelled(LINES[:2])))
    assert desk.label(desk.take(), "航天")["item"]["tasks"][0]["classes"] == ["航天"]


def test_one_label_answers_all_tasks():
    desk = Desk(tasks=TASKS)
    desk.deliver([MESSAGE])
    desk.label(desk.take(), {"topic": "财经", "sentiment": "正面"})
    assert [label["labels"] for label in desk.log] == [{"topic": "财经", "sentiment": "正面"}]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"sentiment": "正而"}, "not in classes"),
        ({"topic": "长" * 201}, "limits.label_length"),
        ({"topic": " "}, "expected a class"),
        ({"mood": "好"}, "expected a class"),
        ({}, "expected a class"),
    ],
)
def test_a_label_that_the_workers_would_turn_away_is_refused(labels, cause):
    desk = desk_with(tasks=TASKS)
    assert cause in desk.label(desk.take(), labels, status=400)["error"]
    assert desk.log == []


def test_a_class_past_the_limit_is_refused():
    desk = desk_with(limits={"classes": 2})
    desk.learn([{"text": "甲", "label": "a"}, {"text": "乙", "label": "b"}])
    assert "limits.classes" in desk.label(desk.take(), "c", status=400)["error"]


def test_a_label_that_was_not_acknowledged_is_not_saved_and_can_be_sent_again(monkeypatch):
    def fail(values):
        raise StreamnbError("Kafka does not answer")

    desk = desk_with()
    item = desk.take()
    with monkeypatch.context() as patch:
        patch.setattr(desk.stream, "publish", fail)
        assert desk.label(item, "财经", status=503)["code"] == "not_saved"
    view = desk.post("next")
    assert (view["item"]["key"], view["history"]) == (item["key"], [])
    assert len(desk.label(item, "财经")["history"]) == 1


def test_nobody_labels_another_analysts_item_or_one_item_twice():
    desk = desk_with()
    item = desk.take("amy")
    assert desk.label(item, "财经", "bob", status=409)["code"] == "lease_lost"
    desk.label(item, "财经")
    desk.label(item, "财经", status=409)
    assert len(desk.log) == 1


def test_analysts_working_at_once_label_each_message_once():
    desk = desk_with(*map(prediction, unlabelled(LINES[:80])))
    waiting = len(desk.texts)

    def work(analyst):
        while item := desk.take(analyst):
            desk.label(item, "财经", analyst)
            desk.hub.curator.arrange()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, "abcd"))
    assert len({label["input"]["id"] for label in desk.log}) == len(desk.log) == waiting


def test_a_message_labelled_elsewhere_leaves_the_screen():
    desk = desk_with()
    desk.take()
    desk.learn([MESSAGE | {"label": "财经"}])
    assert desk.take() is None


def test_undo_leaves_no_trace_and_hands_the_message_back():
    desk = desk_with()
    desk.learn(LINES[:50])
    before, item = desk.hub.pipeline.fingerprint(), desk.take()
    desk.label(item, "错的")
    assert desk.hub.pipeline.fingerprint() != before
    view = desk.post("undo", key=item["key"])
    assert desk.hub.pipeline.fingerprint() == before
    assert (view["item"]["key"], view["history"]) == (item["key"], [])
    assert "错的" not in view["item"]["tasks"][0]["classes"]


@pytest.mark.parametrize("since", [0, 3], ids=["recent", "only in the log"])
def test_undo_restores_the_label_that_was_overwritten_with_its_weight_and_source(since, monkeypatch):
    monkeypatch.setattr("streamnb.console.labelled._RECORDS", 2)
    desk = desk_with(tasks=TASKS)
    desk.learn([MESSAGE | {"labels": {"topic": "财经"}, "weight": 3, "source": "bob"}, *LINES[:since]])
    before, item = desk.hub.pipeline.fingerprint(), desk.take()
    desk.label(item, {"topic": "体育", "sentiment": "正面"})
    desk.post("undo", key=item["key"])
    assert desk.hub.pipeline.fingerprint() == before
    assert {key: desk.log[-2][key] for key in ("labels", "weight", "source")} == {
        "labels": {"topic": "财经"},
        "weight": 3,
        "source": "bob",
    }


def test_confirming_a_standing_label_leaves_it_to_its_source():
    desk = desk_with(tasks=TASKS)
    desk.learn([MESSAGE | {"labels": {"topic": "财经"}, "source": "bob"}])
    desk.label(desk.take(), {"topic": "财经", "sentiment": "正面"})
    assert desk.log[1]["labels"] == {"sentiment": "正面"}


@pytest.mark.parametrize("later", ["财经", "股票"])
def test_undo_never_takes_back_what_someone_else_said_since(later):
    desk = desk_with()
    desk.label(item := desk.take(), "财经")
    desk.post("undo", "bob", status=409, key=item["key"])
    desk.learn([MESSAGE | {"label": later, "source": "bob"}])
    assert desk.post("undo", status=409, key=item["key"])["code"] == "superseded"
    assert len(desk.log) == 2


def test_the_evidence_spells_the_text_and_marks_the_telling_words():
    desk = desk_with()
    desk.learn(LINES)
    (task,) = desk.take()["tasks"]
    assert task["leading"] == task["top"][0][0] == "财经"
    assert "".join(run["text"] for run in task["evidence"]) == MESSAGE["text"]
    assert task["evidence"][0] == {"text": "😀", "level": 0}
    assert "股" in "".join(run["text"] for run in task["evidence"] if run["level"] > 0)


def test_an_audit_hides_the_models_answer_and_returns_its_rate():
    desk = desk_with(audit(MESSAGE))
    desk.learn(LINES[:300])
    item = desk.take()
    assert (item["audit"], item["tasks"][0]["leading"], item["tasks"][0]["evidence"]) == (True, None, [])
    desk.label(item, "财经")
    desk.hub.pipeline.refit(force=True)
    measured = desk.client.get("/api/watch").json["policy"]["audits"]
    assert (measured["count"], measured["precision"]) == (1, 1)


def test_an_audit_needs_every_task_answered():
    desk = desk_with(audit(MESSAGE), tasks=TASKS)
    assert desk.label(desk.take(), {"topic": "财经"}, status=409)["code"] == "audit_incomplete"


def test_a_flagged_audit_that_was_looked_for_does_not_count_as_an_audit():
    desk = desk_with(audit(MESSAGE, flags=["股市"]))
    desk.label(desk.take(flagged=True), "财经")
    assert "audit" not in desk.log[0]
    assert desk.texts == []


def test_kept_fields_and_the_models_own_are_shown():
    message = {"title": "央行降准", "url": "weibo.example/1", "site": "微博"}
    desk = desk_with(prediction(message), fields={"text": "title", "keep": "url", "categorical": "site"})
    desk.learn({"title": line["text"], "label": line["label"]} for line in LINES[:100])
    item = desk.take()
    assert (item["text"], item["kept"]) == ("央行降准", [["url", "weibo.example/1"], ["site", "微博"]])


def test_with_a_half_life_a_message_with_no_time_is_labelled_and_undone():
    desk = desk_with(model={"half_life": "30d"})
    item, model = desk.take(), desk.stream.pipeline.classifiers[""]
    desk.label(item, "财经")
    assert model.label_counts == {"财经": 1}
    desk.post("undo", key=item["key"])
    assert not any(model.label_counts.values())


def test_a_messages_own_weight_and_decision_are_not_its_labels():
    message = MESSAGE | {"weight": 0, "decision": "accept", "audit": 0.5, "site": "新华网"}
    desk = Desk(fields={"keep": ["site"]})
    desk.deliver([message])
    item = desk.take()
    assert item["kept"] == [["site", "新华网"]]
    desk.label(item, "财经")
    assert desk.log == [{"input": message, "label": "财经", "source": "amy"}]
    assert desk.stream.pipeline.classifiers[""].label_counts == {"财经": 1}
