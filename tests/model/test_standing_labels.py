"""A model is a function of its standing labels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamnb import Classifier, InputError, Settings
from streamnb.model import Labels
from streamnb.sample import headlines

TEXTS = [line["text"] for line in headlines()[:12]] + ["", "哈哈哈哈", headlines()[0]["text"] + "转发"]
FIELDS = {"categorical": ["site"], "numeric": ["reposts"]}
MODELS = [
    {"kind": "multinomial"},
    {"kind": "complement", "select": "chi2", "select_top": 150},
    {"kind": "bernoulli", "min_df": 2},
    {"kind": "multinomial", "correction": False, "idf": True, "class_weights": {"a": 2.5}},
    {"kind": "multinomial", "half_life": "1d"},
]

EVENTS = st.lists(
    st.tuples(
        st.integers(0, 24),
        st.sampled_from(["a", "b", "c", None]),
        st.sampled_from([1, 0.1, 7.3]),
        st.floats(1.8e9, 1.801e9),
        st.sampled_from(["go on", "go on", "end the batch", "predict"]),
    ),
    min_size=5,
    max_size=60,
)


def give(model, events):
    if events:
        keys, names, weights, times, _ = zip(*events, strict=True)
        fields = {
            "site": [f"s{key % 3}" for key in keys],
            "reposts": [key**5 / 7 if key % 4 else None for key in keys],
        }
        features = model.featurizer.features(
            [TEXTS[key % 15] for key in keys], fields, list(map(str, keys)), True
        )
        model.apply(features, Labels(names, weights, times))


def assert_same(one, other, texts, fields=None):
    for model in (one, other):
        model.refit()
    assert one.fingerprint() == other.fingerprint()
    assert one.classes == other.classes
    assert one.policy.thresholds.tolist() == other.policy.thresholds.tolist()
    first, second = one.predict(texts, fields), other.predict(texts, fields)
    assert np.isfinite(first.probabilities).all()
    assert first.probabilities.tolist() == second.probabilities.tolist()
    assert first.decisions == second.decisions


@pytest.mark.parametrize("model", MODELS, ids=str)
@settings(derandomize=True, deadline=None, max_examples=30)
@given(EVENTS, st.randoms(use_true_random=False))
def test_any_history_gives_the_model_of_the_labels_that_survive_it(model, events, random):
    chosen = Settings(model=model, fields=FIELDS, text={"hash_bits": 12})
    lived, clean, batch = Classifier(chosen), Classifier(chosen), []
    for event in events:
        batch.append(event)
        if event[-1] != "go on":
            give(lived, batch * random.randint(1, 2))
            batch = []
        if event[-1] == "predict":
            lived.predict(TEXTS)
    give(lived, batch)
    surviving = [event for event in {event[0]: event for event in events}.values() if event[1]]
    random.shuffle(surviving)
    give(clean, surviving)
    assert_same(lived, clean, TEXTS, {"site": ["s1"] * 15, "reposts": list(range(15))})


@pytest.mark.parametrize("tokenizer", ["chars", "both"])
def test_sorted_and_repeated_labels_give_the_same_model(sample, tokenizer):
    texts, labels, asked, _ = sample
    plain, sorted_twice = (Classifier(Settings(text={"tokenizer": tokenizer})) for _ in range(2))
    plain.learn(texts, labels)
    for label in sorted(set(labels), reverse=True) * 2:
        own = [text for text, other in zip(texts, labels, strict=True) if other == label]
        sorted_twice.learn(own, [label] * len(own))
    assert_same(plain, sorted_twice, asked)


def test_corrections_in_either_direction_and_retractions_leave_no_trace(sample):
    texts, labels, asked, _ = sample
    lived, clean = Classifier(), Classifier()
    clean.learn(texts, labels)
    lived.learn(texts + asked, labels + ["误"] * len(asked))
    for names in (labels[::-1], labels):
        lived.learn(texts, names)
    for _ in range(2):
        lived.retract(None, asked)
    assert lived.state.counts.cells.min() == 0
    assert_same(lived, clean, asked)


def test_two_sheets_numbered_from_one_do_not_overwrite_each_other():
    model = Classifier()
    model.learn(["央行降准"], ["财经"], ids=[1])
    model.learn(["主队取胜"], ["体育"], ids=[1])
    model.learn(["央行降准"], ["宏观"], ids=["1"])
    assert model.label_counts == {"体育": 1, "宏观": 1}


@pytest.mark.parametrize(
    "limits", [{"memory_bytes": 30_000}, {"ledger": 150}, {"classes": 4}, {"cells": 5000}]
)
def test_past_a_limit_the_cut_of_the_batches_and_a_snapshot_still_do_not_matter(sample, limits, tmp_path):
    texts, labels, asked, _ = sample
    texts, labels = texts + texts[::3], labels + labels[1::3][: len(texts[::3])]
    texts = texts[: len(labels)]
    whole, pieces = (Classifier(Settings(limits=limits, text={"hash_bits": 16})) for _ in range(2))
    features = whole.featurizer.features(texts, identify=True)
    refused = whole.apply(features, Labels(labels))
    assert bool(refused) == ("classes" in limits or "cells" in limits)
    for start in range(0, len(texts), 37):
        part = slice(start, min(start + 37, len(texts)))
        pieces.apply(features.part(part), Labels(labels[part]))
        if start % 5 == 0:
            pieces.save(tmp_path / "model.snb")
            pieces = Classifier.load(tmp_path / "model.snb")
    assert_same(whole, pieces, asked)


def test_a_full_memory_keeps_the_newest_of_each_class_in_proportion():
    model = Classifier(Settings(limits={"memory_bytes": 20_000}))
    texts, labels = [f"w{i}" for i in range(2000)], ["early"] * 500 + ["late"] * 1500
    model.learn(texts, labels)
    memory = model.state.memory
    held = np.isin(
        model.featurizer.features(texts, identify=True).identities, memory.examples["identity"][memory.held()]
    )
    assert 18_000 - 68 <= memory.usage[1] <= 20_000
    assert held[:500].sum() / held.sum() == pytest.approx(0.25, abs=0.04)
    assert (np.diff(held[:500].astype(int)) >= 0).all()
    assert held[-100:].all()
    model.retract(None, texts)
    assert not model.state.counts.cells[:, 1].any()


def test_a_label_that_has_left_the_ledger_stays_in_the_counts():
    model = Classifier(Settings(limits={"ledger": 2}))
    model.learn(["甲", "乙", "丙"], ["a", "b", "c"])
    model.retract(None, ["甲", "乙"])
    assert model.label_counts == {"a": 1, "c": 1}


def test_endless_new_classes_cannot_grow_the_model():
    model = Classifier(Settings(limits={"classes": 5}))
    with pytest.raises(InputError, match=r"29995 labels, from label 5 on.*limits\.classes"):
        model.learn([f"t{i}" for i in range(30_000)], range(30_000))
    assert len(model.label_counts) == 5
    assert len(model.state.columns.all) < 10_000
    model.retract(None, ["t0"])
    model.learn(["t0"], ["another"])
    assert "another" in model.label_counts


def test_self_training_is_off_by_default_never_calibrates_and_can_be_removed(sample, tmp_path):
    texts, labels, asked, _ = sample
    plain, model = Classifier(), Classifier(Settings(model={"self_training": {"confidence": 0.8}}))
    for each in (plain, model):
        each.learn(texts, labels)
    with pytest.raises(InputError, match="self-training is off"):
        plain.self_train(asked)
    assert model.self_train([]) == 0
    assert model.self_train(asked + texts) > 50
    assert model.label_counts == plain.label_counts
    assert model.predict(asked).probabilities.tolist() != plain.predict(asked).probabilities.tolist()
    assert abs(len(model.held_out.truth) - len(plain.held_out.truth)) < 5

    model.save(tmp_path / "model.snb")
    switched_off = Classifier.load(tmp_path / "model.snb", settings=Settings())
    assert switched_off.predict(asked).probabilities.tolist() == plain.predict(asked).probabilities.tolist()
    model.retract(None, asked)
    assert_same(model, plain, asked)
