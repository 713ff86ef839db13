"""Fill the kernel cache by putting the bundled headlines through every path that has a kernel."""

import json
import logging

from streamnb import Settings, archive
from streamnb.messages import Records
from streamnb.pipeline import Pipeline
from streamnb.sample import headlines
from streamnb.worker.ordering import by_partition

VARIANTS = (
    {},
    {"model": {"kind": "bernoulli", "correction": False}},
    {"model": {"kind": "complement", "half_life": "30d", "select": "chi2", "self_training": {}}},
    {
        "text": {
            "tokenizer": "both",
            "dictionary": ["央行"],
            "remove_stop_words": True,
            "join_negations": True,
        }
    },
    {
        "fields": {"categorical": ["sentiment"], "numeric": ["length"]},
        "watchlist": {"rates": {"any": "利率"}},
    },
    {"tasks": {"label": {}, "sentiment": {"decisions": {"classes": {"负面": {"recall": 0.9}}}}}},
    {"limits": {"memory_bytes": 50_000, "ledger": 500}},
)


def records(messages: list[dict[str, object]]) -> Records:
    return Records.of([json.dumps(message).encode() for message in messages])


def exercise(settings: Settings, extra_classes: int = 0) -> None:
    lines = [line | {"length": len(line["text"]), "time": "2027-01-04"} for line in headlines()]
    for number, line in enumerate(lines[:extra_classes]):
        line["label"] = str(number)
    reposts = [line | {"id": f"repost of {line['id']}"} for line in lines[:50]]
    pipeline = Pipeline(settings)
    pipeline.learn(records(lines[:800] + reposts))
    pipeline = Pipeline(settings, archive.loads(pipeline.snapshot_bytes()))
    pipeline.refit(force=True)
    pipeline.score(records(lines[:1]), explain=True)
    pipeline.learn(records([*lines[800:], lines[0] | {"retract": True}]))
    scored = pipeline.score(records(lines * 3))
    scored.predictions.at(by_partition(scored.packed_keys, 8)).apart()
    scored.predictions.lines()
    # Traffic of one class moves the thresholds.
    pipeline.score(records([line for line in lines if line["label"] == "财经"] * 30))
    pipeline.refit(force=True)
    pipeline.status()
    for classifier in pipeline.classifiers.values():
        classifier.predict(["央行降准"])


if __name__ == "__main__":
    # The shift in the traffic would be logged as drift.
    logging.disable(logging.WARNING)
    for variant in VARIANTS:
        exercise(Settings(**variant))
    # From 16 classes on, rows are stored another way.
    exercise(Settings(), extra_classes=16)
