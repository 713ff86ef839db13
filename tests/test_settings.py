import re
import tomllib
from pathlib import Path

import pytest
from pydantic import BaseModel

from streamnb import Settings, SettingsError
from streamnb.settings import load_settings

EXAMPLE = Path(__file__).parents[1] / "config" / "streamnb.toml"


def written(tmp_path, text):
    path = tmp_path / "streamnb.toml"
    path.write_bytes(text.encode())
    return path


def test_the_environment_overrides_the_file_which_overrides_a_model_file(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMNB_MODEL__ALPHA", "3")
    monkeypatch.setenv("STREAMNB_FIELDS__TEXT", "标题")
    path = written(tmp_path, "\ufeff[model]\r\nalpha = 2\r\nmin_df = 2\r\n")
    settings = load_settings(path, base={"model": {"alpha": 1, "min_df": 1, "kind": "complement"}})
    assert (settings.model.alpha, settings.model.min_df, settings.model.kind) == (3, 2, "complement")
    assert settings.fields.text == ("标题",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[model]\nalfa = 1", "model.alfa: no such setting"),
        ("[modle]\nalpha = 1", "modle: no such setting"),
        ("[decisions]\nprecision = 95", "decisions.precision"),
        ('[model]\nhalf_life = "a month"', "model.half_life: expected a duration"),
        ("[text]\nngrams = [2, 1]", "ngrams must be a range"),
        ('classes = ["a"]\n[decisions.classes.b]\nrecall = 0.9', "'b', which is not in classes"),
        ('classes = "财经,体育"', "classes: expected one name with no comma, or a JSON list"),
        ("[model]\nprior = {}", "prior is an empty table"),
        pytest.param("".join(f"[tasks.t{n}]\n" for n in range(65)), "tasks: .*at most 64", id="65 tasks"),
        ("name = ", "is not UTF-8 TOML"),
        ("_env_file = 'x'", "_env_file: no such setting"),
    ],
)
def test_a_wrong_setting_gets_one_line_that_names_it(tmp_path, text, message):
    with pytest.raises(SettingsError, match=message) as caught:
        load_settings(written(tmp_path, text))
    assert "\n" not in str(caught.value)


def test_a_misspelt_variable_is_refused(monkeypatch):
    monkeypatch.setenv("STREAMNB_KAFKA_BOOTSTRAP_SERVERS", "broker:9092")
    with pytest.raises(SettingsError, match="STREAMNB_KAFKA_BOOTSTRAP_SERVERS"):
        load_settings()


def test_the_variables_that_kubernetes_sets_for_a_service_are_let_be(monkeypatch):
    for name in (
        "SERVICE_HOST",
        "CONSOLE_SERVICE_PORT_HTTP",
        "PORT",
        "CONSOLE_PORT",
        "WORKER_PORT_9464_TCP_ADDR",
    ):
        monkeypatch.setenv(f"STREAMNB_{name}", "tcp://x")
    assert load_settings().name == "streamnb"


def test_a_task_overrides_only_what_it_names():
    settings = Settings(model={"alpha": 2, "min_df": 3}, tasks={"topic": {"model": {"alpha": 1}}, "mood": {}})
    assert [
        (settings.task(name).model.alpha, settings.task(name).model.min_df) for name in settings.tasks
    ] == [
        (1, 3),
        (2, 3),
    ]


def test_a_later_precision_displaces_an_earlier_threshold(tmp_path, monkeypatch):
    fixed, target = {"decisions": {"threshold": 0.5}}, {"decisions": {"precision": 0.99}}
    tasks = Settings(**fixed, tasks={"strict": target, "plain": {}})
    assert [tasks.task(name).decisions.threshold for name in tasks.tasks] == [None, 0.5]
    path = written(tmp_path, "[decisions]\nprecision = 0.99")
    assert load_settings(path, base=Settings(**fixed).saved()).decisions.threshold is None
    monkeypatch.setenv("STREAMNB_DECISIONS__THRESHOLD", "0.5")
    assert (load_settings(path).decisions.threshold, Settings(**target).decisions.threshold) == (0.5, None)


@pytest.mark.parametrize(("earlier", "later"), [("threshold", "precision"), ("precision", "threshold")])
def test_a_class_takes_its_later_rule_and_keeps_its_recall(earlier, later):
    def layer(**targets):
        return {"tasks": {"topic": {"decisions": {"classes": {"a": targets}}}}}

    settings = load_settings(base=layer(**{earlier: 0.5}, recall=0.9), overrides=layer(**{later: 0.8}))
    targets = settings.task("topic").decisions.classes["a"]
    assert targets.model_dump(exclude_none=True) == {later: 0.8, "recall": 0.9}


def test_classes_may_be_numbers_or_booleans_and_in_a_list_hold_commas():
    assert Settings(classes=[0, 1, True, "a,b"]).classes == ("0", "1", "true", "a,b")


def test_only_settings_that_shape_the_state_change_its_key():
    settings = Settings()
    same = [
        {"model": {"alpha": 1, "kind": "complement"}},
        {"decisions": {"precision": 0.99}},
        {"name": "other"},
    ]
    other = [{"text": {"tokenizer": "words"}}, {"model": {"half_life": "1d"}}, {"fields": {"text": "title"}}]
    assert {settings.changed(change).state_key() for change in same} == {settings.state_key()}
    assert len({settings.changed(change).state_key() for change in [{}, *other]}) == 4


def sections(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in getattr(annotation, "__args__", ()):
        yield from sections(argument)


def keys(section):
    for key, field in section.model_fields.items():
        yield key
        for inner in sections(field.annotation):
            yield from keys(inner)


def test_the_example_file_shows_every_setting_and_changes_none():
    text = EXAMPLE.read_text(encoding="utf-8")
    uncommented = re.sub(r"(?m)^# (?=\[|[\w.\"]+ = )", "", text)
    tomllib.loads(uncommented)
    shown = set(re.findall(r"\w+", re.sub(r"#.*", "", uncommented)))
    assert set(keys(Settings)) <= shown
    assert load_settings(EXAMPLE).model_dump() == Settings().model_dump()
