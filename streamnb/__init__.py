"""Streaming naive Bayes for Chinese news and public opinion, with calibrated decisions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamnb.classifier import Classifier
    from streamnb.errors import InputError, SettingsError, SnapshotError, StreamnbError
    from streamnb.settings import Settings

__all__ = ["Classifier", "InputError", "Settings", "SettingsError", "SnapshotError", "StreamnbError"]

_HOMES = {"Classifier": "classifier", "Settings": "settings"}


def __getattr__(name: str) -> Any:
    # Importing numba takes half a second, which `streamnb --help` should not pay.
    if name not in __all__:
        raise AttributeError(f"module 'streamnb' has no attribute {name!r}")
    return getattr(import_module(f"streamnb.{_HOMES.get(name, 'errors')}"), name)
