import gzip
import json

import pytest

from benchmarks import corpora


def write(folder, rows):
    (folder / "mine").mkdir()
    lines = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    for split in ("train", "test"):
        (folder / "mine" / f"{split}.jsonl.gz").write_bytes(gzip.compress(lines))


def test_a_users_own_corpus_is_read_with_times_in_any_documented_form(tmp_path):
    times = ["1970-01-01T09:00:00+08:00", "1970-01-01T01:00:00", 3600]
    write(tmp_path, [{"id": n, "text": "降准", "label": 1, "time": time} for n, time in enumerate(times)])
    assert corpora.load(tmp_path, "mine").train == corpora.Split(
        ["降准"] * 3, ["1"] * 3, ["0", "1", "2"], [3600] * 3
    )


def test_a_missing_corpus_is_named_with_the_option_that_finds_it(tmp_path):
    with pytest.raises(SystemExit, match=r"absent.*--corpora"):
        corpora.load(tmp_path, "absent")
