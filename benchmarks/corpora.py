"""Labelled corpora, read from a folder outside the project.

A corpus is a subfolder that holds `train.jsonl.gz` and `test.jsonl.gz`. Each line is one UTF-8 JSON object:

    {"id": "n1", "text": "央行宣布降准0.5个百分点", "label": "财经", "time": "2027-01-04T09:30:00+08:00"}

`time` is optional (ISO 8601, UTC when it has no offset, or epoch seconds). To measure your own data, add
such a subfolder and give its name to `python -m benchmarks.accuracy --sets`.
"""

import argparse
import gzip
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import msgspec

NAMES = (
    "thucnews",
    "tnews",
    "weibo_hot",
    "weibo2018",
    "hotel",
    "waimai",
    "fudan",
    "iflytek",
    "openrice",
    "sms_en",
)
"""The public corpora behind the published figures."""

CHECKOUT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Split:
    """One entry a row, in the file's order. `times` is in epoch seconds, or None unless every row has one."""

    texts: list[str]
    labels: list[str]
    ids: list[str]
    times: list[float] | None = None

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class Corpus:
    name: str
    train: Split
    test: Split


class _Row(msgspec.Struct):
    id: str | int
    text: str
    label: str | int
    time: datetime | float | None = None


def add_option(parser: argparse.ArgumentParser) -> None:
    """Give a benchmark its `--corpora` option."""
    parser.add_argument(
        "--corpora",
        type=Path,
        default=os.environ.get("CORPORA") or CHECKOUT.parent / "shared" / "corpora",
        help="the folder of corpora (default: $CORPORA, or ../shared/corpora beside the checkout)",
    )


@cache
def load(folder: Path | str, name: str) -> Corpus:
    """Read a corpus once. Callers share the result, so they must not change its lists."""
    train, test = (_read(Path(folder, name, f"{split}.jsonl.gz")) for split in ("train", "test"))
    return Corpus(name, train, test)


def _read(path: Path) -> Split:
    try:
        rows = msgspec.json.Decoder(_Row).decode_lines(gzip.decompress(path.read_bytes()))
    except (OSError, msgspec.DecodeError) as error:
        raise SystemExit(
            f"cannot read {path}: {error}. Name the folder with --corpora or CORPORA; "
            "benchmarks/corpora.py describes the format."
        ) from None
    times = [_epoch(row.time) for row in rows if row.time is not None]
    return Split(
        texts=[row.text for row in rows],
        labels=[str(row.label) for row in rows],
        ids=[str(row.id) for row in rows],
        times=times if len(times) == len(rows) else None,
    )


def _epoch(time: datetime | float) -> float:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if isinstance(time, datetime) else time
