import json

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from streamnb.errors import SettingsError
from streamnb.messages.reading import MessageReader
from streamnb.messages.table import depth, mended
from tests.messages.wire import causes, records, settings

GOOD = {"id": "n1", "text": "央行宣布降准"}


def read(*messages, **values):
    return MessageReader(settings(**values)).read(records(*messages))


def nested(levels):
    return b'{"text":"a","x":' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"


BAD = {
    "tombstone": (None, "empty_record"),
    "white space": (b" \r\n", "empty_record"),
    "gbk": ('{"text":"央行"}'.encode("gbk"), "not_utf8"),
    "utf-16": ('{"text":"a"}'.encode("utf-16"), "not_utf8"),
    "bad byte in an unknown field": (b'{"text":"a","x":"\xff"}', "not_utf8"),
    "plain text": ("央行".encode(), "not_json"),
    "cut short": (b'{"text":"a', "not_json"),
    "two objects": (b'{"text":"a"}\n{"text":"b"}', "not_json"),
    "nan": (b'{"text":"a","x":NaN}', "not_json"),
    "array": (b'[{"text":"a"}]', "not_object"),
    "null": (b"null", "not_object"),
    "no text": ({"id": 1}, "missing_field"),
    "null text": ({"text": None}, "missing_field"),
    "number as text": ({"text": 1}, "wrong_type"),
    "array as text": ({"text": ["a"]}, "wrong_type"),
    "boolean id": ({"text": "a", "id": True}, "wrong_type"),
    "object as id": ({"text": "a", "id": {}}, "wrong_type"),
    "array as time": ({"text": "a", "time": []}, "wrong_type"),
    "infinite id": (b'{"text":"a","id":1e999}', "bad_value"),
    "endless id": (b'{"text":"a","id":' + b"9" * 5000 + b"}", "bad_value"),
    "one level too deep": (nested(65), "too_deep"),
    "a million levels": (b"[" * 1_000_000, "too_deep"),
    "long text": ({"text": "a" * 1_000_001}, "text_too_long"),
    "large record": ({"text": "a", "x": "a" * (8 << 20)}, "record_too_large"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_record_has_one_fault_and_its_neighbours_are_read(case):
    value, cause = BAD[case]
    messages = read(GOOD, value, GOOD | {"id": "n2"})
    assert causes(messages.faults) == [(1, cause)]
    assert (list(messages.rows), messages.ids) == ([0, 2], ["n1", "n2"])


def test_an_object_split_over_two_records_is_two_faults():
    assert causes(read(b'{"text":"a","x":[1', b"2]}", GOOD).faults) == [(0, "not_json"), (1, "not_json")]


def test_what_is_just_within_each_limit_is_read():
    messages = read(
        nested(64), {"text": "a" * 1_000_000}, {"text": '[{"\\' * 500}, {"text": "a", "x": [[]] * 99}
    )
    assert len(messages) == 4


def test_unknown_fields_and_odd_times_are_ignored():
    assert len(read(b'{"text":"a","x":1e999,"label":[],"weight":"a"}', GOOD | {"time": "3小时前"})) == 2


def test_numbers_and_strings_are_one_id_and_long_ones_are_exact():
    ids = [1, "1", 1.0, 1.5, 2**70 + 1, "007", "", None]
    messages = read(*({"id": id_, "text": "a"} for id_ in ids))
    assert messages.ids == ["1", "1", "1", "1.5", str(2**70 + 1), "007", None, None]
    assert messages.given_ids == ids


def test_a_bom_and_half_an_emoji_are_mended():
    cut = [
        b'{"text":"a\\ud83d"}',
        b'{"text":"\\uDE00b\\ud83d\\ude00","x":"\\ud83d\\n"}',
        b'\xef\xbb\xbf{"text":"c"}',
    ]
    messages = read(*cut)
    assert messages.texts == ["a\ufffd", "\ufffdb😀", "c"]
    assert [json.loads(value.decode())["text"] for value in messages.values] == messages.texts


@given(st.text(st.sampled_from('\\ud83d"\ud83d\ude00a')))
@examples(derandomize=True, max_examples=300, deadline=None)
def test_mending_changes_nothing_but_lone_surrogates(text):
    expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert json.loads(mended(json.dumps(text).encode())) == expected


def levels(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if inner is None else 1 + max(map(levels, inner), default=0)


_STRINGS = st.text(st.sampled_from('[]{}"\\a'), max_size=6)


@given(
    st.recursive(_STRINGS, lambda inner: st.lists(inner) | st.dictionaries(_STRINGS, inner), max_leaves=12)
)
@examples(derandomize=True, max_examples=150, deadline=None)
def test_depth_counts_structure_and_not_strings(value):
    assert depth(json.dumps(value).encode()) == levels(value)


def test_several_text_fields_are_joined_and_any_one_is_enough():
    given = [{"title": "甲", "body": {"text": "乙"}}, {"title": None, "body.text": "丙"}, {"body": 3}]
    messages = read(*given, fields={"text": ["title", "body.text"]})
    assert messages.texts == ["甲\n乙", "丙"]
    assert messages.faults[0].detail == "title or body.text: missing"


def test_categorical_and_numeric_fields_may_be_missing_but_not_wrong():
    fields = {"categorical": ["user.站点"], "numeric": ["reposts"]}
    rows = [({"站点": "微博"}, 3), ({"站点": 7}, None), ({"站点": True}, ""), (None, 0.5)]
    rows += [({"站点": []}, 1), (None, "many"), (None, True), (None, 1e300), (None, 10**400)]
    messages = read(*({"text": "a", "user": user, "reposts": count} for user, count in rows), fields=fields)
    assert messages.fields == {"user.站点": ["微博", "7", "true", None], "reposts": [3, None, None, 0.5]}
    assert [fault.cause for fault in messages.faults] == ["wrong_type"] * 3 + ["bad_value"] * 2


@pytest.mark.parametrize(
    "values",
    [
        {"fields": {"keep": ["decision"]}},
        {"fields": {"keep": ["id"], "id": "mid"}},
        {"fields": {"text": "input.title"}},
        {"fields": {"text": 'a"b'}},
        {"fields": {"categorical": ["label"]}},
        {"fields": {"numeric": ["weight"]}},
        {"fields": {"log_scale": ["reposts"]}},
        {"watchlist": {"empty": {"none": ["a"]}}},
        {"watchlist": {"torn": {"all": ["a"], "none": ["a"]}}},
    ],
)
def test_senseless_settings_are_refused(values):
    with pytest.raises(SettingsError, match=f"setting {next(iter(values))}"):
        settings(**values)
