"""The config that `tune` prints: the user's own, with the best settings and the file's columns on top."""

import re
import tomllib
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel, SecretStr

from streamnb.errors import SettingsError
from streamnb.evaluation.tuning import Tuned
from streamnb.files.columns import label_columns
from streamnb.files.options import ReadOptions
from streamnb.settings import PLAIN_TASK, Settings
from streamnb.settings.root import merged

_BARE_ADDRESS = re.compile(r"((rediss?|unix)://[^@?]*)?")


def tuned_config(tuned: Tuned, settings: Settings, config: Path | None, reading: ReadOptions) -> str:
    # The file is copied, not the settings made of it: so a dictionary stays a path, and "30d" stays "30d".
    written = tomllib.loads(config.read_text(encoding="utf-8-sig")) if config else {}
    secrets = _remove_secrets(written, settings)
    columns = _columns(settings, reading)
    fields = settings.fields.model_dump(mode="json", exclude_unset=True)
    notes = [f"Cross-validated macro F1: {tuned.after:.4f}; before tuning, {tuned.before:.4f}."]
    if columns and _may_be_fields(columns, settings):
        fields |= columns
        notes.append("[fields] names the columns of files and the keys of Kafka messages alike.")
    elif columns or reading.label_columns:
        notes.append("These column names cannot be settings: go on giving them as options.")
    values = merged(written, {"fields": fields} if fields else {}, tuned.changes)
    if secrets:
        notes.append(
            f"Secrets are not copied. Add these, or set them in the environment: {', '.join(secrets)}."
        )
    return "".join(f"# {note}\n" for note in notes) + "\n" + tomli_w.dumps(values)


def _columns(settings: Settings, reading: ReadOptions) -> dict[str, Any]:
    columns = {
        "text": list(reading.text_columns),
        "label": label_columns(settings, reading).get(PLAIN_TASK),
        "id": reading.id_column,
        "time": reading.time_column,
    }
    return {key: name for key, name in columns.items() if name}


def _may_be_fields(columns: dict[str, Any], settings: Settings) -> bool:
    try:
        settings.changed({"fields": columns})
    except SettingsError:
        return False
    return True


def _remove_secrets(written: dict[str, Any], settings: BaseModel, prefix: str = "") -> list[str]:
    """Returns the keys that were removed. A Redis address with no password in it is no secret."""
    removed = []
    for key, value in list(written.items()):
        setting = getattr(settings, key, None)
        if isinstance(setting, BaseModel):
            removed += _remove_secrets(value, setting, f"{prefix}{key}.")
        elif isinstance(setting, SecretStr) and not _BARE_ADDRESS.fullmatch(str(value)):
            del written[key]
            removed.append(prefix + key)
    return removed
