"""The review loop: after a first few, labels come only from what the pipeline itself sends to people."""

import random

import msgspec

from benchmarks.corpora import Split
from benchmarks.decisions.harness import Data, Outcome, figure, messages, sampling_error, take, trained
from benchmarks.table import markdown
from streamnb.messages import Records
from streamnb.settings import PLAIN_TASK

_TARGET = 0.85
_FIRST_LABELS = 2000
_BATCH = 2000


def _loop(stream: Split, answered: float) -> list[object]:
    pipeline, chance, results = (
        trained(take(stream, range(_FIRST_LABELS)), precision=_TARGET),
        random.Random(0),
        [],
    )
    for start in range(_FIRST_LABELS, len(stream), _BATCH):
        batch = take(stream, range(start, min(len(stream), start + _BATCH)))
        scored = pipeline.score(messages(batch, labelled=False))
        results.append(scored.results[PLAIN_TASK])
        returned = [
            msgspec.json.encode(record | {"label": label})
            for record, label in zip(map(msgspec.json.decode, scored.values), batch.labels, strict=True)
            if "input" in record and chance.random() < answered
        ]
        pipeline.learn(Records.of(returned))
        pipeline.refit(force=True)
    outcome, model = Outcome.of(results, stream.labels[_FIRST_LABELS:]), pipeline.classifiers[PLAIN_TASK]
    classes, audits = outcome.by_class().values(), model.policy.status()["audits"]
    short = sum(precision < _TARGET - sampling_error(_TARGET, count) for precision, count in classes)
    return [
        f"{answered:.0%}",
        f"{sum(model.label_counts.values()):,}",
        figure(outcome.precision),
        f"{outcome.coverage:.2f}",
        f"{short} of {len(classes)}",
        "{precision:.3f} ({low:.3f} to {high:.3f}, {count:,} audits)".format_map(audits),
    ]


def review_loop(data: Data) -> str:
    """weibo_hot in time order at a target of 0.85, from 2,000 labels, refitted every 2,000 messages."""
    train, test = data.splits("weibo_hot")
    stream = Split(*(a + b for a, b in zip(vars(train).values(), vars(test).values(), strict=True)))
    header = ["Answered", "Labels at the end", "Precision", "Coverage", "Classes short", "Measured by audits"]
    return markdown(header, [_loop(stream, answered) for answered in (1, 0.05)])
