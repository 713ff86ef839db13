import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from streamnb import Classifier, InputError, Settings, SettingsError, SnapshotError, archive, learner
from streamnb.sample import headlines
from streamnb.settings import load_settings

TEXTS, LABELS = [line["text"] for line in headlines()], [line["label"] for line in headlines()]
ASKED = TEXTS[-150:]


def trained(count=-150, **settings):
    model = Classifier(Settings(**settings))
    model.learn(TEXTS[:count], LABELS[:count])
    model.refit()
    return model


def accuracy(labels, truth):
    return np.mean([label == right for label, right in zip(labels, truth, strict=True)])


@pytest.mark.parametrize("kind", ["multinomial", "complement", "bernoulli"])
def test_it_classifies_headlines_that_it_has_not_seen(kind):
    result = trained(model={"kind": kind}).predict(ASKED)
    assert accuracy(result.labels, LABELS[-150:]) > 0.8
    assert result.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert result.confidence.tolist() == result.probabilities.max(axis=1).tolist()


def test_the_one_call_path_answers_as_the_separate_steps_do():
    model, texts = trained(), [*TEXTS, "", "".join(TEXTS), *TEXTS, "<br>", "ꙮ"]
    quick, stepwise = model.predict(texts), model.classify(model.featurizer.features(texts))
    assert quick.probabilities.tolist() == stepwise.probabilities.tolist()
    assert (quick.reasons, quick.unseen.tolist()) == (stepwise.reasons, stepwise.unseen.tolist())
    assert [model.predict([text]).confidence[0] for text in ASKED] == model.predict(ASKED).confidence.tolist()
    assert model.predict([]).labels == []


@pytest.mark.parametrize("labels", [0, 1, 30])
def test_with_fewer_than_two_classes_it_abstains(labels):
    model = Classifier(Settings(model={"prior": "uniform"}))
    model.learn(TEXTS[:labels], ["财经"] * labels)
    result = model.predict(TEXTS[:2])
    assert (result.labels, result.decisions, result.reasons) == (
        [None] * 2,
        ["abstain"] * 2,
        ["no_model"] * 2,
    )


def test_empty_and_unknown_text_abstain_with_a_reason():
    result = trained().predict(["", " \r\n", "\u200b", "ꙮꙮ"])
    assert result.labels == [None] * 4
    assert result.reasons == ["empty_text"] * 3 + ["unknown_text"]


@pytest.mark.parametrize("kind", ["multinomial", "complement", "bernoulli"])
@pytest.mark.parametrize("texts", [["", ""], ["同", "同"], ["甲", "乙"]])
def test_the_least_data_gives_finite_answers_and_no_warning(kind, texts):
    with warnings.catch_warnings(action="error"):
        model = Classifier(Settings(classes=["a", "b", "never"], model={"kind": kind}))
        model.learn(texts, ["a", "b"], ids=[1, 2])
        result = model.predict(["甲", "乙", "同"])
    assert np.isfinite(result.probabilities).all()
    assert "accept" not in result.decisions
    assert (result.labels[:2] == ["a", "b"]) == (texts == ["甲", "乙"])


def test_a_class_first_met_after_a_thousand_labels_is_predicted():
    model = Classifier()
    model.learn(TEXTS * 2, LABELS * 2, ids=range(2 * len(TEXTS)))
    model.refit()
    model.learn(["台风橙色预警", "暴雨预警升级", "台风登陆带来暴雨"], ["天气"] * 3)
    assert model.predict(["台风暴雨预警"]).labels == ["天气"]


@pytest.mark.parametrize("kind", ["multinomial", "complement", "bernoulli"])
def test_a_label_counts_at_the_very_next_prediction_and_its_retraction_undoes_that(kind, monkeypatch):
    monkeypatch.setattr(learner, "_QUIET_SECONDS", 1e9)
    model = trained(model={"kind": kind})
    refitted_at, before = model.refitted_at, model.predict(ASKED).probabilities
    model.learn(["魑魅魍魉", ASKED[0]], ["娱乐", "娱乐"])
    assert model.predict(["魑魅"]).labels == ["娱乐"]
    column = model.classes.index("娱乐")
    assert model.predict(ASKED).probabilities[0, column] > before[0, column]
    model.retract(None, ["魑魅魍魉", ASKED[0]])
    assert model.predict(ASKED).probabilities == pytest.approx(before, abs=1e-4)
    assert model.predict(["魑魅"]).labels == [None]
    assert model.refitted_at == refitted_at


