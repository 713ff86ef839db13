"""All the settings together, and how they are read from a file and the environment."""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import pydantic_settings
from pydantic import Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, InitSettingsSource, SettingsConfigDict

from streamnb.errors import SettingsError
from streamnb.settings.base import Names, Section
from streamnb.settings.console import ConsoleSettings
from streamnb.settings.decisions import DecisionSettings
from streamnb.settings.kafka import HttpSettings, KafkaSettings, Topics
from streamnb.settings.messages import Fields, WatchRule
from streamnb.settings.model import Limits, ModelSettings
from streamnb.settings.snapshots import RedisSettings, SnapshotSettings
from streamnb.settings.text import TextSettings

PLAIN_TASK = ""
"""The name of the only task when `tasks` is not set."""

_MOST_TASKS = 64
"""A snapshot with more could not be read back."""
_SAVED = {"fields", "text", "model", "decisions", "classes", "tasks", "watchlist", "limits"}
# What Kubernetes tells every pod of a service whose name begins with streamnb.
_KUBERNETES = re.compile(r"(\w+_)?(service_host|service_port\w*|port|port_\d+_\w+)")


class Task(Section):
    """One question asked of every message."""

    classes: Names = ()
    model: ModelSettings = ModelSettings()
    decisions: DecisionSettings = DecisionSettings()


