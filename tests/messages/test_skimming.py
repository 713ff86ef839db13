import json
import random

import msgspec
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from streamnb.messages import Records
from streamnb.messages.reading import MessageReader
from streamnb.messages.skimming import Skimmer
from tests.messages.test_reading import BAD, nested
from tests.messages.wire import settings

GOOD = '{"id":"n1","text":"央行宣布降准"}'.encode()
RICH = (
    ' {"time": 1798997400.5, "x": {"a": [1, -2.5e+3, true, null, {}, [], {"b": false}], "c": "é"},\r\n'
    '"\\u0074ext" : "央行\\u964d\\ud83d\\ude00😀\\n\\"\\/", "id": -120, "y": []}\n'
).encode()
SKIMMER, READER = Skimmer(settings()), MessageReader(settings())

TEXTS = st.text(st.characters(codec="utf-8"), max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)
NAMES = st.none() | TEXTS | st.integers(-(10**16), 10**16)
MESSAGES = st.fixed_dictionaries({"text": TEXTS}, optional={"id": NAMES, "time": NAMES, "来源": VALUES})


def skimmed_as_read(values, skimmer=SKIMMER, reader=READER):
    """Whether the batch was skimmed. If it was, the result must be the reader's."""
    if (skimmed := skimmer.skim(values)) is None:
        return False
    read = reader.read(Records.of(values))
    assert (read.faults, read.values) == ([], values)
    assert list(skimmed.texts) == read.texts
    assert [own or None for own in skimmed.ids] == read.ids
    assert skimmed.spelt_ids == msgspec.json.Encoder().encode_lines(read.given_ids)
    return True


@examples(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(MESSAGES, min_size=1, max_size=4), st.booleans(), st.sampled_from([None, 1, "\t"]))
def test_ordinary_records_are_skimmed_however_they_are_spelt(messages, escaped, indent):
    assert skimmed_as_read([json.dumps(m, ensure_ascii=escaped, indent=indent).encode() for m in messages])


def test_a_damaged_record_is_left_to_the_reader_or_read_as_the_reader_would():
    assert skimmed_as_read([GOOD, RICH, GOOD])
    chance, outcomes = random.Random(0), []
    strays = b'{}[]",:\\ \0\n\x0b0189.-+eEudDn\x7f\x80\xa0\xbf\xc0\xc2\xe0\xed\xf0\xf4\xf8'
    for _ in range(20_000):
        value = bytearray(RICH)
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(value))
            value[at : at + chance.choice([0, 1, 1, 2])] = chance.choices(strays, k=chance.randint(0, 1))
        outcomes.append(skimmed_as_read([GOOD, bytes(value)]))
    assert 0.1 < sum(outcomes) / len(outcomes) < 0.9


def test_no_beginning_of_a_record_is_skimmed():
    whole = RICH.rstrip()
    assert not any(SKIMMER.skim([whole[:end]]) for end in range(len(whole)))


@pytest.mark.parametrize(
    "value",
    [
        *(value for value, _ in BAD.values() if not isinstance(value, dict)),
        *(json.dumps(value).encode() for value, _ in BAD.values() if isinstance(value, dict)),
        GOOD + b"\0" + GOOD,
        b"\xef\xbb\xbf" + GOOD,
        b'{"text":"a","text":"b"}',
        *(b'{"text":"%s"}' % text for text in (b"\\ud83d", b"\\ude00\\ud83d", b"\xed\xa0\x80", b"\xc1\x81")),
        *(b'{"text":"%s"}' % text for text in (b"\xe0\x9f\xbf", b"\xf0\x8f\xbf\xbf", b"\xf4\x90\x80\x80")),
        *(b'{"text":"a","id":%s}' % number for number in (b"-0", b"1.0", b"1e2", b"01", b"9" * 20)),
        b'{"text":"a","time":1e999}',
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_or_unusual_record_gives_up_its_batch(value):
    assert SKIMMER.skim([GOOD, value]) is None
    assert SKIMMER.skim([value, GOOD]) is None


def test_the_limits_are_the_readers():
    limits = settings(limits={"record_bytes": 1024, "text_length": 5, "json_depth": 4})
    both = Skimmer(limits), MessageReader(limits)
    for beyond in (0, 1):
        text = json.dumps({"text": "央" * (5 + beyond)}).encode()
        for value in (text, nested(4 + beyond), b'{"text":"a"}'.ljust(1024 + beyond)):
            assert skimmed_as_read([value], *both) == (not beyond)


def test_fields_may_have_other_names():
    named = settings(fields={"text": "标题", "id": "url"})
    value = json.dumps({"text": 1, "id": [], "标题": "央行", "url": "u"}).encode()
    assert skimmed_as_read([value], Skimmer(named), MessageReader(named))


@pytest.mark.parametrize(
    "fields",
    [{"text": ["text", "body"]}, {"id": "a.b"}, {"id": "text"}, {"keep": ["url"]}, {"numeric": ["likes"]}],
)
def test_settings_that_need_more_of_a_record_are_left_to_the_reader(fields):
    assert Skimmer(settings(fields=fields)).skim([GOOD]) is None


def test_skimmed_texts_can_be_indexed_and_sliced():
    texts = SKIMMER.skim([json.dumps({"text": text}).encode() for text in ("甲", "", "乙😀", "d")]).texts
    assert (len(texts), texts[2], texts[-1]) == (4, "乙😀", "d")
    assert (list(texts[1:3]), list(texts[3:9]), list(texts[4:])) == (["", "乙😀"], ["d"], [])
