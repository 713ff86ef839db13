import threading

import pytest

from streamnb import archive
from streamnb.errors import SnapshotError
from streamnb.messages.outputs import read_dead_letter
from streamnb.pipeline import Pipeline
from tests.messages.wire import causes, records, settings
from tests.pipeline.trained import HELD_BACK, LABELLED, MESSAGES, TASKS, predictions, trained


def answers(pipeline):
    return [answer | {"model": None} for answer in predictions(pipeline, *MESSAGES)]


def test_order_batching_and_repeats_do_not_change_the_predictions():
    pipeline = Pipeline(settings())
    twice = sorted(LABELLED, key=lambda line: line["label"]) * 2
    for start in range(0, len(twice), 37):
        pipeline.learn(records(*twice[start : start + 37], start=start))
    pipeline.refit()
    assert answers(pipeline) == answers(trained())
    assert pipeline.offset == len(twice)


def test_a_correction_or_a_retraction_leaves_no_trace_however_the_id_is_spelt():
    pipeline, extra = trained(), {"id": 7, "text": "多余的一条"}
    wrong = [LABELLED[0] | {"label": "错"}, extra | {"label": 1}]
    learned = pipeline.learn(records(*wrong, LABELLED[0], extra | {"id": "7", "retract": True}))
    assert (learned.labels, learned.retractions) == (3, 1)
    assert pipeline.fingerprint() == trained().fingerprint()


def test_a_label_changes_the_next_prediction_with_no_refit():
    pipeline, message = trained(), {"text": "鳄梨榴莲芒果"}
    other = min({"体育", "财经"} - {predictions(pipeline, message)[0]["prediction"]})
    pipeline.learn(records(*(message | {"id": number, "label": other} for number in range(3))))
    assert predictions(pipeline, message)[0]["prediction"] == other


def test_a_label_or_a_retraction_touches_only_its_tasks():
    pipeline = trained(tasks=TASKS)
    pipeline.learn(records(LABELLED[0] | {"retract": ["sentiment"], "labels": {}}))
    pipeline.learn(
        records(MESSAGES[0] | {"labels": {"label": "新"}}, MESSAGES[1] | {"labels": {"label": "新"}})
    )
    totals = {task: sum(own["labels"].values()) for task, own in pipeline.status()["tasks"].items()}
    assert totals == {"label": len(LABELLED) + 2, "sentiment": len(LABELLED) - 1}


def test_a_malformed_label_is_passed_over_and_checking_learns_nothing():
    pipeline, given = Pipeline(settings()), records(b"{", LABELLED[0], MESSAGES[0], start=40)
    letters = list(map(read_dead_letter, pipeline.check_labels(given).values))
    assert [(d.offset, d.original) for d in letters] == [(40, b"{"), (42, given.values[2])]
    assert (pipeline.offset, pipeline.classifiers[""].label_counts) == (0, {})
    assert causes(pipeline.learn(given).malformed) == [(0, "not_json"), (2, "missing_label")]
    assert (pipeline.offset, sum(pipeline.classifiers[""].label_counts.values())) == (43, 1)


def test_a_label_past_a_limit_of_the_model_is_refused_and_counted():
    pipeline = Pipeline(settings(limits={"classes": 2}))
    learned = pipeline.learn(records(b"", *({"text": "甲", "id": n, "label": n} for n in range(3)), start=10))
    assert [(fault.index, fault.offset, fault.cause) for fault in learned.refused] == [(3, 13, "model_limit")]
    assert "limits.classes" in learned.refused[0].detail
    assert (learned.labels, pipeline.status()["refused"]) == (2, 1)


def test_a_snapshot_carries_the_offset_and_serves_only_its_own_shape():
    pipeline = trained(tasks=TASKS)
    snapshot = archive.loads(pipeline.snapshot_bytes("topic-1"))
    restored = Pipeline(pipeline.settings, snapshot)
    restored.refit(force=True)
    assert (restored.offset, snapshot.topic_id, restored.ready) == (len(LABELLED), "topic-1", True)
    assert predictions(restored, *MESSAGES) == predictions(pipeline, *MESSAGES)
    with pytest.raises(SnapshotError, match="tasks"):
        Pipeline(settings(), snapshot)


def test_returned_audits_measure_the_precision():
    pipeline = trained(decisions={"audit_rate": 1})
    pairs = zip(predictions(pipeline, *MESSAGES), HELD_BACK, strict=True)
    audits = [answer | {"label": line["label"]} for answer, line in pairs if "audit" in answer]
    pipeline.learn(records(*audits))
    pipeline.refit(force=True)
    measured = pipeline.status()["tasks"][""]["policy"]["audits"]
    right = sum(audit["label"] == audit["prediction"] for audit in audits)
    assert (measured["count"], measured["precision"]) == (
        len(audits),
        pytest.approx(right / len(audits), abs=0.01),
    )


def test_drift_hears_of_new_labels_but_not_of_the_replay(monkeypatch):
    pipeline, heard = trained(), []
    monkeypatch.setattr(pipeline.drift, "observe_labels", lambda *given: heard.append(given))
    pipeline.learn(records(LABELLED[0]))
    said = predictions(pipeline, MESSAGES[0])[0]["prediction"]
    served = MESSAGES[1] | {"decision": "review", "prediction": "旧", "label": "乙"}
    guess = MESSAGES[2] | {"label": "丙", "source": "self-training"}
    pipeline.learn(records(MESSAGES[0] | {"label": "甲"}, served, guess, LABELLED[0] | {"retract": True}))
    assert heard == [("", [said, "旧"], ["甲", "乙"])]


def test_scoring_goes_on_while_other_threads_learn_and_refit():
    pipeline = trained(LABELLED[:20])

    def learn():
        for start, line in enumerate(LABELLED):
            pipeline.learn(records(line, start=start))

    def refit():
        while learner.is_alive():
            pipeline.refit(force=True)

    learner, refitter = threading.Thread(target=learn), threading.Thread(target=refit)
    learner.start()
    refitter.start()
    while refitter.is_alive():
        assert len(predictions(pipeline, *MESSAGES[:20])) == 20
    pipeline.refit(force=True)
    assert pipeline.fingerprint() == trained().fingerprint()


def test_a_weight_of_zero_counts_as_a_retraction():
    learned = Pipeline(settings()).learn(records(LABELLED[0], LABELLED[0] | {"weight": 0}))
    assert (learned.labels, learned.retractions) == (1, 1)


def test_a_recall_target_with_no_label_is_warned_of_and_named_in_every_prediction():
    pipeline = trained(decisions={"classes": {"才经": {"recall": 0.9}}})
    (warning,) = pipeline.warnings()
    assert "'才经' has a recall target and no label" in warning
    assert {(one["decision"], *one["flags"]) for one in answers(pipeline)} == {("review", "才经")}
