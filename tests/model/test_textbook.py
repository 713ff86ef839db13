"""With the correction off, the model is scikit-learn's."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB

from streamnb import Classifier, Settings
from streamnb.model.selection import mutual_information
from streamnb.text.features import ONCE, TALLY, TALLY_BITS

ORACLES = {"multinomial": MultinomialNB, "complement": ComplementNB, "bernoulli": BernoulliNB}


def textbook(texts, labels, weights=None, text=None, **model):
    classifier = Classifier(Settings(text=text or {}, model={"correction": False, **model}))
    classifier.learn(texts, labels, weights=weights)
    classifier.refit()
    return classifier


def matrix(model, texts, buckets=None):
    features = model.featurizer.features(texts)
    entries = ((features.values & TALLY) / ONCE, features.values >> TALLY_BITS, features.bounds)
    whole = sparse.csr_matrix(entries, shape=(len(texts), 1 << 20))
    return whole[:, np.flatnonzero(model.table.index) if buckets is None else buckets]


def scores(model, texts, fields=None):
    return model.table.score(model.featurizer.features(texts, fields))[0][:, : len(model.classes)]


def assert_agrees(model, oracle, texts):
    expected = oracle.predict_log_proba(matrix(model, texts))
    assert model.classes == tuple(oracle.classes_)
    assert log_softmax(scores(model, texts).astype(float), axis=1) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("term_frequency", ["presence", "sublinear", "counts"])
def test_counts_and_log_likelihoods_are_those_of_multinomial_nb(sample, term_frequency):
    texts, labels, asked, _ = sample
    model = textbook(texts, labels, text={"term_frequency": term_frequency})
    buckets = np.unique(model.featurizer.features(texts).values >> TALLY_BITS).astype(np.int64)
    oracle = MultinomialNB(alpha=0.2).fit(matrix(model, texts, buckets), labels)
    table, classes = model.table, len(model.classes)
    counts = model.state.counts.read(buckets, *table.weighing.of(model.state.columns.all), classes)
    assert (oracle.feature_count_ == counts.T).all()
    assert pytest.approx(oracle.feature_log_prob_, abs=1e-5) == table.rows[table.index[buckets], :classes].T
    assert scores(model, asked) == pytest.approx(
        oracle.predict_joint_log_proba(matrix(model, asked)), rel=1e-5
    )
    assert model.predict(asked).labels == oracle.predict(matrix(model, asked)).tolist()


@pytest.mark.parametrize("kind", ORACLES)
@pytest.mark.parametrize("classes", [2, 16, 40])
def test_each_likelihood_agrees_with_weights_and_any_number_of_classes(sample, kind, classes):
    texts, _, asked, _ = sample
    labels = [f"c{i % classes:02}" for i in range(len(texts))]
    weights = np.random.default_rng(0).integers(1, 9, len(texts)) / 4
    model = textbook(texts, labels, weights, kind=kind, alpha=0.7)
    oracle = ORACLES[kind](alpha=0.7).fit(matrix(model, texts), labels, sample_weight=weights)
    assert_agrees(model, oracle, asked)
    long = ["".join(asked[:30])]
    assert scores(model, long) == pytest.approx(oracle.predict_joint_log_proba(matrix(model, long)), rel=1e-5)


@pytest.mark.parametrize("prior", ["uniform", "smoothed", {"a": 1, "b": 3}])
def test_priors(sample, prior):
    texts, _, asked, _ = sample
    labels = ["a"] * 17 + ["b"] * 3
    shares = {"uniform": [0.5, 0.5], "smoothed": [18 / 22, 4 / 22]}.get(str(prior), [0.25, 0.75])
    model = textbook(texts[:20], labels, prior=prior)
    assert_agrees(
        model, MultinomialNB(alpha=0.2, class_prior=shares).fit(matrix(model, texts[:20]), labels), asked
    )


def test_a_class_weight_multiplies_the_weight_of_its_labels(sample):
    texts, labels, asked, _ = sample
    model = textbook(texts, labels, class_weights={"财经": 3})
    weights = [3 if label == "财经" else 1 for label in labels]
    assert_agrees(model, MultinomialNB(alpha=0.2).fit(matrix(model, texts), labels, weights), asked)


def test_a_half_life_weighs_labels_by_their_age(sample):
    texts, labels, asked, _ = sample
    ages = np.maximum(np.random.default_rng(0).uniform(-1, 10, len(texts)), 0)
    model = Classifier(Settings(model={"correction": False, "half_life": "1d"}))
    model.learn(texts, labels, times=1.8e9 - ages * 86400)
    model.refit()
    assert_agrees(model, MultinomialNB(alpha=0.2).fit(matrix(model, texts), labels, 0.5**ages), asked)


def test_idf_weighs_and_normalises_a_message(sample):
    texts, labels, asked, _ = sample
    model = textbook(texts, labels, idf=True)
    learned = matrix(model, texts)
    oracle, transformer = MultinomialNB(alpha=0.2).fit(learned, labels), TfidfTransformer().fit(learned)
    transformer.idf_ = np.log((len(texts) + 1) / (learned.getnnz(axis=0) + 0.5)) + 1
    expected = oracle.predict_joint_log_proba(transformer.transform(matrix(model, asked)))
    assert scores(model, asked) == pytest.approx(expected, rel=1e-4)


def test_features_are_kept_by_document_frequency(sample):
    texts, labels, asked, _ = sample
    model = textbook(texts, labels, min_df=3, max_df=0.05)
    frequencies = matrix(model, texts, slice(None)).getnnz(axis=0)
    assert ((model.table.index > 0) == ((frequencies >= 3) & (frequencies <= 0.05 * len(texts)))).all()
    assert_agrees(model, MultinomialNB(alpha=0.2).fit(matrix(model, texts), labels), asked)


def test_chi_squared_keeps_the_features_that_scikit_learn_ranks_first(sample):
    texts, labels, _, _ = sample
    model = textbook(texts, labels, select="chi2", select_top=300)
    buckets = np.unique(model.featurizer.features(texts).values >> TALLY_BITS)
    worth, kept = chi2(matrix(model, texts, buckets), labels)[0], model.table.index[buckets] > 0
    assert kept.sum() == 300
    assert worth[kept].min() >= worth[~kept].max() - 1e-6


def test_mutual_information_is_scikit_learns(sample):
    present = np.random.default_rng(0).random((300, 20)) < np.linspace(0, 1, 20)
    classes = np.arange(300) % 7 % 3
    counts = np.array([present[classes == c].sum(axis=0) for c in range(3)], float).T
    expected = [mutual_info_score(column, classes) for column in present.T]
    assert mutual_information(counts, np.bincount(classes).astype(float)) == pytest.approx(
        expected, abs=1e-12
    )
    texts, labels, asked, truth = sample
    model = textbook(texts, labels, select="mutual_information", select_top=500)
    assert np.count_nonzero(model.table.index) == 500
    assert np.mean(np.equal(model.predict(asked).labels, truth)) > 0.6


def test_numeric_fields_are_gaussians_and_a_missing_one_adds_nothing():
    random = np.random.default_rng(0)
    classes = np.arange(200) % 2
    numbers = (
        random.normal(1000 + classes[:, None], 1 + classes[:, None], (200, 2))
        .astype(np.float32)
        .astype(float)
    )
    model = Classifier(Settings(fields={"numeric": ["a", "b"]}, model={"correction": False}))
    model.learn(["文"] * 200, classes, ids=range(200), fields={"a": numbers[:, 0], "b": numbers[:, 1]})
    model.refit()
    asked = numbers[::2][:20]
    for columns, b in ((2, asked[:, 1].tolist()), (1, [None] * 20)):
        oracle = GaussianNB(var_smoothing=0).fit(numbers[:, :columns], classes)
        found = log_softmax(scores(model, ["文"] * 20, {"a": asked[:, 0].tolist(), "b": b}), axis=1)
        assert found == pytest.approx(oracle.predict_log_proba(asked[:, :columns]), abs=1e-3)


@pytest.mark.parametrize("kind", ["multinomial", "complement"])
def test_a_held_out_score_is_that_of_a_model_without_the_example(sample, kind):
    texts, labels = sample[0][:60], sample[1][:60]
    model = textbook(texts, labels, kind=kind, prior="uniform")
    whole = matrix(model, texts).toarray()
    expected = []
    for i in range(len(texts)):
        others = np.delete(whole, i, axis=0)
        oracle = ORACLES[kind](alpha=0.2).fit(others, np.delete(labels, i))
        expected.append(log_softmax(oracle.feature_log_prob_ @ (whole[i] * others.any(axis=0))))
    order = np.argsort(model.featurizer.features(texts, identify=True).identities)
    assert log_softmax(model.held_out.scores, axis=1) == pytest.approx(np.array(expected)[order], abs=5e-3)
