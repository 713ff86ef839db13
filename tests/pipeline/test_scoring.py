import json
from collections import Counter

import numpy as np
import pytest

from streamnb.messages import Records
from streamnb.messages.labels import LabelReader
from streamnb.messages.outputs import read_dead_letter, read_prediction
from streamnb.pipeline import Pipeline
from tests.messages.wire import encoded, records, settings
from tests.pipeline.trained import HELD_BACK, LABELLED, MESSAGES, TASKS, predictions, trained


@pytest.fixture(scope="module")
def plain():
    return trained(decisions={"audit_rate": 0.25})


def assert_spelt(answers, result):
    assert [answer["prediction"] for answer in answers] == result.labels
    assert [answer["decision"] for answer in answers] == result.decisions
    assert [answer.get("reason") for answer in answers] == result.reasons
    np.testing.assert_allclose([answer["confidence"] for answer in answers], result.confidence, atol=2e-4)
    for answer, chances, threshold in zip(answers, result.probabilities, result.thresholds, strict=True):
        if answer["prediction"] is not None:
            assert answer["threshold"] == pytest.approx(threshold, abs=1e-4)
            assert list(answer["top"].values()) == pytest.approx(sorted(chances)[::-1][:3], abs=2e-4)
            own = [chances[result.classes.index(name)] for name in answer["top"]]
            assert list(answer["top"].values()) == pytest.approx(own, abs=2e-4)


def test_the_json_says_what_the_classifier_says(plain):
    scored = plain.score(records(*MESSAGES, {"text": ""}))
    answers = [json.loads(value) for value in scored.values]
    assert_spelt(answers, scored.results[""])
    assert (
        scored.results[""].labels[:-1] == plain.classifiers[""].predict([m["text"] for m in MESSAGES]).labels
    )
    assert {answer["decision"] for answer in answers} == {"accept", "review", "abstain"}
    assert scored.counts == Counter(
        ("", answer["prediction"] or "", answer["decision"]) for answer in answers
    )


def test_each_output_has_its_records_key_and_origin(plain):
    values = [encoded(MESSAGES[0]), b"\xff", encoded({"id": 2**70, "text": "球队"}), None]
    scored = plain.score(Records(values, [b"a", b"b", None, b"d"], 'a"\\话题', 3, [0, 9, 10, 2**62]))
    first, second = map(read_prediction, scored.values)
    assert (first.origin, first.model) == ('a"\\话题:3:0', str(len(LABELLED)))
    assert (second.origin, second.id) == ('a"\\话题:3:10', 2**70)
    assert (scored.keys, scored.dead.keys) == ([b"a", None], [b"b", b"d"])
    letters = list(map(read_dead_letter, scored.dead.values))
    assert [(d.cause, d.topic, d.partition, d.offset, d.original) for d in letters] == [
        ("not_utf8", 'a"\\话题', 3, 9, b"\xff"),
        ("empty_record", 'a"\\话题', 3, 2**62, None),
    ]


def test_a_batch_with_no_good_record_has_no_prediction(plain):
    assert (plain.score(records()).values, plain.score(records(b"x")).counts) == ([], {})


@pytest.mark.parametrize("read", [read_prediction, read_dead_letter])
@pytest.mark.parametrize("value", [None, b"{}", b"[]", b"\xff", b'{"x":' + b"[" * 100_000])
def test_a_foreign_record_is_not_read_as_an_output(read, value):
    with pytest.raises(ValueError, match="not a"):
        read(value)


@pytest.mark.parametrize("labelled", [[], [LABELLED[0]]])
def test_with_fewer_than_two_classes_every_message_abstains(labelled):
    (answer,) = predictions(trained(labelled), MESSAGES[0])
    assert (answer["prediction"], answer["decision"], answer["reason"]) == (None, "abstain", "no_model")
    assert (answer["threshold"], answer["top"], answer["input"]) == (None, {}, MESSAGES[0])


def test_a_confidence_under_its_threshold_is_never_rounded_up_to_it(plain):
    result = plain.classifiers[""].predict([message["text"] for message in MESSAGES])
    row = int(np.argmin(abs(result.confidence - 0.9) + (result.codes != 0)))
    (answer,) = predictions(
        trained(decisions={"threshold": float(result.confidence[row]) + 1e-6}), MESSAGES[row]
    )
    assert answer["reason"] == "below_threshold"
    assert answer["confidence"] < answer["threshold"]


def test_names_and_ids_with_any_characters_stay_valid_json():
    names = {name: f'{name}"\\\n\x00😀' + "长" * 190 for name in ("财经", "体育")}
    pipeline = trained(
        [line | {"label": names[line["label"]]} for line in LABELLED if line["label"] in names]
    )
    answers = predictions(pipeline, *(message | {"id": '"\n\\'} for message in MESSAGES))
    assert {answer["id"] for answer in answers} == {'"\n\\'}
    assert all(set(answer["top"]) == set(names.values()) for answer in answers if answer["prediction"])


def test_just_the_records_for_a_person_carry_their_input_and_come_back_as_labels(plain):
    pretty = [
        json.dumps(message | {"url": "u"}, indent=1).replace("\n", "\r\n").encode() for message in MESSAGES
    ]
    answers = predictions(plain, *pretty, {"text": " "})
    assert all(
        ("input" in answer) == (answer["decision"] != "accept" or "audit" in answer) for answer in answers
    )
    shown = [answer for answer in answers if "input" in answer]
    assert shown[0]["input"] in [message | {"url": "u"} for message in MESSAGES]
    labels = list(
        LabelReader(plain.settings).read(records(*(answer | {"label": "财经"} for answer in shown)))
    )
    assert [(label.text, label.audit, label.reviewed, label.served) for label in labels] == [
        (a["input"]["text"], a.get("audit", 0), a["decision"] != "accept", a["prediction"]) for a in shown
    ]


