import copy

import numpy as np
import pytest

from tests.decisions.scores import coverage, decided, draw, policy_for, precisions

SURGE = (0.7, 0.1, 0.1, 0.1)


@pytest.fixture
def policy():
    return policy_for(*draw(20_000))


def observed(policy, scores):
    result = decided(policy, scores)
    policy.observe(result)
    return result


def test_traffic_like_the_labels_leaves_the_thresholds_alone(policy):
    before = policy.thresholds.tolist()
    for seed in range(1, 100):
        observed(policy, draw(300, seed=seed)[0])
        assert policy.thresholds.tolist() == before
    assert not policy.status()["mix_shifted"]


@pytest.mark.parametrize("batch", [1, 70, 1000])
def test_a_surge_of_one_class_raises_the_thresholds_of_the_others(policy, batch):
    scores, truth = draw(3000, SURGE, seed=1)
    later, later_truth = draw(50_000, SURGE, seed=2)
    assert min(precisions(decided(policy, later), later_truth).values()) < 0.8
    for start in range(0, 3000, batch):
        observed(policy, scores[start : start + batch])
    assert min(precisions(decided(policy, later), later_truth).values()) > 0.89
    assert policy.status()["classes"]["c000"]["traffic_share"] == pytest.approx(np.mean(truth == 0), abs=0.03)


def test_each_stretch_of_one_large_batch_is_held_to_its_own_mix(policy):
    parts = [draw(15_000, mix, seed=seed) for seed, mix in enumerate([(1,) * 4, SURGE, SURGE[::-1]], 1)]
    scores, truth = map(np.concatenate, zip(*parts, strict=True))
    plain = decided(policy, scores)
    result = observed(policy, scores)
    assert result.labels == plain.labels
    assert result.decisions[:14_800] == plain.decisions[:14_800]
    assert ((result.confidence >= result.thresholds) == (result.codes == 0)).all()
    for start in (15_000, 30_000):
        assert min(precisions(result, truth, slice(start, start + 15_000)).values()) > 0.88


def test_balanced_labels_hold_when_the_class_is_rare_in_the_traffic():
    policy = policy_for(*draw(6000, (1, 1)))
    scores, truth = draw(40_000, (19, 1), seed=1)
    assert precisions(decided(policy, scores), truth)[1] < 0.5
    assert precisions(observed(policy, scores), truth)[1] > 0.88


def test_a_rare_class_is_withdrawn_if_its_examples_are_too_few_to_show_the_mistakes_that_would_matter():
    scores, truth = draw(1000, (1, 1), lead=8)
    policy = policy_for(scores, truth, precision=0.95)
    assert (scores.argmax(axis=1) == truth).all()
    result = observed(policy, draw(20_000, (99, 1), lead=8, seed=1)[0])
    assert set(result.best[result.codes == 0].tolist()) == {0}


def test_the_poor_scores_from_early_in_a_refit_do_not_make_usual_traffic_look_shifted():
    scores, truth = draw(10_000, (1, 1))
    scores[:2000, 0] += 40
    policy = policy_for(scores, truth)
    before = policy.thresholds.tolist()
    observed(policy, draw(10_000, (1, 1), seed=1)[0])
    assert policy.thresholds.tolist() == before


def test_the_thresholds_come_back_when_the_surge_ends(policy):
    before = policy.thresholds.tolist()
    observed(policy, draw(20_000, SURGE, seed=1)[0])
    assert policy.thresholds.tolist() != before
    observed(policy, draw(1000, seed=2)[0])
    assert policy.thresholds.tolist() == before


def test_a_flood_of_one_doubtful_story_is_not_talked_into_acceptance(policy):
    assert coverage(observed(policy, np.tile([1.0, 0.5, 0, 0], (5000, 1)))) == 0


def test_a_clear_message_is_accepted_after_a_long_run_of_another_class():
    policy = policy_for(*draw(5000, lead=5))
    observed(policy, draw(5000, (1, 0, 0, 0), lead=5, seed=1)[0])
    assert observed(policy, [[0, 200, 0, 0]]).decisions == ["accept"]


def test_a_short_run_of_one_class_is_no_shift(policy):
    observed(policy, draw(150, (1, 0, 0, 0), seed=1)[0])
    assert not policy.status()["mix_shifted"]


def test_a_fixed_threshold_ignores_the_traffic():
    policy = policy_for(*draw(5000), threshold=0.5)
    observed(policy, draw(5000, SURGE, seed=1)[0])
    assert policy.thresholds.tolist() == [0.5] * 4


def test_a_refit_keeps_what_is_known_of_the_traffic(policy):
    stale = observed(policy, draw(5000, SURGE, seed=1)[0])
    refitted, other_classes = policy_for(*draw(20_000)), policy_for(*draw(1000, (1, 1)))
    refitted.inherit(policy)
    other_classes.inherit(policy)
    other_classes.observe(stale)
    assert refitted.thresholds.tolist() == policy.thresholds.tolist()
    assert refitted.status()["mix_shifted"]
    assert not other_classes.status()["mix_shifted"]


def test_a_policy_can_be_copied(policy):
    assert copy.deepcopy(policy).status() == policy.status()
