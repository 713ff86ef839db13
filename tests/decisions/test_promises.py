"""Small seeded versions of the benchmark, through the real pipeline on made-up text."""

import json

import numpy as np
import pytest

from streamnb import Classifier, Settings
from streamnb.messages import Records
from streamnb.pipeline import Pipeline
from streamnb.sample import headlines

CLASSES = "abcd"
_VOCABULARY = np.array([chr(0x3400 + number) for number in range(1500)])
_HABITS = np.exp(0.65 * np.random.default_rng(0).normal(size=(4, 1500))) / np.arange(30, 1530)
FOOTER = "（本文来源于网络，版权归原作者所有，更多内容请关注公众号）"


def stream(count, seed, mix=(1, 1, 1, 1)):
    """Each class has habits of its own in one shared vocabulary, so that some texts are misread."""
    chance = np.random.default_rng(seed)
    truth = chance.choice(4, count, p=np.divide(mix, sum(mix)))
    drawn = [chance.choice(_VOCABULARY, (count, 16), p=habits / habits.sum()) for habits in _HABITS]
    return [
        {"id": f"{seed}-{row}", "text": "".join(drawn[own][row]), "label": CLASSES[own]}
        for row, own in enumerate(truth)
    ]


def records(messages):
    return Records.of([json.dumps(message).encode() for message in messages])


def teach(pipeline, labels):
    assert not pipeline.learn(records(labels)).malformed
    pipeline.refit(force=True)
    return pipeline


def trained(labels, model=None, **decisions):
    return teach(Pipeline(Settings(decisions=decisions, model=model or {})), labels)


def served(pipeline, messages):
    """The predictions, each with the true label added as a person would."""
    scored = pipeline.score(records({"id": m["id"], "text": m["text"]} for m in messages))
    return [
        json.loads(value) | {"label": m["label"]} for value, m in zip(scored.values, messages, strict=True)
    ]


def accepted(predictions, name=None):
    return [p for p in predictions if p["decision"] == "accept" and name in (None, p["prediction"])]


def precision(predictions, name=None):
    return np.mean([p["prediction"] == p["label"] for p in accepted(predictions, name)])


def status(pipeline):
    return pipeline.status()["tasks"][""]["policy"]["classes"]


@pytest.mark.parametrize("correction", [True, False])
@pytest.mark.parametrize("target", [0.9, 0.95])
def test_each_class_meets_the_target_and_confidence_is_true(target, correction):
    pipeline = trained(stream(6000, 0), {"correction": correction}, precision=target)
    predictions = served(pipeline, stream(10_000, 1))
    assert min(precision(predictions, name) for name in CLASSES) > target - 0.015
    assert 2500 < len(accepted(predictions)) < 9500
    right = np.mean([p["prediction"] == p["label"] for p in predictions])
    assert np.mean([p["confidence"] for p in predictions]) == pytest.approx(right, abs=0.02)


@pytest.mark.parametrize("footer", ["", FOOTER], ids=["comments", "footer"])
def test_reposts_among_the_labels_do_not_flatter_the_thresholds(footer):
    labels = [
        story | {"id": f"{story['id']}-{copy}", "text": f"{story['text']}{'转赞顶评看'[copy]}{footer}"}
        for row, story in enumerate(stream(3000, 0))
        for copy in range(1 + row % 5)
    ]
    predictions = served(trained(labels, precision=0.95), stream(5000, 1))
    assert precision(predictions) > 0.935
    assert len(accepted(predictions)) > 1000


def test_a_breaking_event_in_the_middle_of_a_file_keeps_every_class_near_the_target():
    predictions = served(trained(stream(8000, 0)), stream(3000, 1) + stream(12_000, 2, mix=(6, 1, 1, 1)))
    assert min(precision(predictions[3000:], name) for name in CLASSES) > 0.87


def test_labels_only_from_review_and_audit_keep_the_promise_and_measure_it():
    pipeline, seen = trained(stream(500, 0), audit_rate=0.05), []
    for seed in range(1, 11):
        predictions = served(pipeline, stream(1500, seed))
        teach(pipeline, [p for p in predictions if "input" in p])
        seen += predictions
    assert precision(seen) > 0.885
    assert len(accepted(predictions)) > 750
    audits = status(pipeline)["a"]["audits"]
    drawn = [p for p in accepted(seen, "a") if "audit" in p]
    assert audits["count"] == len(drawn)
    assert audits["precision"] == pytest.approx(precision(drawn), abs=1e-4)
    assert audits["low"] < audits["precision"] < audits["high"]


def test_audits_that_come_back_wrong_raise_the_threshold():
    pipeline = trained(stream(6000, 0), audit_rate=0.2)
    before = status(pipeline)["a"]["threshold"]
    audits = [p for p in accepted(served(pipeline, stream(2000, 1)), "a") if "audit" in p]
    after = status(teach(pipeline, [p | {"label": "b"} for p in audits[::3]] + audits[1::3] + audits[2::3]))
    assert after["a"]["audits"]["high"] < 0.9
    assert after["a"]["tightened"]
    assert after["a"]["threshold"] > before


def test_replicas_draw_the_same_audits_however_the_messages_arrive():
    labels, messages = stream(2000, 0), stream(3000, 1)
    one = served(trained(labels, threshold=0), messages)
    other = served(trained(labels[::-1], threshold=0), messages[::-1])
    drawn = {p["id"] for p in one if "audit" in p}
    assert drawn == {p["id"] for p in other if "audit" in p}
    assert 35 < len(drawn) < 85


def test_a_rare_class_with_a_recall_target_is_flagged_for_review():
    mix = (33, 33, 33, 1)
    predictions = served(
        trained(stream(10_000, 0, mix), classes={"d": {"recall": 0.9}}), stream(20_000, 1, mix)
    )
    flagged = [p for p in predictions if p.get("flags") == ["d"]]
    assert sum(p["label"] == "d" for p in flagged) >= 0.9 * sum(p["label"] == "d" for p in predictions)
    assert not accepted(flagged)
    assert len(flagged) < 15_000


def test_text_that_only_brushes_the_labels_vocabulary_is_not_accepted():
    foreign = [
        m | {"text": m["text"][:6] + line["text"]}
        for m, line in zip(stream(500, 1), headlines(), strict=False)
    ]
    predictions = served(trained(stream(4000, 0)), foreign)
    assert len(accepted(predictions)) < 50
    assert all(p["prediction"] for p in predictions)


def test_a_few_dozen_labels_give_predictions_for_review():
    model, lines = Classifier(), headlines()[:30]
    model.learn([line["text"] for line in lines], [line["label"] for line in lines])
    result = model.predict([line["text"] for line in lines])
    assert result.labels == [line["label"] for line in lines]
    assert set(result.decisions) == {"review"}


def test_the_pipeline_reports_an_event_with_its_terms():
    pipeline = trained(stream(2000, 0))
    served(pipeline, stream(2500, 1))
    assert not pipeline.status()["drift"]["alarm"]
    served(pipeline, [m | {"text": m["text"] + "，台风登陆" * (m["label"] == "a")} for m in stream(500, 2)])
    drift = pipeline.status()["drift"]
    assert drift["alarm"]
    assert drift["terms"][0]["term"] == "台风登陆"