class Settings(BaseSettings):
    """Defaults, overridden by the environment, overridden by keyword arguments."""

    model_config = SettingsConfigDict(
        env_prefix="STREAMNB_",
        env_nested_delimiter="__",
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    name: str = Field("streamnb", pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$")
    kafka: KafkaSettings = KafkaSettings()
    topics: Topics = Topics()
    redis: RedisSettings = RedisSettings()
    snapshots: SnapshotSettings = SnapshotSettings()
    http: HttpSettings = HttpSettings()
    console: ConsoleSettings = ConsoleSettings()
    fields: Fields = Fields()
    text: TextSettings = TextSettings()
    model: ModelSettings = ModelSettings()
    decisions: DecisionSettings = DecisionSettings()
    classes: Names = ()
    tasks: dict[str, Task] = Field(default_factory=dict, max_length=_MOST_TASKS)
    watchlist: dict[str, WatchRule] = Field(default_factory=dict)
    limits: Limits = Limits()

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        return (InitSettingsSource(cls, merged(sources["env_settings"](), sources["init_settings"]())),)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if PLAIN_TASK in self.tasks:
            raise ValueError("a task needs a name")
        for task in map(self.task, self.task_names):
            prior = task.model.prior if isinstance(task.model.prior, dict) else {}
            named = {*prior, *task.model.class_weights, *task.decisions.classes}
            if task.classes and (strangers := named - set(task.classes)):
                raise ValueError(f"a setting names the class {min(strangers)!r}, which is not in classes")
            if task.model.kind == "bernoulli" and (
                self.text.term_frequency == "counts" or self.text.contrast_weight != 1
            ):
                raise ValueError(
                    'model.kind = "bernoulli" sees only presence: it goes with neither '
                    'text.term_frequency = "counts" nor text.contrast_weight'
                )
        return self

    @property
    def topic_names(self) -> Topics:
        return self.topics.named(self.name)

    @property
    def task_names(self) -> tuple[str, ...]:
        return tuple(self.tasks) or (PLAIN_TASK,)

    def task(self, name: str) -> Task:
        """The task's own settings, laid over the shared ones."""
        if name not in self.task_names:
            raise SettingsError(f"expected one of the tasks {list(self.tasks)}, got {name!r}")
        shared = self.model_dump(include=set(Task.model_fields))
        own = self.tasks[name].model_dump(exclude_unset=True) if self.tasks else {}
        return Task.model_validate(merged(shared, own))

    def saved(self) -> dict[str, Any]:
        """What a snapshot keeps: all that decides a prediction, and no address or secret."""
        tasks = {name: task.model_dump(mode="json", exclude_unset=True) for name, task in self.tasks.items()}
        return self.model_dump(mode="json", include=_SAVED) | {"tasks": tasks}

    def shape(self) -> dict[str, Any]:
        """The settings that the state depends on. A snapshot serves only settings of its own shape."""
        shape = {f"text.{key}": value for key, value in self.text.model_dump(mode="json").items()}
        for key in ("categorical", "numeric", "log_scale"):
            shape[f"fields.{key}"] = list(getattr(self.fields, key))
        shape["tasks"] = sorted(self.tasks)
        for name in sorted(self.task_names):
            model, prefix = self.task(name).model, f"tasks.{name}." if name else ""
            shape[f"{prefix}model.half_life"] = model.half_life
            shape[f"{prefix}model.kind = bernoulli"] = model.kind == "bernoulli"
        return shape

    def state_key(self) -> str:
        """Differs between any two settings that would make different states of the same labelled topic."""
        reading = self.fields.model_dump(include={"text", "label", "id", "time"})
        classes = {name: sorted(self.task(name).classes) for name in self.task_names}
        described = json.dumps([self.shape(), reading, classes, self.limits.model_dump()], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:16]

    def changed(self, changes: Mapping[str, Any]) -> Settings:
        """A copy with some settings replaced, such as `{"model": {"alpha": 1}}`."""
        return validated(merged(self.model_dump(exclude_unset=True), changes))


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables laid over each other, the last on top."""
    result: dict[str, Any] = {}
    for layer in layers:
        result = _laid_over(result, layer, ())
    return result


def _laid_over(under: Mapping[str, Any], over: Mapping[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
    displaced = _displaced(over, path)
    result = {key: value for key, value in under.items() if key != displaced}
    for key, value in over.items():
        nested = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = _laid_over(result[key], value, (*path, key)) if nested else value
    return result


def _displaced(table: Mapping[str, Any], path: tuple[str, ...]) -> str | None:
    """A precision and a fixed threshold are one choice, so the layer that makes it later decides."""
    match path[2:] if path[:1] == ("tasks",) else path:
        case ("decisions",) | ("decisions", "classes", _) if table.get("precision") is not None:
            return "threshold"
        case ("decisions", "classes", _) if table.get("threshold") is not None:
            return "precision"
    return None


class _Given(Settings):
    """Settings that take nothing from the environment."""

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        return (sources["init_settings"],)


def validated(values: Mapping[str, Any]) -> Settings:
    """Settings from exactly these values. A fault is one line that names the key and no secret."""
    if unknown := set(values) - set(Settings.model_fields):
        raise SettingsError(f"setting {min(unknown)}: no such setting")
    try:
        given = _Given(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part) for part in fault["loc"])
        cause = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        cause = cause.removeprefix("Value error, ")
        raise SettingsError(f"setting {key}: {cause}" if key else f"settings: {cause}") from None
    return Settings.model_construct(given.model_fields_set, **dict(given))


def _refuse_stray_variables() -> None:
    """Refuse what is plainly meant for a setting: a key with no such section, or joined by one underscore."""
    for variable in os.environ:
        prefix, _, key = variable.lower().partition("_")
        if (
            prefix != "streamnb"
            or key.partition("__")[0] in Settings.model_fields
            or _KUBERNETES.fullmatch(key)
        ):
            continue
        if "__" in key or key.partition("_")[0] in Settings.model_fields:
            raise SettingsError(f"{variable} is not a setting; two underscores join a section and its key")


def load_settings(
    config: Path | None = None,
    *,
    base: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Settings:
    """Defaults, then `base` (a model file's settings), the TOML file, the environment and `overrides`."""
    _refuse_stray_variables()
    try:
        written = tomllib.loads(config.read_text(encoding="utf-8-sig")) if config else {}
        environment = EnvSettingsSource(Settings)()
    except OSError as error:
        raise SettingsError(f"cannot read {config}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"{config} is not UTF-8 TOML: {error}") from None
    except pydantic_settings.SettingsError as error:
        raise SettingsError(f"environment: {error}") from None
    return validated(merged(base or {}, written, environment, overrides or {}))
