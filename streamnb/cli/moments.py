"""The times that `--since` and `--until` take."""

import time
from contextlib import suppress

from streamnb.errors import SettingsError


def moment(option: str, text: str, now: float | None = None) -> float:
    """Epoch seconds, from a duration before now such as "7d", or from a time as a message may spell it."""
    from streamnb.settings.base import seconds
    from streamnb.times import epoch

    with suppress(ValueError):
        return epoch(text)
    # A bare "7" is more likely a slip for "7d" than seven seconds.
    if text.strip()[-1:].isalpha():
        with suppress(ValueError):
            return max(0.0, (now or time.time()) - seconds(text))
    raise SettingsError(
        f'{option}: expected a duration such as "90m" or "7d", '
        f'or a time such as "2027-01-04T09:30:00+08:00", got {text!r}'
    )


def span(since: str, until: str | None) -> tuple[float, float]:
    """From `--since` to `--until`, or else to now."""
    now = time.time()
    start, end = moment("--since", since, now), moment("--until", until, now) if until else now
    if start >= end:
        raise SettingsError(f"--since {since} must be before {f'--until {until}' if until else 'now'}")
    return start, end
