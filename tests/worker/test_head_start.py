import json
from functools import partial
from types import SimpleNamespace

import pytest

from streamnb import Settings
from streamnb.kafka.group import Batch
from streamnb.messages import Records
from streamnb.worker.head_start import HeadStart
from streamnb.worker.outcome import Outcome
from tests.worker.deployment import LABELS, learned, messages

SETTINGS = Settings()
TOPIC = SETTINGS.topic_names.unlabelled[0]


def runs(first):
    return [Records.of(messages(2, start), TOPIC, start) for start in range(first, first + 6, 2)]


def begun(steps, score=True):
    batch = Batch(runs(0), None)
    begin = partial(Outcome, learned(SETTINGS, LABELS), SETTINGS.topic_names, 10_000, 1)
    ahead = HeadStart(SimpleNamespace(read_ahead=lambda _: batch.runs), begin)
    list(zip(range(steps), ahead.steps(6, score=score), strict=False))
    return ahead, batch


def published(outcome):
    return [int(json.loads(value)["id"]) for output in outcome.outputs() for value in output.values]


@pytest.mark.parametrize(
    ("steps", "score", "scored"), [(0, True, 0), (1, True, 0), (3, True, 4), (9, True, 6), (9, False, 0)]
)
def test_a_batch_goes_on_from_where_its_head_start_ended(steps, score, scored):
    ahead, batch = begun(steps, score)
    assert (ahead.seconds > 0) == (steps > 0)
    outcome = ahead.outcome(batch)
    assert (outcome.messages[TOPIC], ahead.seconds) == (scored, 0)
    assert published(outcome) == list(range(6))
    assert outcome.messages[TOPIC] == 6


def test_what_was_scored_ahead_is_dropped_when_another_batch_comes():
    ahead, _ = begun(9)
    outcome = ahead.outcome(Batch(runs(100), None))
    assert published(outcome) == list(range(100, 106))
    assert outcome.messages[TOPIC] == 6


def test_a_dropped_head_start_leaves_neither_outputs_nor_time():
    ahead, batch = begun(9)
    ahead.drop()
    assert ahead.seconds == 0
    assert ahead.outcome(batch).messages[TOPIC] == 0
