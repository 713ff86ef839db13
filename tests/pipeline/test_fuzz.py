"""Generated bad records among good ones."""

import gc
import json
import random
import sys

import pytest

from streamnb.messages.outputs import read_dead_letter
from tests.messages.wire import encoded, records
from tests.pipeline.trained import LABELLED, MESSAGES, TASKS, trained

ODD = [
    *(b"null", b"true", b"0", b"-1", b"-0.0", b"0.5", b"1e999", b"1e-999", b"1e300", b"9" * 400, b"NaN"),
    *(
        b'""',
        b'" "',
        b'"\\u0000"',
        b'"\\ud83d"',
        b'"accept"',
        b'"review"',
        b'"2027-01-04"',
        b'"self-training"',
    ),
    *(
        b"[]",
        b'["label"]',
        b"[[1]]",
        b"{}",
        b'{"label":[]}',
        b'{"label":"a","x":1}',
        b'{"text":"a","n":1e999}',
    ),
    *(b'{"text":"a","id":[]}', b'{"text":"a","time":1e300}', b'{"label":{"decision":"accept","audit":[]}}'),
    *(
        b"[" * 70 + b"]" * 70,
        b'"' + "长".encode() * 900 + b'"',
        b"1799026200",
        b'"9999-12-31T23:59:59-23:59"',
    ),
]
KEYS = [
    "id",
    "text",
    "time",
    "label",
    "labels",
    "retract",
    "weight",
    "source",
    "input",
    "tasks",
    "decision",
    "prediction",
    "confidence",
    "audit",
]
KEYS += ["sentiment", "user", "user.site", "n", "url"]


def surely_bad(rng):
    value = encoded(rng.choice(MESSAGES))
    at = rng.randrange(len(value))
    return rng.choice(
        [
            value[:at],
            value[:at] + b"\xff" + value[at:],
            value[:at] + b"\x00" + value[at:],
            value + value,
            b"[" + value + b"]",
            b"\x80" + rng.randbytes(at),
            value.replace(b'"text"', b'"txet"'),
            value[:-1] + b',"text":' + rng.choice([b"1", b"[]", b"{}", b"true", b"null"]) + b"}",
            value[:-1] + b',"x":' + b"[" * (64 + at) + b"]" * (64 + at) + b"}",
            None,
        ]
    )


def odd(rng):
    """Maybe good and maybe bad."""
    members = [f'"{key}":'.encode() + rng.choice(ODD) for key in rng.sample(KEYS, rng.randrange(4))]
    value = bytearray(b",".join([encoded(rng.choice(LABELLED) | {"time": 17e8})[:-1], *members]) + b"}")
    if rng.random() < 0.2:
        value[rng.randrange(len(value))] = rng.randrange(256)
    return bytes(value)


def test_100000_bad_records_give_one_dead_letter_each_in_flat_memory():
    pipeline, rng, blocks = trained(), random.Random(1), []
    for _ in range(100):
        bad = [surely_bad(rng) for _ in range(1000)]
        mixed = [value for at in range(0, 1000, 10) for value in (*bad[at : at + 10], MESSAGES[at // 10])]
        scored = pipeline.score(records(*mixed))
        assert [read_dead_letter(value).original for value in scored.dead.values] == bad
        assert [json.loads(value)["id"] for value in scored.values] == [m["id"] for m in MESSAGES[:100]]
        if len(blocks) % 20 == 19:
            gc.collect()
        blocks.append(sys.getallocatedblocks())
    assert blocks[99] - blocks[39] < 5000


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"model": {"half_life": "30d", "self_training": {}}},
        {
            "tasks": TASKS,
            "fields": {
                "categorical": "user.site",
                "numeric": "n",
                "log_scale": "n",
                "keep": ["url", "source"],
            },
            "watchlist": {"a": {"any": "长"}},
        },
    ],
    ids=["plain", "half-life", "tasks and fields"],
)
def test_no_content_raises_and_whatever_is_shown_comes_back_as_a_label(values):
    pipeline, rng = trained([line | {"time": 17e8} for line in LABELLED], **values), random.Random(2)
    for _ in range(8):
        given = records(*(odd(rng) for _ in range(1000)))
        scored = pipeline.score(given, max_bytes=2000)
        outputs = [json.loads(value.decode()) for value in (*scored.values, *scored.dead.values)]
        assert sorted(output["origin"] for output in outputs) == sorted(f"news:0:{n}" for n in range(1000))
        assert max(map(len, scored.values + scored.dead.values)) <= 2000
        returned = records(
            *(value[:-1] + b',"label":"a"}' for value in scored.values if b'"input":' in value)
        )
        returned.times = [17e8] * len(returned)
        assert pipeline.check_labels(returned).faults == []
        learned = pipeline.learn(given)
        assert learned.malformed == pipeline.check_labels(given).faults
        assert 0 < len(learned.malformed) < 1000
        assert learned.labels + learned.retractions + len(learned.refused) >= 1000 - len(learned.malformed)
        pipeline.refit(force=True)
