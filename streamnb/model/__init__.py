"""The state that labels build, and the tables that a refit derives from it."""

from streamnb.model.labels import Labels
from streamnb.model.state import State

__all__ = ["Labels", "State"]
