import gzip
import json
import os
import sys
import tracemalloc

import pytest

from streamnb.errors import InputError, SettingsError
from streamnb.files import source
from streamnb.files.options import ReadOptions
from streamnb.files.reader import read
from streamnb.settings import Settings

MESSAGES = [{"text": "央行降准", "label": "财经"}, {"text": "国足出线", "label": "体育"}]
CSV = "text,label\n央行降准,财经\n国足出线,体育\n"
JSON_LINES = "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in MESSAGES)
FILES = {
    "a.csv": CSV,
    "A.CSV": CSV,
    "a.tsv": CSV.replace(",", "\t"),
    "semicolons.csv": CSV.replace(",", ";"),
    "bars.csv": CSV.replace(",", "|"),
    "tabs.csv": CSV.replace(",", "\t"),
    "table.txt": CSV.replace(",", "\t"),
    "hinted.csv": "sep=;\n" + CSV.replace(",", ";"),
    "titled.csv": "一月舆情周报\n导出于周一,\n\n" + CSV,
    "header.csv": CSV.replace("text,label", " Text , ＬＡＢＥＬ"),
    "spaced.csv": 'text, label\n央行降准, "财经"\n国足出线,体育 \n',
    "gaps.csv": "text,label,\n\n央行降准,财经,\n,,\n国足出线,体育,,\n\n",
    "joined.csv": CSV.replace("国足", "text,label\n国足"),
    "a.jsonl": JSON_LINES,
    "a.json": JSON_LINES,
    "nameless": JSON_LINES,
    "fasttext.txt": "__label__财经 央行降准\n__label__体育\t国足出线\n",
}
SAVINGS = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "unended": lambda text: text.rstrip("\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-8-sig")),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", FILES)
def test_ordinary_files_give_the_same_messages(saved, contents, name, saving):
    path = saved(name + ".gz" * (saving == "gzip"), SAVINGS[saving](FILES[name]))
    found = contents(path)
    assert (found.messages, found.faults) == (MESSAGES, {})


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "table.txt", "fasttext.txt"])
def test_another_encoding_is_read_when_named_and_else_refused_with_the_option(
    saved, contents, name, encoding
):
    path = saved(name, FILES[name].encode(encoding))
    assert contents(path, encoding=encoding).messages == MESSAGES
    with pytest.raises(InputError, match=rf"{name}.*--encoding {encoding}"):
        contents(path)


@pytest.mark.parametrize("options", [{"encoding": "klingon"}, {"encoding": "hex"}, {"delimiter": "::"}])
def test_a_senseless_option_is_a_wrong_call(options):
    with pytest.raises(SettingsError, match=f"--{next(iter(options))}"):
        ReadOptions(**options)


def test_json_lines_pass_untouched_with_their_line_numbers_even_when_damaged(saved):
    lines = [
        b'{ "text" : "\\u592e", "n": 1.10 }',
        b"",
        b"oops",
        b'{"text": "\xff"}',
        '{"text":"央"}'.encode(),
    ]
    (batch,) = read(saved("a.jsonl", b"\n".join([*lines, b""])), Settings())
    assert batch.records.values == [line for line in lines if line]
    assert list(batch.records.offsets) == [1, 3, 4, 5]


@pytest.mark.parametrize("block", range(40, 48))
def test_block_boundaries_split_no_character_and_no_crlf(saved, contents, monkeypatch, block):
    monkeypatch.setattr(source, "BLOCK", block)
    texts = [f"第{number}条新闻" for number in range(200)]
    found = contents(saved("a.txt", "\r\n".join(texts).encode("gb18030")), labelled=False, encoding="gb18030")
    assert found.messages == [{"text": text} for text in texts]
    assert found.rows == list(range(1, 201))


def test_a_line_of_plain_text_keeps_its_commas_tabs_and_quotes(saved, contents):
    lines = ['他说,"好\t极了', "{笑}\u2028再见"]
    assert contents(saved("a.txt", "\n".join(lines)), labelled=False).messages == [{"text": t} for t in lines]


def test_standard_input_is_answered_before_it_ends(monkeypatch):
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "wb", buffering=0) as producer:
        monkeypatch.setattr(sys, "stdin", stdin)
        batches = read(None, Settings())
        for text in ("央行降准", "国足出线"):
            producer.write(f"{text}\n".encode())
            assert json.loads(*next(batches).records.values) == {"text": text}


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_memory_does_not_grow_with_the_file(saved, name):
    text = "新闻" * 100
    line = f"{text},财经\n" if name == "a.csv" else json.dumps({"text": text}) + "\n"
    peaks = []
    for count in (3000, 30_000):
        path = saved(name, "text,label\n" * (name == "a.csv") + line * count)
        tracemalloc.start()
        assert sum(len(batch.records) for batch in read(path, Settings())) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_an_endless_line_is_not_held_whole_and_the_next_is_read(saved):
    path = saved("a.jsonl", b'{"text": "a"}\n{"text": "' + b"x" * 5_000_000 + b'"}\n{"text": "b"}\n')
    batches = read(path, Settings(limits={"record_bytes": 2000}))
    _, long, last = (value for batch in batches for value in batch.records.values)
    assert 2000 < len(long) < 2 * source.BLOCK
    assert last == b'{"text": "b"}'


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv.gz", gzip.compress(CSV.encode() * 50)[:-20], "damaged gzip"),
        ("a.xlsx", CSV, "not a readable xlsx"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(100), "save it as .xlsx"),
        ("a.json", json.dumps(MESSAGES), "one object a line"),
        ("a.json", json.dumps(MESSAGES, indent=2), "one object a line"),
    ],
    ids=["gzip", "xlsx", "xls", "array", "indented"],
)
def test_an_unreadable_file_is_named_with_its_cause(saved, contents, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        contents(saved(name, content))


def test_a_missing_file_is_named(tmp_path, contents):
    with pytest.raises(InputError, match=r"cannot read .*absent\.csv: No such file"):
        contents(tmp_path / "absent.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.txt"])
def test_an_empty_file_has_no_messages(saved, contents, name):
    assert contents(saved(name, "")) == ([], [], {})
