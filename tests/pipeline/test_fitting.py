import hashlib
import json

import pytest

from streamnb.messages import Records
from streamnb.messages.labels import LabelReader
from streamnb.messages.outputs import read_dead_letter
from tests.messages.wire import encoded, records
from tests.pipeline.trained import MESSAGES, TASKS, trained

LIMIT = 2000
NEWS = MESSAGES[0]


@pytest.fixture(scope="module", params=[{}, TASKS], ids=["plain", "tasks"])
def pipeline(request):
    fields = {"keep": "url", "categorical": "site"}
    return trained(tasks=request.param, fields=fields, watchlist={"all": {"any": NEWS["text"][:2]}})


def scored(pipeline, message, key=b"key", limit=LIMIT):
    values = [encoded(MESSAGES[1]), encoded(message), encoded(MESSAGES[2])]
    outcome = pipeline.score(Records(values, [None, key, None], "news", 0, [4, 5, 6]), limit)
    pairs = [*zip(outcome.keys, outcome.values, strict=True)]
    pairs += zip(outcome.dead.keys, outcome.dead.values, strict=True)
    assert all(len(key or b"") + len(value) <= limit for key, value in pairs)
    assert sorted(json.loads(value)["origin"] for _, value in pairs) == ["news:0:4", "news:0:5", "news:0:6"]
    return outcome


@pytest.mark.parametrize("field", ["html", "url"])
def test_unused_fields_go_first_and_the_label_keeps_its_identity(pipeline, field):
    outcome = scored(pipeline, NEWS | {"site": "微博", "time": 17e8, field: "x" * 5000})
    record = json.loads(outcome.values[1])
    assert (record["truncated"], outcome.truncated) == (True, 1)
    (label,) = LabelReader(pipeline.settings).read(records(record | {"label": "财经"}))
    assert (label.id, label.text, label.fields, label.time) == (
        NEWS["id"],
        NEWS["text"],
        {"site": "微博"},
        17e8,
    )


@pytest.mark.parametrize("filler", ["长", "a", "\x01", "😀"])
def test_a_long_text_is_cut_to_nearly_fill_the_room(pipeline, filler):
    text = NEWS["text"] + filler * 5000
    value = scored(pipeline, NEWS | {"text": text}).values[1]
    assert text.startswith(json.loads(value)["input"]["text"])
    assert json.loads(value)["flags"] == ["all"]
    assert len(value) > 0.9 * LIMIT


@pytest.mark.parametrize(
    "extra", [{"id": "x" * 5000}, {"id": 10**3000}, {"site": "x" * 5000}, {"time": "x" * 5000}]
)
def test_no_field_can_crowd_out_the_answer(pipeline, extra):
    record = json.loads(scored(pipeline, NEWS | extra).values[1])
    assert record["input"]["text"] == NEWS["text"]
    assert "prediction" in record or "tasks" in record


def test_an_oversize_key_gives_way_to_its_hash(pipeline):
    key = b"k" * 5000
    digest = hashlib.sha256(key).hexdigest().encode()
    outcome = scored(pipeline, NEWS, key)
    assert (outcome.keys[1], outcome.truncated) == (digest, 0)
    assert scored(pipeline, b"{", key).dead.keys == [digest]


def test_where_not_even_the_answer_fits_the_origin_does(pipeline):
    assert json.loads(scored(pipeline, NEWS, limit=100).values[1]) == {
        "origin": "news:0:5",
        "truncated": True,
    }


@pytest.mark.parametrize("value", ["长".encode() * 5000, b"\xff" * 1600, b"\x01" * 400])
def test_an_oversize_dead_letter_keeps_the_beginning_of_its_record(pipeline, value):
    letter = read_dead_letter(scored(pipeline, value).dead.values[0])
    assert letter.truncated
    assert value.startswith(letter.original)
    assert len(letter.original) > 250
