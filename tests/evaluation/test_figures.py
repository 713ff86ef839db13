import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from streamnb.evaluation import figures


@pytest.fixture(params=[1, 6], ids=["tied", "distinct"])
def scored(request):
    random = np.random.default_rng(0)
    scores = random.random(500).round(request.param).astype(np.float32)
    return scores, random.random(500) < scores


def test_the_precision_recall_curve_and_its_area_agree_with_scikit_learn(scored):
    scores, hits = scored
    precision, recall, _ = metrics.precision_recall_curve(hits, scores)
    np.testing.assert_allclose(figures.precision_recall(scores, hits), [precision[-2::-1], recall[-2::-1]])
    assert figures.average_precision(scores, hits) == pytest.approx(
        metrics.average_precision_score(hits, scores)
    )


def test_reliability_agrees_with_scikit_learn(scored):
    scores, hits = scored
    accuracy, confidence = calibration_curve(hits, scores, n_bins=15, strategy="uniform")
    bins = figures.reliability(scores, hits)
    np.testing.assert_allclose(
        [[one.accuracy, one.confidence] for one in bins], np.c_[accuracy, confidence], 1e-6
    )


def test_calibration_error_weighs_each_bin_by_its_predictions():
    bins = figures.reliability(np.float32([0.9, 0.9, 0.9, 0.5]), np.array([True, True, False, True]))
    assert figures.calibration_error(bins) == pytest.approx((3 * (0.9 - 2 / 3) + 0.5) / 4)
