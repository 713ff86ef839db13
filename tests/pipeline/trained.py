"""Pipelines that have learned the bundled sample."""

import json

from streamnb.pipeline import Pipeline
from streamnb.sample import headlines
from tests.messages.wire import records, settings

LABELLED, HELD_BACK = headlines()[:700], headlines()[700:]
MESSAGES = [{"id": line["id"], "text": line["text"]} for line in HELD_BACK]
TASKS = {"label": {}, "sentiment": {"decisions": {"precision": 0.8}}}
"""Named like the sample's columns."""


def trained(labelled=LABELLED, **values):
    pipeline = Pipeline(settings(**values))
    assert not pipeline.learn(records(*labelled)).malformed
    pipeline.refit(force=True)
    return pipeline


def predictions(pipeline, *messages, **options):
    return [json.loads(value.decode()) for value in pipeline.score(records(*messages), **options).values]