def test_a_refit_is_due_after_two_percent_or_once_labels_go_quiet(monkeypatch):
    monkeypatch.setattr(learner, "_QUIET_SECONDS", 1e9)
    model = trained(500)
    model.learn(TEXTS[500:505], LABELS[500:505])
    assert not model.refit_due
    model.learn(TEXTS[505:515], LABELS[505:515])
    assert model.refit_due
    model.refit()
    monkeypatch.setattr(learner, "_QUIET_SECONDS", -1)
    assert not model.refit_due
    model.learn(TEXTS[515:516], LABELS[515:516])
    assert model.refit_due


def test_a_label_that_arrives_during_a_refit_is_in_the_new_table(monkeypatch):
    model, real = trained(), learner.refit

    def interrupted(*arguments):
        model.learn(["魑魅魍魉"], ["娱乐"])
        return real(*arguments)

    monkeypatch.setattr(learner, "refit", interrupted)
    model.refit()
    assert model.classify(model.featurizer.features(["魑魅"])).labels == ["娱乐"]


def test_threads_may_learn_refit_and_predict_at_once():
    model = trained(100)

    def learn(start):
        for at in range(start, len(TEXTS) - 150, 20):
            part = slice(at, min(at + 10, len(TEXTS) - 150))
            model.learn(TEXTS[part], LABELS[part])
            model.predict(ASKED)

    threads = [threading.Thread(target=learn, args=(start,)) for start in (100, 110)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    model.refit()
    assert model.predict(ASKED).probabilities.tolist() == trained().predict(ASKED).probabilities.tolist()


def test_a_correction_is_learned_however_sure_the_model_was():
    model = trained()
    surest = TEXTS[int(model.predict(TEXTS[:-150]).confidence.argmax())]
    before = model.predict([surest])
    assert before.confidence[0] > 0.9999
    other = next(name for name in model.classes if name != before.labels[0])
    model.learn([surest], [other])
    assert model.label_counts[other] == LABELS[:-150].count(other) + 1
    model.refit()
    assert model.predict([surest]).confidence[0] < 0.99


def test_predicting_leaves_the_saved_model_byte_identical(tmp_path):
    model = trained()
    model.save(tmp_path / "before")
    model.observe(model.predict([*ASKED, "从未见过的词"]))
    model.explain("从未见过的词")
    model.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


def test_learning_on_from_a_saved_model_equals_an_unbroken_run(tmp_path):
    trained(300).save(tmp_path / "model.snb")
    resumed, unbroken = Classifier.load(tmp_path / "model.snb"), trained()
    resumed.learn(TEXTS[300:-150], LABELS[300:-150])
    for model in (resumed, pickle.loads(pickle.dumps(resumed))):
        assert model.predict(ASKED).probabilities.tolist() == unbroken.predict(ASKED).probabilities.tolist()
        assert model.policy.thresholds.tolist() == unbroken.policy.thresholds.tolist()


def test_a_saved_model_carries_its_dictionary_and_refuses_other_text_settings(tmp_path):
    words = tmp_path / "words.txt"
    words.write_text("央行宣\n", encoding="utf-8")
    model = trained(text={"tokenizer": "words", "dictionary": words})
    model.save(tmp_path / "model.snb")
    words.unlink()
    assert Classifier.load(tmp_path / "model.snb").settings.text.dictionary == ("央行宣",)
    with pytest.raises(SnapshotError, match=r"text\.tokenizer = 'words', not 'chars'"):
        Classifier.load(tmp_path / "model.snb", settings=Settings())


def test_a_telling_categorical_field_is_not_drowned_by_a_noisy_text():
    random = np.random.default_rng(0)
    texts = ["".join(map(chr, random.integers(0x4E00, 0x4F00, 200))) for _ in range(400)]
    labels = ["甲", "乙"] * 200
    model = Classifier(Settings(fields={"categorical": ["site"]}))
    model.learn(texts[:200], labels[:200], fields={"site": labels[:200]})
    assert accuracy(model.predict(texts[200:], {"site": labels[200:]}).labels, labels[200:]) > 0.98


def test_a_variance_floor_keeps_a_constant_numeric_field_finite():
    model = Classifier(Settings(fields={"numeric": ["x", "same"]}))
    model.learn(["文"] * 40, ["a", "b"] * 20, ids=range(40), fields={"x": [0, 10] * 20, "same": [3] * 40})
    result = model.predict(["文"] * 3, {"x": [1, 9, 1e15], "same": [3, 4, None]})
    assert result.labels == ["a", "b", "b"]
    assert np.isfinite(result.probabilities).all()


def test_a_half_life_follows_a_changed_definition_despite_a_wrong_date():
    times = [datetime(2026, 1, 1, tzinfo=UTC)] * 300 + ["2027-01-01"] * 150 + ["2099-01-01"]
    renamed = {"财经": "体育", "体育": "财经"}
    labels = LABELS[:300] + [renamed.get(label, label) for label in LABELS[300:451]]
    model = Classifier(Settings(model={"half_life": "30d"}))
    model.learn(TEXTS[:451], labels, times=times)
    assert model.predict(["央行利率股市", "球队联赛夺冠"]).labels == ["体育", "财经"]


def test_a_class_that_has_aged_away_and_an_empty_memory_still_give_answers():
    aged = Classifier(Settings(model={"half_life": "1h"}))
    aged.learn(TEXTS[:200], ["旧", *LABELS[1:200]], times=[1.6e9] + [1.8e9] * 199)
    forgetful = Classifier(Settings(limits={"memory_bytes": 1024}))
    forgetful.learn(["".join(TEXTS[:50]), "".join(TEXTS[50:100])], ["a", "b"])
    assert forgetful.predict([TEXTS[0], TEXTS[50]]).labels == ["a", "b"]
    assert accuracy(aged.predict(ASKED).labels, LABELS[-150:]) > 0.6


@pytest.mark.parametrize("prior", ["uniform", "smoothed", {"财经": 1}])
def test_a_faded_class_does_not_win_under_another_prior(prior):
    model = Classifier(Settings(model={"half_life": "1d", "prior": prior}))
    times = [1.8e9 - 60 * 86400 * (label == "财经") for label in LABELS[:-150]]
    model.learn(TEXTS[:-150], LABELS[:-150], times=times)
    assert accuracy(model.predict(ASKED).labels, LABELS[-150:]) > 0.6


def test_the_spellings_of_a_category_a_label_and_a_character_are_one():
    model = Classifier(Settings(fields={"categorical": ["site"]}))
    model.learn(["a\ufa6c", "好"], ["x", " y "], fields={"site": [7.0, True]})
    model.retract(None, ["a\U000242ee"], {"site": ["7"]})
    assert pickle.loads(pickle.dumps(model)).label_counts == {"y": 1}
    assert model.state.counts.frequencies.min() == 0


def test_gaps_in_pandas_columns_are_missing_values():
    frame = pd.DataFrame({"text": ["甲", "乙"], "label": ["a", "b"], "x": [1.5, None]})
    frame["site"], frame["id"] = pd.array(["s", None], "string"), pd.array([1, None], "Int64")
    frame["time"] = pd.to_datetime(["2027-01-04", None])
    model = Classifier(
        Settings(fields={"categorical": ["site"], "numeric": ["x"]}, model={"half_life": "999w"})
    )
    model.learn(frame.text, frame.label, frame.id, frame.time, fields=frame[["site", "x"]])
    assert model.predict(frame.text, frame[["site", "x"]]).labels == ["a", "b"]
    model.retract([1, None], ["甲", "乙"], {"site": ["s", None], "x": [1.5, None]})
    assert model.label_counts == {}


def test_saving_one_task_of_a_file_keeps_the_others(tmp_path):
    settings, path = Settings(tasks={"topic": {}, "mood": {}}), tmp_path / "model.snb"
    models = {task: Classifier(settings, task) for task in settings.tasks}
    models["mood"].learn(["好"], ["正面"])
    archive.write(path, archive.dumps(archive.Snapshot(settings, {t: m.state for t, m in models.items()})))
    topic = Classifier.load(path, "topic")
    topic.learn(["降准"], ["财经"])
    topic.save(path)
    assert [Classifier.load(path, task).label_counts for task in settings.tasks] == [{"财经": 1}, {"正面": 1}]


def test_threads_that_find_a_refit_due_share_one(monkeypatch):
    model, real, calls = Classifier(), learner.refit, []
    model.learn(TEXTS, LABELS)
    monkeypatch.setattr(learner, "refit", lambda *arguments: calls.append(1) or real(*arguments))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: model.predict(TEXTS[:1]).labels, range(4)))
    assert (answers, calls) == ([LABELS[:1]] * 4, [1])


