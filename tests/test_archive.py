import contextlib
import hashlib
import json
import random
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from streamnb import Classifier, Settings, SnapshotError, archive
from streamnb.model.contents import ARRAYS, contents
from streamnb.sample import headlines

TEXTS, LABELS = [line["text"] for line in headlines()], [line["label"] for line in headlines()]


def dumped(model):
    return archive.dumps(archive.Snapshot(model.settings, {"": model.state}, 30, "topic-id", 1.8e9))


@pytest.fixture(scope="module")
def small():
    fields = {"numeric": ["x"], "categorical": ["site"]}
    model = Classifier(
        Settings(text={"hash_bits": 8}, fields=fields, redis={"url": "redis://:hunter2@localhost"})
    )
    model.learn(TEXTS[:30], LABELS[:30], fields={"x": range(30), "site": LABELS[:30]})
    return model


def sealed(body):
    return bytes(body) + hashlib.sha256(body).digest()


def with_header(data, change):
    length = struct.unpack_from("<I", data, 12)[0]
    header = json.loads(data[16 : 16 + length])
    change(header)
    written = json.dumps(header).encode()
    return sealed(data[:12] + struct.pack("<I", len(written)) + written + data[16 + length : -32])


def use(snapshot):
    """Run every kernel over a loaded state."""
    model = Classifier(snapshot.settings, state=snapshot.states[""])
    with np.errstate(all="ignore"):
        model.predict(TEXTS[:5])
        model.learn(TEXTS[:40], LABELS[1:41])
        model.predict(TEXTS[:5])


def test_a_snapshot_comes_back_whole_and_holds_no_secret(small):
    data = dumped(small)
    snapshot, header = archive.loads(data), archive.describe(data)
    assert (snapshot.offset, snapshot.topic_id, snapshot.created, header.labels) == (
        30,
        "topic-id",
        1.8e9,
        30,
    )
    assert snapshot.settings.state_key() == header.state_key == small.settings.state_key()
    assert archive.dumps(snapshot) == data
    assert b"hunter2" not in data


def test_a_model_file_of_format_1_opens():
    model = Classifier.load(Path(__file__).parent / "data" / "format-1.snapshot")
    assert model.label_counts == {"体育": 2, "财经": 2}
    assert model.predict(["央行加息", "球队夺冠"]).labels == ["财经", "体育"]
    model.retract(["n1"], ["央行宣布降准"], {"site": ["甲报"], "reposts": [12]})
    assert model.label_counts == {"体育": 2, "财经": 1}


def damaged(data, chance):
    at, body = chance.randrange(len(data)), bytearray(data)
    kind = chance.randrange(4)
    if kind == 0:
        body[at] ^= 1 << chance.randrange(8)
    elif kind == 1:
        del body[at:]
    else:
        body[at : at + chance.randrange(1, 40)] = chance.randbytes(chance.randrange(40)) if kind == 2 else b""
    return bytes(body)


def test_ten_thousand_damaged_snapshots_are_each_refused_or_intact(small):
    data, chance = dumped(small), random.Random(0)
    for _ in range(10_000):
        if (broken := damaged(data, chance)) != data:
            with pytest.raises(SnapshotError, match=r"damaged|not a streamnb snapshot|format"):
                archive.loads(broken)


def test_damage_under_a_true_checksum_is_refused_or_harmless(small):
    data, chance, refused = dumped(small), random.Random(1), 0
    for _ in range(600):
        try:
            snapshot = archive.loads(sealed(damaged(data[:-32], chance)))
        except SnapshotError:
            refused += 1
        else:
            use(snapshot)
    assert refused > 450


@pytest.mark.parametrize("key", ARRAYS)
def test_no_array_is_trusted(small, key, monkeypatch):
    chance, refused = random.Random(key), 0
    for trial in range(25):
        copy = contents(small.state)
        raw = getattr(copy, key).ravel().view(np.uint8)
        raw[chance.randrange(len(raw))] = chance.choice([0x7F, 0x80, 0xFF])
        if trial == 0:
            setattr(copy, key, getattr(copy, key).ravel()[:-1])
        monkeypatch.setattr(archive, "contents", lambda _, copy=copy: copy)
        data, snapshot = dumped(small), None
        monkeypatch.undo()
        with contextlib.suppress(SnapshotError):
            snapshot = archive.loads(data)
        refused += snapshot is None
        if snapshot:
            use(snapshot)
    assert refused


def test_a_newer_format_asks_for_an_upgrade(small):
    data = dumped(small)
    with pytest.raises(SnapshotError, match=r"format 2.*upgrade"):
        archive.loads(data[:8] + struct.pack("<I", 2) + data[12:])


def test_a_small_snapshot_cannot_unpack_into_a_huge_one(small):
    bomb = with_header(dumped(small), lambda header: header["tasks"][""]["sizes"].update(values=1 << 30))
    with pytest.raises(SnapshotError, match="claim to unpack"):
        archive.loads(bomb)


def test_a_very_repetitive_model_still_opens():
    model = Classifier(Settings(text={"hash_bits": 8}))
    model.learn(["".join(TEXTS[:40])] * 30_000, ["a", "b"] * 15_000, ids=range(30_000))
    assert archive.loads(dumped(model)).states[""].memory.usage.tolist() == model.state.memory.usage.tolist()


def test_a_snapshot_cannot_make_its_reader_open_a_file(small, tmp_path):
    (tmp_path / "words").write_text("秘密", encoding="utf-8")
    text = {"tokenizer": "words", "dictionary": str(tmp_path / "words")}
    with pytest.raises(SnapshotError, match="word lists"):
        archive.loads(with_header(dumped(small), lambda header: header["settings"]["text"].update(text)))


def test_loading_peaks_under_three_times_the_size_of_the_state():
    model = Classifier()
    texts = [
        "".join(map(chr, row)) for row in np.random.default_rng(0).integers(0x4E00, 0x5200, (20_000, 20))
    ]
    model.learn(texts, [i % 10 for i in range(len(texts))])
    data = dumped(model)
    tracemalloc.start()
    snapshot = archive.loads(data)
    size, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert snapshot.states[""].memory.usage[0] == len(texts)
    assert peak < 3 * size


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    path = tmp_path / "model.snb"
    archive.write(path, b"old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"No space left.*model\.snb"):
        archive.write(path, b"new")
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("model.snb", b"old")]
