import random

import numpy as np
import pytest
from sklearn import metrics

from streamnb import Classifier, Settings
from streamnb.evaluation.report import evaluate
from streamnb.evaluation.splits import Plan
from streamnb.sample import headlines

TRAIN = [row for index, row in enumerate(headlines()) if index % 4]
TEST = headlines()[::4]


def predicted(test, **settings):
    model = Classifier(Settings(**settings))
    model.learn(*([row[key] for row in TRAIN] for key in ("text", "label", "id")))
    return model.predict([row["text"] for row in test])


def test_figures_agree_with_scikit_learn_also_for_abstentions_and_classes_on_one_side(dataset):
    absent = TEST[0]["label"]
    test = [row for row in TEST if row["label"] != absent]
    test += [{"text": "", "label": test[0]["label"]}, {"text": "央行发布新规", "label": "新类"}]
    found = evaluate(dataset(TRAIN, test), "", Plan("test_file")).figures
    truth, said = [row["label"] for row in test], [label or "" for label in predicted(test).labels]
    classes = sorted({*truth, *said} - {""})
    assert {absent, "新类"} < set(classes) == set(found["classes"])
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(truth, said))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(truth, said, labels=classes, average="macro"))
    np.testing.assert_allclose(
        [[own[key] for own in found["classes"].values()] for key in ("precision", "recall", "f1", "support")],
        metrics.precision_recall_fscore_support(truth, said, labels=classes, average=None, zero_division=0),
    )
    assert found["confusion"]["matrix"] == metrics.confusion_matrix(truth, said, labels=classes).tolist()
    assert sum(found["confusion"]["abstained"]) == found["split"]["abstained"] == said.count("") > 0


def test_log_loss_agrees_with_scikit_learn(dataset):
    found, result = evaluate(dataset(TRAIN, TEST), "", Plan("test_file")).figures, predicted(TEST)
    expected = metrics.log_loss([row["label"] for row in TEST], result.probabilities, labels=result.classes)
    assert found["calibration"]["log_loss"] == pytest.approx(expected, rel=1e-4)


def test_coverage_is_what_a_model_with_that_target_accepts(dataset):
    found = evaluate(dataset(TRAIN, TEST, decisions={"precision": 0.85}), "", Plan("test_file")).figures
    assert [row["target"] for row in found["coverage"]] == [0.8, 0.85, 0.9, 0.95, 0.99]
    assert found["coverage"][0]["accepted"] > found["coverage"][-1]["accepted"]
    assert found["decisions"]["accepted"] == found["coverage"][1]["accepted"]
    for row in found["coverage"]:
        result = predicted(TEST, decisions={"precision": row["target"]})
        answers = zip(TEST, result.labels, result.decisions, strict=True)
        right = [one["label"] == label for one, label, decision in answers if decision == "accept"]
        assert (row["coverage"], row["precision"]) == (
            len(right) / len(TEST),
            np.mean(right) if right else None,
        )


@pytest.mark.parametrize("method", ["k_fold", "test_then_train"])
def test_reposts_do_not_make_meaningless_labels_look_learnable(dataset, posts, reposted, method):
    rows = reposted(posts({"甲": 200, "乙": 200}, signal=0), 4)
    random.Random(0).shuffle(rows)
    assert evaluate(dataset(rows), "", Plan(method)).figures["accuracy"] < 0.6


def test_copies_in_a_test_file_are_counted_and_the_figure_without_them_given(dataset, posts, reposted):
    rows = posts({"甲": 200, "乙": 200}, signal=0)
    found = evaluate(dataset(rows[:200], reposted(rows, 1)), "", Plan("test_file")).figures
    assert found["split"]["copies"] == 200
    assert found["split"]["accuracy_without_copies"] < 0.6 < 0.7 < found["accuracy"]


def test_planted_wrong_labels_head_the_suspects_and_the_mistakes(dataset, posts):
    rows = posts({"甲": 200, "乙": 200}, signal=0.5)
    for row in rows[:5]:
        row["label"] = "甲乙".replace(row["label"], "")
    report = evaluate(dataset(rows), "", Plan(), detailed=True)
    assert {case.row for case in report.suspects} == {1, 2, 3, 4, 5}
    assert {mistake.case.row for mistake in report.mistakes[:5]} == {1, 2, 3, 4, 5}
    for mistake in report.mistakes[:5]:
        assert "".join(text for text, _ in mistake.runs) == mistake.case.text
        assert mistake.evidence[0][1] > 0


@pytest.mark.parametrize("method", ["k_fold", "test_then_train"])
def test_the_learning_curve_rises_with_the_labels(dataset, method):
    rows = random.Random(0).sample(headlines(), len(headlines()))
    first, *_, last = evaluate(dataset(rows), "", Plan(method), detailed=True).curve
    assert first.labels < 100 < 700 < last.labels
    assert first.accuracy + 0.2 < last.accuracy


def test_fields_beside_the_text_count_and_explain(dataset, posts):
    rows = [row | {"site": row["label"]} for row in posts({"甲": 100, "乙": 100}, signal=0)]
    rows[0]["label"] = "甲乙".replace(rows[0]["label"], "")
    assert evaluate(dataset(rows), "", Plan()).figures["accuracy"] < 0.6
    report = evaluate(dataset(rows, fields={"categorical": "site"}), "", Plan(), detailed=True)
    assert report.figures["accuracy"] > 0.9
    assert "site" in next(one for one in report.mistakes if one.case.row == 1).evidence[0][0]
