"""The worker's lifecycle."""

from enum import StrEnum


class State(StrEnum):
    """In order. Only `SERVING` and `RECONNECTING` alternate; any state may be followed by `STOPPING`."""

    STARTING = "starting"
    REPLAYING = "replaying"
    WAITING_FOR_LABELS = "waiting_for_labels"
    SERVING = "serving"
    RECONNECTING = "reconnecting"
    STOPPING = "stopping"
