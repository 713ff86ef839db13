"""Whether the stream has moved, and which terms came with the move."""

from streamnb.decisions.drift.monitor import Drift

__all__ = ["Drift"]
