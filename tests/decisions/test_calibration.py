import json

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.special import softmax

from streamnb.decisions import calibrate
from streamnb.settings.decisions import DecisionSettings
from tests.decisions.scores import OVERCONFIDENCE, coverage, decided, draw, held_out, policy_for, precisions


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_calibration_undoes_overconfidence_of_any_size(scale):
    scores, truth = draw(10_000)
    confidence = decided(policy_for(scores * scale, truth), scores * scale).confidence
    assert np.abs(confidence - softmax(scores / OVERCONFIDENCE, axis=1).max(axis=1)).mean() < 0.01


def test_confidence_stays_true_when_some_labels_are_noise():
    scores, truth = draw(40_000, mix=(1,) * 10, lead=2.8)
    truth[::12] = np.random.default_rng(1).integers(10, size=len(truth[::12]))
    result = decided(policy_for(scores[:20_000], truth[:20_000]), scores[20_000:])
    gaps = np.bincount(
        (result.confidence * 15).astype(int), (result.best == truth[20_000:]) - result.confidence
    )
    assert np.abs(gaps).sum() / 20_000 < 0.03


@pytest.mark.parametrize("target", [0.9, 0.95, 0.99])
def test_every_class_meets_the_target_with_little_to_spare(target):
    policy = policy_for(*draw(20_000), precision=target)
    scores, truth = draw(100_000, seed=1)
    reached = precisions(decided(policy, scores), truth)
    assert len(reached) == 4
    assert all(target - 0.003 < precision < target + 0.025 for precision in reached.values())


@pytest.mark.parametrize("count", [60, 300])
def test_few_labels_keep_the_target_on_average_and_still_accept_some(count):
    scores, truth = draw(5000, seed=99)
    results = [decided(policy_for(*draw(count, seed=seed)), scores) for seed in range(20)]
    right = np.concatenate([(result.best == truth)[result.codes == 0] for result in results])
    assert right.mean() > 0.9
    assert np.mean([coverage(result) for result in results]) > 0.2


def test_a_class_that_is_often_wrong_is_held_to_a_higher_threshold():
    def confused(seed):
        scores, truth = draw(20_000, seed=seed)
        return scores, np.where((truth == 0) & (np.arange(len(truth)) % 16 == 0), 1, truth)

    policy, (scores, truth) = policy_for(*confused(0)), confused(1)
    assert policy.thresholds[0] > policy.thresholds[1:].max()
    assert min(precisions(decided(policy, scores), truth).values()) > 0.895


def test_hundreds_of_classes_of_uneven_size_meet_the_target():
    mix = 1 / np.arange(5, 305)
    policy = policy_for(*draw(10_000, mix, lead=3.6))
    scores, truth = draw(10_000, mix, lead=3.6, seed=1)
    result = decided(policy, scores)
    assert np.mean((result.best == truth)[result.codes == 0]) > 0.9
    assert coverage(result) > 0.4


@pytest.mark.parametrize("gap", [0, 1e-300, 1e-38, 1e-12, 1e12, 3e38])
@pytest.mark.parametrize("wrong", [0, 30, 100])
def test_tied_saturated_and_all_but_equal_scores_give_finite_answers(gap, wrong):
    truth = np.arange(100) % 2
    scores = np.eye(2)[np.where(np.arange(100) < wrong, 1 - truth, truth)] * gap
    policy = policy_for(scores, truth)
    result = decided(policy, scores)
    policy.observe(result)
    json.dumps(policy.status(), allow_nan=False)
    assert ((policy.thresholds >= 0) & (policy.thresholds <= 1)).all()
    assert ((result.confidence >= 0.5) & (result.confidence <= 1)).all()
    assert coverage(result) == (wrong == 0 and np.float32(gap) > 0)


def test_labels_without_a_mistake_do_not_vouch_for_a_doubtful_text():
    policy = policy_for(*draw(400, lead=12))
    result = decided(policy, [draw(1, lead=12, seed=1)[0][0], [1, 0.99, 0, 0]])
    assert result.decisions == ["accept", "review"]


def test_a_class_can_have_a_target_of_its_own():
    policy = policy_for(*draw(20_000), classes={"c002": {"precision": 0.98}})
    scores, truth = draw(50_000, seed=1)
    reached = precisions(decided(policy, scores), truth)
    assert reached.pop(2) > 0.977
    assert max(reached.values()) < 0.93


def test_a_fixed_threshold_needs_no_labels_and_gives_way_to_a_class_of_its_own():
    own = {"c001": {"threshold": 0.5}, "c002": {"precision": 0.9}}
    policy = policy_for(*draw(20), threshold=0.75, classes=own)
    assert policy.ready
    assert policy.thresholds.tolist() == [0.75, 0.5, 1, 0.75]
    assert decided(policy, np.eye(4) * 500).reasons == [None, None, "few_labels", None]
    assert [entry["target"] for entry in policy.status()["classes"].values()] == [None, None, 0.9, None]


def test_a_class_cannot_have_both_a_precision_and_a_fixed_threshold():
    with pytest.raises(ValidationError, match="not both"):
        DecisionSettings(classes={"a": {"precision": 0.9, "threshold": 0.5}})


def test_a_rare_class_goes_to_review_and_status_says_why():
    scores, truth = draw(2000)
    kept = (truth != 3) | (np.cumsum(truth == 3) <= 4)
    policy = policy_for(scores[kept], truth[kept], classes={"c03": {"precision": 0.8}})
    result, status = decided(policy, [[0, 0, 0, 500]]), policy.status()
    assert (result.labels, result.decisions, result.reasons) == (["c003"], ["review"], ["few_labels"])
    assert status["classes"]["c003"]["why"] == "it has 4 of the 10 labels that a class needs"
    assert [entry["served"] for entry in status["classes"].values()] == [True, True, True, False]
    assert status["unknown_classes"] == ["c03"]


def test_many_labels_of_few_stories_are_still_too_few():
    policy = calibrate(held_out(*draw(12), labels=np.full(4, 500)), DecisionSettings())
    assert policy.ready
    assert decided(policy, [[500, 0, 0, 0]]).reasons == ["few_labels"]
    assert "distinct stories" in policy.status()["classes"]["c000"]["why"]


def test_a_target_that_noisy_labels_put_out_of_reach_accepts_nothing():
    scores, truth = draw(5000)
    truth[::4] = np.random.default_rng(1).integers(4, size=1250)
    policy = policy_for(scores, truth, precision=0.95)
    assert set(decided(policy, scores).reasons) == {"unreachable_target"}
    assert "precision of 0.95" in policy.status()["classes"]["c000"]["why"]


def test_examples_that_would_have_abstained_do_not_count():
    scores, truth = draw(1000)
    familiarity = np.repeat(np.array([0, np.nan, -np.inf], np.float32), [600, 200, 200])
    policy = calibrate(held_out(scores, truth, familiarity=familiarity), DecisionSettings())
    without = calibrate(held_out(scores[:600], truth[:600], labels=np.bincount(truth)), DecisionSettings())
    assert policy.thresholds.tolist() == without.thresholds.tolist()


def test_a_threshold_from_few_examples_keeps_clear_of_where_they_barely_pass():
    scores, truth = draw(5000, (1, 1), lead=1.1, seed=999)
    results = [decided(policy_for(*draw(60, (1, 1), 1.1, seed)), scores) for seed in range(150)]
    right = np.concatenate([(result.best == truth)[result.codes == 0] for result in results])
    assert right.mean() > 0.92
