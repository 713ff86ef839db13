import numpy as np
import pytest

from streamnb.decisions import HeldOut, calibrate
from streamnb.decisions.rules import padded
from streamnb.settings.decisions import DecisionSettings
from tests.decisions.scores import decided, draw, held_out, names, policy_for


@pytest.mark.parametrize("classes", [2, 15, 16, 17, 119])
@pytest.mark.parametrize("junk", [0, 1e30, np.nan, -np.inf])
def test_the_kernel_agrees_with_numpy_whatever_the_spare_columns_hold(classes, junk):
    scores, truth = draw(300, mix=(1,) * classes)
    policy, rows, zeros = policy_for(scores, truth), padded(scores, classes), np.zeros(300, np.float32)
    rows[:, classes:] = junk
    result = policy.decide(rows, zeros, zeros)
    temperature, tail = policy.scale
    odds = (1 + tail * (scores.max(axis=1, keepdims=True) - scores.astype(float)) / temperature) ** (
        -1 / tail
    )
    np.testing.assert_allclose(result.probabilities, odds / odds.sum(axis=1, keepdims=True), atol=1e-5)
    assert result.best.tolist() == scores.argmax(axis=1).tolist()
    assert result.confidence.tolist() == result.probabilities.max(axis=1).tolist()
    assert policy.probabilities(scores).tolist() == result.probabilities.tolist()


@pytest.mark.parametrize("score", [-np.inf, np.inf, np.nan, -1e35])
def test_scores_that_overflow_give_even_probabilities_and_no_acceptance(score):
    result = decided(policy_for(*draw(1000)), [[score] * 4])
    assert result.probabilities[0] == pytest.approx([0.25] * 4)
    assert (result.confidence[0], result.decisions) == (pytest.approx(0.25), ["review"])


def test_a_tie_goes_to_the_first_class():
    scores = np.zeros((1, 40))
    scores[0, [18, 33, 35]] = 1
    assert decided(policy_for(*draw(400, mix=(1,) * 40)), scores).best.tolist() == [18]


def test_a_prediction_is_accepted_exactly_from_its_threshold_up():
    policy = policy_for(*draw(3000), precision=0.95)
    result = decided(policy, draw(3000, seed=1)[0])
    assert result.thresholds.tolist() == policy.thresholds[result.best].tolist()
    reached = result.confidence >= result.thresholds
    assert 0 < reached.mean() < 1
    assert result.decisions == ["accept" if each else "review" for each in reached]
    assert result.reasons == [None if each else "below_threshold" for each in reached]


def test_empty_and_unknown_text_abstain_however_sure_the_scores_are():
    policy = policy_for(*draw(1000), classes={"c000": {"recall": 0.9}})
    result = decided(policy, [[500, 0, 0, 0]] * 2, familiarity=[np.nan, -np.inf])
    assert result.decisions == ["abstain", "abstain"]
    assert result.reasons == ["empty_text", "unknown_text"]
    assert result.labels == [None, None]
    assert result.flags == [[], []]
    assert result.confidence.tolist() == [0, 0]


def test_text_less_familiar_than_nearly_all_labels_goes_to_review_with_its_prediction():
    held = held_out(*draw(1000), familiarity=np.linspace(1, 2, 1000, dtype=np.float32))
    result = decided(calibrate(held, DecisionSettings()), [[0, 90, 0, 0]] * 2, familiarity=[0.9, 1.2])
    assert result.labels == ["c001", "c001"]
    assert result.decisions == ["review", "accept"]
    assert result.reasons == ["unfamiliar_text", None]


def test_a_text_that_is_both_unusual_and_doubtful_is_unfamiliar_unless_the_threshold_is_fixed():
    held = held_out(*draw(1000, lead=3), familiarity=np.linspace(1, 2, 1000, dtype=np.float32))
    policy, doubtful = calibrate(held, DecisionSettings()), [[0, 3, 0, -90]] * 2
    assert decided(policy, doubtful, familiarity=[1.2, 1.3]).reasons[0] == "unfamiliar_text"
    assert decided(policy, doubtful, familiarity=[1.2, 1.3]).reasons[1] != "unfamiliar_text"
    assert decided(calibrate(held, DecisionSettings(threshold=0.2)), doubtful, 1.2).decisions[0] == "accept"


@pytest.mark.parametrize("classes", [0, 1])
def test_with_fewer_than_two_classes_every_text_abstains(classes):
    policy = calibrate(HeldOut.empty(names(classes)), DecisionSettings(threshold=0))
    result = decided(policy, np.zeros((2, classes)))
    policy.observe(result)
    assert not policy.ready
    assert result.labels == [None, None]
    assert result.reasons == ["no_model", "no_model"]
    assert result.probabilities.shape == (2, classes)


def test_an_empty_batch_gives_an_empty_result():
    policy = policy_for(*draw(100))
    result = decided(policy, np.zeros((0, 4)))
    policy.observe(result)
    assert (len(result), result.labels, result.decisions, result.flags) == (0, [], [], [])
