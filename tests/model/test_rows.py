"""Halved rows give the answers of float32 rows."""

from importlib import import_module

import numpy as np
import pytest

from streamnb import Classifier, Settings
from streamnb.compiled.lanes import aligned_zeros
from streamnb.model.table import Table


def in_classes(labels, count):
    """Each label split into several, so that there are `count` in all."""
    names = sorted(set(labels))
    return [str((names.index(label) + len(names) * i) % count) for i, label in enumerate(labels)]


def scores_of(model, texts, fields=None):
    scores = model.table.score(model.featurizer.features(texts, fields))[0][:, : len(model.classes)]
    return scores - scores.mean(axis=1, keepdims=True)


@pytest.fixture
def both_ways(monkeypatch):
    """Calls a function that makes a model: as it is, and then with float32 rows."""

    def call(make):
        halved = make()
        with monkeypatch.context() as patch:
            refit = import_module("streamnb.model.refit")
            patch.setattr(refit, "blank_rows", lambda count, width, _: aligned_zeros(count, width))
            whole = make()
        assert (halved.table.rows.dtype, whole.table.rows.dtype) == (np.int16, np.float32)
        return halved, whole

    return call


@pytest.mark.parametrize(
    ("classes", "model"),
    [
        (16, {}),
        (30, {"alpha": 1e-6}),
        (31, {"alpha": 1e6}),
        (47, {"class_weights": {"0": 100, "1": 0.01}}),
        (150, {"select": "chi2", "select_top": 3000}),
    ],
    ids=str,
)
def test_a_refit_scores_alike(sample, both_ways, classes, model):
    texts, asked = sample[0] + [f"{text}转发" for text in sample[0][:100]], sample[2]
    labels = in_classes(sample[1] + sample[1][:100], classes)

    def make():
        made = Classifier(Settings(model=model, fields={"categorical": ["site"]}))
        made.learn(texts, labels, fields={"site": [label[-1] for label in labels]})
        made.refit()
        return made

    halved, whole = both_ways(make)
    fields = {"site": [str(i % 12) for i in range(len(asked))]}
    assert len(halved.classes) == classes
    assert scores_of(halved, asked, fields) == pytest.approx(scores_of(whole, asked, fields), abs=0.02)
    found, expected = halved.predict(asked, fields), whole.predict(asked, fields)
    assert found.confidence == pytest.approx(expected.confidence, abs=0.01)


def test_labels_between_refits_move_the_scores_alike(sample, both_ways):
    texts, labels, asked = sample[0], in_classes(sample[1], 40), sample[2][:8]

    def make():
        made = Classifier()
        made.learn(texts, labels)
        made.refit()
        table, before = made.table, scores_of(made, asked)
        for text in asked:
            made.learn([text], ["3"])
            made.catch_up()
        made.retract(None, texts[:2])
        made.catch_up()
        assert made.table is table
        assert (scores_of(made, asked) - before)[:, made.classes.index("3")].min() > 0.1
        return made

    halved, whole = both_ways(make)
    assert scores_of(halved, asked) == pytest.approx(scores_of(whole, asked), abs=0.02)


def test_an_explanation_sums_to_the_score(sample):
    model, text = Classifier(), sample[2][0]
    model.learn(sample[0], in_classes(sample[1], 20))
    explained = model.explain(text)
    assert explained.score + explained.bias == pytest.approx(scores_of(model, [text]).max(), abs=1e-3)


def test_a_model_goes_on_answering_as_classes_come_and_go(sample):
    model, texts = Classifier(), sample[0][:17]
    for count, kind in ((15, np.float32), (17, np.int16), (15, np.float32)):
        model.retract(None, texts)
        model.learn(texts[:count], map(str, range(count)))
        assert list(model.predict(texts[:count]).labels) == [str(i) for i in range(count)]
        assert model.table.rows.dtype == kind


@pytest.mark.parametrize("model", [{"correction": False}, {"kind": "bernoulli"}, {"kind": "complement"}])
def test_other_models_keep_float32(sample, model):
    made = Classifier(Settings(model=model))
    made.learn(sample[0], in_classes(sample[1], 20))
    made.refit()
    assert made.table.rows.dtype == np.float32


def test_the_refit_that_halves_the_rows_calls_their_kernel_before_they_serve(sample, monkeypatch):
    model, calls, score = Classifier(), [], Table.score

    def noted(table, features):
        calls.append((table.rows.dtype, table is model.table))
        return score(table, features)

    monkeypatch.setattr(Table, "score", noted)
    for count in (15, 16, 17):
        model.learn(sample[0][:count], map(str, range(count)))
        model.refit()
    assert calls == [(np.int16, False)]
