import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from streamnb import Classifier, Settings
from streamnb.estimator import StreamNB
from streamnb.sample import headlines

TEXTS, LABELS = ([row[key] for row in headlines()] for key in ("text", "label"))
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def test_it_answers_as_the_classifier_does():
    model = Classifier(Settings(model={"alpha": 0.5}))
    model.learn(TEXTS[::2], LABELS[::2], ids=range(len(TEXTS[::2])))
    estimator, result = StreamNB(alpha=0.5).fit(TEXTS[::2], LABELS[::2]), model.predict(TEXTS[1::2])
    assert estimator.predict(TEXTS[1::2]).tolist() == result.labels
    np.testing.assert_allclose(estimator.predict_proba(TEXTS[1::2]), result.probabilities, atol=1e-5)


def test_it_works_in_a_pipeline_under_cross_validation():
    pipeline = make_pipeline(FunctionTransformer(lambda rows: [row["text"] for row in rows]), StreamNB())
    assert cross_val_score(pipeline, headlines(), LABELS, cv=FOLDS, error_score="raise").min() > 0.6


def test_a_grid_search_varies_its_parameters():
    search = GridSearchCV(StreamNB(), {"ngrams": [(4, 4), (1, 2)]}, scoring="neg_log_loss", cv=FOLDS)
    assert search.fit(np.array(TEXTS)[:, None], LABELS).best_params_ == {"ngrams": (1, 2)}


def test_numbers_as_labels_come_back_as_numbers_in_numeric_order():
    estimator = StreamNB().fit(["央行宣布降准", "主队加时取胜"], [10, 2])
    assert estimator.classes_.tolist() == [2, 10]
    assert estimator.predict(["央行降息", "主队取胜"]).tolist() == [10, 2]


def test_a_text_with_no_evidence_gets_the_shares_of_the_classes():
    estimator = StreamNB().fit(["央行降准", "央行降准", "央行降息", "主队取胜"], ["b", "b", "b", "a"])
    assert estimator.predict_proba([""]).tolist() == [[0.25, 0.75]]


def test_partial_fits_add_up_and_a_fit_starts_anew():
    whole, parts = StreamNB().fit(TEXTS, LABELS), StreamNB().fit(["无关"], ["旧类"])
    parts.fit(TEXTS[:3], LABELS[:3]).partial_fit(TEXTS[3:], LABELS[3:])
    np.testing.assert_array_equal(parts.predict_proba(TEXTS), whole.predict_proba(TEXTS))


@pytest.mark.parametrize("settings", [{"text": {"ngrams": [1, 3]}}, Settings(text={"ngrams": [1, 3]})])
def test_a_pickle_predicts_alike_and_a_clone_is_unfitted(settings):
    estimator = StreamNB(settings, kind="complement").fit(TEXTS, LABELS)
    assert estimator.classifier_.settings.text.ngrams == (1, 3)
    restored = pickle.loads(pickle.dumps(estimator))
    np.testing.assert_array_equal(restored.predict_proba(TEXTS), estimator.predict_proba(TEXTS))
    assert clone(estimator).get_params() == estimator.get_params()
    with pytest.raises(NotFittedError):
        clone(estimator).predict(TEXTS)
