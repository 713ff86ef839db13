"""Input of any size, made from a corpus."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
from msgspec import json

from benchmarks.corpora import Split

_PIECE = 4


def made_up(split: Split, size: int, length: int = 20, seed: int = 0) -> tuple[list[str], list[str]]:
    """Distinct labelled texts, each strung from random four-character pieces of its class's real texts.

    Plain repeats would be one story to a refit. These bring new features at every joint, so they fill the
    hash table sooner than real text does.
    """
    random = np.random.default_rng(seed)
    classes, truth = np.unique(split.labels, return_inverse=True)
    order = np.argsort(truth, kind="stable")
    points = np.frombuffer("".join([split.texts[i] for i in order]).encode("utf-32-le"), np.uint32)
    lengths = np.bincount(truth, list(map(len, split.texts))).astype(np.int64)
    drawn = random.choice(truth, size)
    first, span = (lengths.cumsum() - lengths)[drawn, None], lengths[drawn, None] - _PIECE
    starts = first + (random.random((size, length // _PIECE)) * span).astype(np.int64)
    pieces = np.lib.stride_tricks.sliding_window_view(points, _PIECE)[starts].reshape(size, -1)
    return pieces.view(f"<U{pieces.shape[1]}").ravel().tolist(), classes.astype(object)[drawn].tolist()


def labelled(texts: Sequence[str], labels: Sequence[str]) -> list[bytes]:
    return [json.encode({"text": text, "label": label}) for text, label in zip(texts, labels, strict=True)]


def unlabelled(texts: Sequence[str], size: int) -> Iterator[bytes]:
    """The texts over and over, each time with a new id."""
    numbered = zip(count(), cycle(map(json.encode, texts)))
    return (b'{"id":"n%d","text":%b}' % pair for pair in islice(numbered, size))


def write_lines(path: Path, lines: Iterable[bytes]) -> Path:
    with path.open("wb") as file:
        file.writelines(line + b"\n" for line in lines)
    return path
