"""Shares a score out among the pieces of the text that earned it."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.model.table import Table
from streamnb.settings.messages import Fields
from streamnb.text.featurizer import Trace


@dataclass(frozen=True, slots=True)
class Piece:
    """`text[start:end]` of the original; or a field's name, with no start or end."""

    text: str
    start: int | None
    end: int | None
    weight: float


@dataclass(frozen=True)
class Explanation:
    """The pieces do not overlap, and their weights sum to `score`.

    `score + bias` is the class's log-odds against the average class, before calibration.
    """

    label: str | None
    score: float
    bias: float
    pieces: list[Piece]

    def as_dict(self, top: int | None = None) -> dict[str, Any]:
        """With `top`, only that many of the weightiest pieces are listed, and `rest` sums the others."""
        ranked = sorted(self.pieces, key=lambda piece: -abs(piece.weight))[:top]
        shown = msgspec.to_builtins(ranked)
        rest = self.score - sum(piece.weight for piece in ranked) if len(ranked) < len(self.pieces) else 0.0
        return {"label": self.label, "score": self.score, "bias": self.bias, "pieces": shown, "rest": rest}


def explain(table: Table, text: str, trace: Trace, fields: Fields, label: str | None) -> Explanation:
    """For the class `label`, or the winning one if that is None."""
    features, names = trace.features, table.weighing.classes
    scores, familiarity, _, length = table.score(features)
    if not np.isfinite(familiarity[0]):
        return Explanation(label, 0.0, 0.0, [])
    number = int(scores[0, : len(names)].argmax()) if label is None else names.index(label)
    contrast = np.eye(1, len(names), number)[0] - 1 / len(names)
    added = table.feature_scores(features.values, length) @ contrast
    weights = (added / np.bincount(trace.places))[trace.places]
    inside = trace.starts >= 0
    pieces = _pieces(text, trace.starts[inside], trace.ends[inside], weights[inside])
    others = [
        *zip((fields.categorical[field] for field in trace.ends[~inside]), weights[~inside], strict=True),
        *zip(fields.numeric, table.numeric_scores(features.numbers)[0] @ contrast, strict=True),
    ]
    pieces += [Piece(name, None, None, float(weight)) for name, weight in others if weight]
    bias = (table.constants[0] / length + table.constants[1])[: len(names)] @ contrast
    return Explanation(names[number], sum(piece.weight for piece in pieces), float(bias), pieces)


def _pieces(
    text: str, starts: NDArray[np.int64], ends: NDArray[np.int64], weights: NDArray[np.float64]
) -> list[Piece]:
    """Spread each n-gram's weight over its units, and join units where a weighty n-gram pulls their way."""
    lefts, rights = np.unique(starts), np.unique(ends)
    first, last = np.searchsorted(lefts, starts), np.searchsorted(lefts, ends) - 1
    spans = last - first + 1
    units, links = np.zeros(len(lefts)), np.zeros(len(lefts))
    for offset in range(spans.max()):
        units += np.bincount(first[spans > offset] + offset, (weights / spans)[spans > offset], len(lefts))
        links += np.bincount(first[spans > offset + 1] + offset, weights[spans > offset + 1], len(lefts))
    agree = (np.sign(units[:-1]) == np.sign(links[:-1])) & (np.sign(units[1:]) == np.sign(links[:-1]))
    around = np.abs(np.append(0, links))
    wordy = np.array([text[left].isalnum() for left in lefts.tolist()])
    joined = agree & wordy[:-1] & wordy[1:] & (2 * around[1:-1] > np.maximum(around[:-2], around[2:]))
    heads = np.flatnonzero(np.append(True, ~joined))
    limits = np.append(lefts[heads[1:]], len(text))
    tails = rights[np.searchsorted(rights, limits, "right") - 1]
    spans_and_weights = (lefts[heads].tolist(), tails.tolist(), np.add.reduceat(units, heads).tolist())
    return [
        Piece(text[start:end], start, end, weight)
        for start, end, weight in zip(*spans_and_weights, strict=True)
        if weight
    ]
