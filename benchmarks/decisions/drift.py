"""Drift alarms both ways: how soon after a real change, and how often without one."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterator
from statistics import median

import numpy as np

from benchmarks.corpora import Split
from benchmarks.decisions.harness import Data, messages, take, trained
from benchmarks.table import markdown
from streamnb.decisions import Drift
from streamnb.pipeline import Pipeline
from streamnb.settings import PLAIN_TASK

_SIGNALS = ("confidence", "unseen", "class_mix", "features", "error_rate")
_BATCH = 50
_CALM, _CHANGED = 5000, 3000


def _alarms(pipeline: Pipeline, stream: Split, batch: int) -> Iterator[Counter[str]]:
    """The alarms so far, after each batch. Every message is labelled, and none is learned."""
    logging.getLogger("streamnb.drift").disabled = True
    # A minute passes between batches, as in a stream that is slow enough to be read in full.
    pipeline.drift = drift = Drift(clock=itertools.count(0, 60).__next__)
    for start in range(0, len(stream), batch):
        part = take(stream, range(start, min(len(stream), start + batch)))
        result = pipeline.score(messages(part, labelled=False)).results[PLAIN_TASK]
        drift.observe_labels(PLAIN_TASK, result.labels, part.labels)
        yield Counter({signal["signal"]: signal["alarms"] for signal in drift.status()["signals"]})


def _blended(usual: Split, other: Split, share: float, seed: int) -> Split:
    """Calm traffic, and then `share` of it from `other`."""
    chance = np.random.default_rng(seed)
    rows = chance.permutation(len(usual))[: _CALM + _CHANGED]
    swapped = _CALM + np.flatnonzero(chance.random(_CHANGED) < share)
    rows[swapped] = len(usual) + np.resize(chance.permutation(len(other)), len(swapped))
    return take(Split(usual.texts + other.texts, usual.labels + other.labels, usual.ids + other.ids), rows)


def _delays(pipeline: Pipeline, stream: Split) -> dict[str, int]:
    counts = list(_alarms(pipeline, stream, _BATCH))[_CALM // _BATCH - 1 :]
    later = {signal: [count[signal] > counts[0][signal] for count in counts] for signal in _SIGNALS}
    return {signal: raised.index(True) * _BATCH for signal, raised in later.items() if any(raised)}


def drift_delay(data: Data) -> str:
    """Messages from a change in thucnews traffic to each alarm: the median of 5 runs, if 3 or more rang."""
    train, test = data.splits("thucnews")
    pipeline, hot = trained(train), data.splits("weibo_hot")[0]
    sports = take(test, np.flatnonzero(np.array(test.labels) == "sports"))
    event = take(hot, [row for row, text in enumerate(hot.texts) if "地震" in text])
    changes = {
        "Sports takes over 40%": (sports, 0.4),
        "Sports takes over 15%": (sports, 0.15),
        "Earthquake titles take over 10%": (event, 0.1),
        "Hotel reviews take over 30%": (data.splits("hotel")[0], 0.3),
        "English takes over 30%": (data.splits("sms_en")[0], 0.3),
        "20% of the labels change meaning": (Split(test.texts, ["other"] * len(test), test.ids), 0.2),
    }
    rows = []
    for change, (other, share) in changes.items():
        runs = [_delays(pipeline, _blended(test, other, share, seed)) for seed in range(5)]
        rang = [[run[signal] for run in runs if signal in run] for signal in _SIGNALS]
        rows.append([change, *(f"{median(delays):,.0f}" if len(delays) >= 3 else "–" for delays in rang)])
    return markdown(["Change", *(f"`{signal}`" for signal in _SIGNALS)], rows)


def false_alarms(data: Data) -> str:
    """Alarms on shuffled streams, in which nothing changes. A fifth of each train split is learned."""
    rows = []
    for name in ("thucnews", "tnews", "weibo_hot", "weibo2018", "hotel", "waimai"):
        train, _ = data.splits(name)
        order = np.random.default_rng(0).permutation(len(train))
        labels, stream = take(train, order[: len(train) // 5]), take(train, order[len(train) // 5 :])
        *_, counts = _alarms(trained(labels), stream, 1000)
        rows.append([name, f"{len(stream):,}", *(counts[signal] for signal in _SIGNALS)])
    return markdown(["Set", "Messages", *(f"`{signal}`" for signal in _SIGNALS)], rows)