def test_the_audit_draw_has_its_rate_and_depends_on_the_message_alone():
    pipeline = trained(decisions={"threshold": 0, "audit_rate": 0.25})
    messages = [{"id": number, "text": LABELLED[0]["text"]} for number in range(2000)]
    drawn = {answer["id"] for answer in predictions(pipeline, *messages) if answer.get("audit") == 0.25}
    assert 430 < len(drawn) < 570
    respelt = [{"text": m["text"], "id": str(m["id"]), "seen": 2} for m in reversed(messages)]
    assert {int(answer["id"]) for answer in predictions(pipeline, *respelt) if "audit" in answer} == drawn
    assert not any(
        "audit" in answer for answer in predictions(trained(decisions={"audit_rate": 0}), *messages)
    )


def test_kept_fields_are_copied_to_every_prediction_that_has_them():
    pipeline = trained(fields={"keep": ["id", "url", "user.name", "text"]})
    full, bare = predictions(
        pipeline, MESSAGES[0] | {"url": ["u", 2**70], "user": {"name": "甲"}}, MESSAGES[1]
    )
    assert (full["url"], full["user.name"], full["text"]) == (["u", 2**70], "甲", MESSAGES[0]["text"])
    assert "url" not in bare
    assert "url" not in predictions(trained(fields={"keep": "url"}), MESSAGES[0])[0]


def test_other_fields_reach_the_model():
    labelled = [{"id": n, "text": "消息", "site": f"站{n % 2}", "label": f"类{n % 2}"} for n in range(60)]
    pipeline = trained(labelled, fields={"categorical": "site"}, model={"correction": False})
    answers = predictions(pipeline, {"text": "消息", "site": "站1"}, {"text": "消息", "site": "站0"})
    assert [answer["prediction"] for answer in answers] == ["类1", "类0"]


def test_one_prediction_answers_every_task_from_features_made_once(monkeypatch):
    pipeline, calls = trained(tasks=TASKS), []
    features = pipeline.featurizer.features
    monkeypatch.setattr(pipeline.featurizer, "features", lambda *given: calls.append(1) or features(*given))
    scored = pipeline.score(records(*MESSAGES))
    answers = [json.loads(value) for value in scored.values]
    assert len(calls) == 1
    for task in TASKS:
        assert_spelt([answer["tasks"][task] for answer in answers], scored.results[task])
    for answer in answers:
        wanted = any(own["decision"] != "accept" or "audit" in own for own in answer["tasks"].values())
        assert ("input" in answer) == wanted


@pytest.mark.parametrize("tasks", [False, True])
def test_recall_and_watchlist_flags_bring_the_input(tasks):
    decisions = {"classes": {"健康": {"recall": 0.9}}, "audit_rate": 0}
    own = {"tasks": TASKS | {"label": {"decisions": decisions}}} if tasks else {"decisions": decisions}
    pipeline = trained(watchlist={"关注": {"any": ["医", "球"]}}, **own)
    scored = pipeline.score(records(*MESSAGES))
    read = list(map(read_prediction, scored.values))
    assert [("关注" in p.flags) for p in read] == ["医" in m["text"] or "球" in m["text"] for m in MESSAGES]
    assert [("健康" in p.flags) for p in read] == list(
        map(bool, scored.results["label" if tasks else ""].flags)
    )
    assert any(len(p.flags) == 2 for p in read)
    assert all(p.input for p in read if p.flags)
    assert scored.flagged == sum(bool(p.flags) for p in read)


def test_the_watchlist_needs_no_model():
    (answer,) = predictions(Pipeline(settings(watchlist={"灾害": {"any": "地震"}})), {"text": "某地地震"})
    assert answer["flags"] == ["灾害"]


def test_an_explanation_is_the_classifiers_own(plain):
    explained, empty = predictions(plain, MESSAGES[0], {"text": ""}, explain=True)
    assert explained["explanation"] == plain.classifiers[""].explain(MESSAGES[0]["text"]).as_dict()
    assert "explanation" not in empty


def test_scoring_changes_no_state_and_guesses_nothing_unless_told_to(plain):
    before = plain.fingerprint()
    assert plain.score(records(*MESSAGES)).guesses == []
    assert plain.fingerprint() == before


def test_self_training_labels_are_the_confident_accepted_ones_and_yield_to_people():
    pipeline = trained(model={"self_training": {"confidence": 0.9, "weight": 0.3}})
    scored = pipeline.score(records(*MESSAGES))
    result, guesses = scored.results[""], list(LabelReader(pipeline.settings).read(records(*scored.guesses)))
    sure = np.flatnonzero((np.array(result.decisions) == "accept") & (result.confidence >= 0.9))
    assert [(g.id, g.name, g.weight, g.source) for g in guesses] == [
        (MESSAGES[row]["id"], result.labels[row], 0.3, "self-training") for row in sure
    ]
    assert guesses
    pipeline.learn(records(*HELD_BACK))
    before = pipeline.fingerprint()
    pipeline.learn(records(*scored.guesses))
    assert pipeline.fingerprint() == before
