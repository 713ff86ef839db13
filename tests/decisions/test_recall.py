import numpy as np
import pytest
from scipy.stats import binom

from streamnb.decisions import calibrate
from streamnb.decisions.recall import examples_needed, flag_threshold
from streamnb.settings.decisions import DecisionSettings
from tests.decisions.scores import decided, draw, held_out, policy_for

WANTED = {"c001": {"recall": 0.9}}


def rare(count, seed):
    scores, truth = draw(count, (99, 1), seed=seed)
    scores[:, 0] += 30
    return scores, truth


def test_a_class_of_one_percent_meets_its_recall_in_nine_draws_of_ten():
    scores, truth = rare(100_000, seed=99)
    flags = [
        decided(policy_for(*rare(6000, seed), classes=WANTED), scores).flagged[:, 0] for seed in range(20)
    ]
    assert sum(flagged[truth == 1].mean() >= 0.9 for flagged in flags) >= 18
    assert np.mean(flags) < 0.3


def test_a_flag_forces_review_whichever_class_won():
    result = decided(policy_for(*rare(10_000, 0), classes=WANTED), rare(5000, 1)[0])
    answers = set(zip(result.labels, map(tuple, result.flags), result.reasons, strict=True))
    assert answers == {("c000", (), None), ("c000", ("c001",), "flagged"), ("c001", ("c001",), "flagged")}


def test_with_too_few_examples_everything_is_flagged_and_status_says_so():
    policy = policy_for(*rare(1000, 0), classes=WANTED)
    assert decided(policy, [[9000, 0]]).flags == [["c001"]]
    assert examples_needed(0.9) == 22
    assert "22 distinct stories" in policy.status()["classes"]["c001"]["recall"]["why"]


@pytest.mark.parametrize("count", [22, 60, 150])
def test_the_threshold_is_the_order_statistic_that_the_binomial_allows(count):
    missed = (
        flag_threshold(np.arange(1, count + 1, dtype=np.float32), np.ones(count), np.ones(count, bool), 0.9)
        - 1
    )
    assert binom.cdf(missed, count, 0.1) <= 0.1
    assert binom.cdf(missed + 1, count, 0.1) > 0.03


def test_many_examples_still_leave_room_for_a_bad_day():
    probabilities = np.linspace(0, 1, 50_000, dtype=np.float32)
    threshold = flag_threshold(probabilities, np.ones(50_000), np.ones(50_000, bool), 0.9)
    assert threshold == pytest.approx(0.06, abs=1e-3)


def test_a_miss_found_by_an_audit_stands_for_those_not_drawn():
    probabilities = np.append(0.001, np.linspace(0.5, 1, 200)).astype(np.float32)
    fair = np.arange(201) > 0
    assert flag_threshold(probabilities, np.ones(201), fair, 0.9) > 0.5
    assert flag_threshold(probabilities, np.append(50.0, np.ones(200)), fair, 0.9) == np.float32(0.001)


def test_learning_only_what_was_flagged_does_not_wear_the_recall_down():
    scores, truth = rare(6000, 0)
    for seed in range(1, 12):
        reviewed = np.arange(len(truth)) >= 6000
        held = held_out(scores, truth, reviewed=reviewed, served=np.where(reviewed, 0, -1))
        traffic, actual = rare(30_000, seed)
        flagged = decided(calibrate(held, DecisionSettings(classes=WANTED)), traffic).flagged[:, 0]
        scores, truth = np.vstack([scores, traffic[flagged]]), np.append(truth, actual[flagged])
    assert flagged[actual == 1].mean() >= 0.9


def test_a_target_on_a_class_with_no_label_flags_everything():
    result = decided(policy_for(*rare(10_000, 0), classes={"unseen": {"recall": 0.9}}), [[9000, 0]])
    assert (result.flags, result.reasons) == ([["unseen"]], ["flagged"])
