from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from streamnb.decisions import audit_draw, calibrate, wilson
from streamnb.settings.decisions import DecisionSettings
from tests.decisions.scores import coverage, decided, draw, held_out, policy_for, precisions

LABELS = draw(20_000)


def returned(policy, scores, truth, rate, time=np.nan):
    """The accepted ones of these messages, as audits."""
    result = decided(policy, scores)
    audits = held_out(scores, truth, served=result.best, served_confidence=result.confidence)
    audits = replace(audits, audit=np.full(len(truth), rate, np.float32), time=np.full(len(truth), time))
    return audits.where(result.codes == 0)


def recalibrated(*parts):
    columns = vars(parts[0]).keys() - {"classes", "labels"}
    joined = {column: np.concatenate([getattr(part, column) for part in parts]) for column in columns}
    return calibrate(replace(parts[0], **joined), DecisionSettings())


def moved(count, seed):
    """Traffic in which the doubtful predictions of the first class have become wrong."""
    scores, truth = draw(count, seed=seed)
    ranked = np.sort(scores)
    return scores, np.where((scores.argmax(axis=1) == 0) & (ranked[:, -1] - ranked[:, -2] < 16), 1, truth)


@pytest.mark.parametrize("rate", [0, 0.02, 0.5, 1])
def test_the_draw_takes_its_share_and_depends_on_each_message_alone(rate):
    identities = np.arange(200_000, dtype=np.uint64)
    drawn = audit_draw(identities, rate)
    assert drawn.mean() == pytest.approx(rate, rel=0.05)
    assert (audit_draw(identities[::-7], rate) == drawn[::-7]).all()
    assert (audit_draw(identities, rate / 2) <= drawn).all()


@pytest.mark.parametrize(("right", "count"), [(0, 5), (5, 5), (93, 100)])
def test_the_interval_agrees_with_scipy(right, count):
    expected = binomtest(right, count).proportion_ci(method="wilson")
    assert wilson(right / count, count) == pytest.approx(tuple(expected), abs=1e-4)


def test_audits_that_bear_the_target_out_are_reported_and_tighten_nothing():
    audits = returned(policy_for(*LABELS), *draw(1000, seed=1), rate=0.02)
    status = recalibrated(held_out(*LABELS), audits).status()
    own = audits.served == 2
    measured = status["classes"]["c002"]["audits"]
    assert measured["count"] == own.sum()
    assert measured["precision"] == pytest.approx(np.mean(audits.truth[own] == 2), abs=1e-4)
    assert measured["low"] < 0.9 < measured["high"]
    assert status["audits"]["count"] == len(audits.truth)
    assert not any(entry["tightened"] for entry in status["classes"].values())


def test_audits_that_show_a_class_short_tighten_it_and_no_other():
    before, (scores, truth) = policy_for(*LABELS), moved(50_000, seed=2)
    after = recalibrated(held_out(*LABELS), returned(before, *moved(600, seed=1), rate=0.02))
    status = after.status()["classes"]
    assert status["c000"]["audits"]["high"] < 0.9
    assert [entry["tightened"] for entry in status.values()] == [True, False, False, False]
    assert precisions(decided(before, scores), truth)[0] < 0.8
    assert precisions(decided(after, scores), truth)[0] > 0.9


def test_a_class_withdrawn_by_audits_comes_back_when_newer_reviews_bear_it_out():
    first = policy_for(*LABELS)
    scores, truth = draw(600, seed=1)
    bad = returned(first, scores, np.where(truth == 0, 1, truth), rate=0.5, time=100)
    withdrawn = recalibrated(held_out(*LABELS), bad).status()["classes"]["c000"]
    assert not withdrawn["served"]
    assert "audits" in withdrawn["why"]
    good = returned(first, *draw(4000, seed=2), rate=0, time=200)
    good = replace(good, reviewed=np.ones(len(good.truth), bool))
    assert recalibrated(held_out(*LABELS), bad, good).status()["classes"]["c000"]["served"]


def test_labels_only_from_review_and_audits_keep_the_target_and_the_coverage():
    fair, (scores, truth) = policy_for(*LABELS), draw(60_000, seed=1)
    reviewed = held_out(scores, truth).where(decided(fair, scores).codes != 0)
    audits = returned(fair, scores[::50], truth[::50], rate=0.02)
    scores, truth = draw(50_000, seed=2)
    result = decided(recalibrated(reviewed, audits), scores)
    assert min(precisions(result, truth).values()) > 0.895
    assert coverage(result) > coverage(decided(fair, scores)) - 0.06