def test_arrays_iterators_and_numbers_serve_as_input():
    model = Classifier()
    model.learn(
        np.array(["甲", "乙"]), np.array([1.0, 2.0]), ids=iter([7, np.int64(8)]), weights=iter([1, 2])
    )
    model.learn(["甲"], [1], ids=["7"])
    assert model.label_counts == {"1": 1, "2": 1}
    assert model.predict(text for text in "甲乙").labels == ["1", "2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"weights": [1, bad]}, "weight") for bad in (float("nan"), float("inf"), -1, 1001, "重", None)),
        ({"labels": ["a"]}, "expected 2 labels"),
        ({"labels": ["a", None]}, "label 1 is missing"),
        ({"labels": ["a", " "]}, "blank"),
        ({"labels": ["a", "长" * 201]}, "limits.label_length"),
        ({"labels": ["a", ["b"]]}, "string or a number"),
        ({"labels": ["a", "typo"]}, "not in classes"),
        ({"texts": "甲乙"}, "a list of texts"),
        ({"texts": ["甲", 5]}, "text 1 must be a string"),
        ({"weights": 2}, "a list of weights"),
        ({"fields": [{"x": 1}] * 2}, "map each name"),
        ({"ids": [1]}, "expected 2 ids"),
        ({"times": [0, "昨天"]}, "time"),
        ({"fields": {"x": [1, "多"]}}, "'x' must hold numbers"),
        ({"fields": {"y": [1, 2]}}, "'y' is in neither"),
    ],
)
def test_bad_input_is_refused_before_any_state_changes(arguments, message):
    model = Classifier(Settings(classes=["a", "b"], fields={"numeric": ["x"]}, text={"hash_bits": 8}))
    before = pickle.dumps(model)
    with pytest.raises(InputError, match=message):
        model.learn(**{"texts": ["甲", "乙"], "labels": ["a", "b"], **arguments})
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("alpha", [0, -1, float("nan"), float("inf")])
def test_a_senseless_alpha_is_refused_at_the_start(alpha):
    with pytest.raises(SettingsError, match=r"model\.alpha"):
        load_settings(overrides={"model": {"alpha": alpha}})


@pytest.mark.parametrize("age", [6, 12, 24])
def test_a_text_that_only_faded_labels_knew_is_not_accepted_as_the_smallest_class(age):
    chance, faded = np.random.default_rng(0), "".join(map(chr, range(0x6000, 0x6028)))
    labels = [0] * 900 + [1] * 100
    texts = ["".join(map(chr, 0x4E00 + 60 * label + chance.integers(0, 60, 25))) for label in labels]
    model, times = Classifier(Settings(model={"half_life": 3600})), [1.7e9] * 1000 + [1.7e9 - age * 3600] * 20
    model.learn(texts + [faded] * 20, labels + [0] * 20, ids=range(1020), times=times)
    assert model.predict([faded, texts[0]]).decisions == ["review", "accept"]
