import random
import tomllib

import pytest

from streamnb.evaluation.config import tuned_config
from streamnb.evaluation.report import evaluate
from streamnb.evaluation.splits import Plan
from streamnb.evaluation.tuning import Tuned, tune
from streamnb.files.options import ReadOptions
from streamnb.settings import Settings, load_settings


@pytest.fixture(scope="module")
def ordered():
    """Only the order of two words tells the classes apart."""
    draw = random.Random(0)
    return [
        {"text": " ".join([*(f"w{draw.randrange(10**6)}x" for _ in range(12)), pair]), "label": pair}
        for pair in ["dog bites", "bites dog"] * 100
    ]


def test_the_search_finds_the_setting_that_the_data_needs_and_evaluate_agrees(dataset, ordered):
    trials = []
    tuned = tune(dataset(ordered, text={"ngrams": (1, 1)}), Plan(folds=3), trials.append)
    assert tuned.changes["text"] == {"tokenizer": "chars", "ngrams": [1, 2]}
    assert tuned.before < 0.7 < 0.99 < tuned.after
    assert evaluate(dataset(ordered, **tuned.changes), "", Plan(folds=3)).figures["macro_f1"] == tuned.after
    assert all(word in "".join(trials) for word in ("words", "both", "bernoulli", "complement", "alpha 1"))


def test_settings_that_nothing_beats_stay_and_those_that_do_not_go_together_are_not_tried(dataset, ordered):
    text = {"tokenizer": "words", "dictionary": ["降准"], "term_frequency": "counts"}
    trials = []
    tuned = tune(dataset(ordered, text=text, model={"alpha": 0.3}), Plan(folds=2), trials.append)
    assert tuned.changes["model"] == {"kind": "multinomial", "alpha": 0.3}
    assert not [trial for trial in trials if "chars" in trial or "bernoulli" in trial]


def test_tasks_share_the_features_and_each_has_its_model(dataset, ordered):
    rows = [{"text": row["text"], "labels": dict.fromkeys("ab", row["label"])} for row in ordered]
    tuned = tune(dataset(rows, tasks={"a": {}, "b": {"model": {"alpha": 0.7}}}), Plan(folds=2))
    assert [task["model"]["alpha"] for task in tuned.changes["tasks"].values()] == [0.2, 0.7]


TUNED = Tuned({"model": {"alpha": 0.5}}, 0.8, 0.9)


@pytest.mark.parametrize(
    "url", ["redis://:hunter2@cache", "redis://cache?password=hunter2", "redis://cache/1"]
)
def test_the_config_keeps_the_users_settings_and_columns_but_no_secret(tmp_path, url):
    path = tmp_path / "old.toml"
    path.write_text(
        f'name = "desk"\nfields.id = "编号"\nmodel.half_life = "30d"\nredis.url = "{url}"\n'
        '[kafka]\nsasl_mechanism = "PLAIN"\nusername = "u"\npassword = "hunter2"\n'
    )
    printed = tuned_config(TUNED, load_settings(path), path, ReadOptions(("标题",), ("分类",)))
    assert "hunter2" not in printed
    assert "kafka.password" in printed
    assert tomllib.loads(printed) == {
        "name": "desk",
        "fields": {"id": "编号", "text": ["标题"], "label": "分类"},
        "model": {"half_life": "30d", "alpha": 0.5},
        "redis": {} if "hunter2" in url else {"url": url},
        "kafka": {"sasl_mechanism": "PLAIN", "username": "u"},
    }


def test_a_column_that_cannot_be_a_field_is_left_to_its_option():
    printed = tuned_config(TUNED, Settings(), None, ReadOptions(("input",)))
    assert tomllib.loads(printed) == TUNED.changes
    assert "as options" in printed
