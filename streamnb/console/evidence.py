"""A model's answer for one text, with the pieces that pushed for and against it."""

from itertools import groupby
from typing import Any

import numpy as np

from streamnb.classifier import Classifier
from streamnb.text import Features

SHOWN = 20_000
"""The characters of a text that the page shows."""

_LEVELS = 3
_TOP = 5


def verdict(model: Classifier, features: Features, text: str, fields: dict[str, Any]) -> dict[str, Any]:
    result = model.classify(features)
    leading = result.labels[0]
    answer = {"leading": leading, "decision": result.decisions[0], "reason": result.reasons[0]}
    if leading is None:
        return answer | {"threshold": None, "top": [], "evidence": [], "strongest": []}
    pieces = model.explain_as_served(text, None, fields or None).pieces
    weights = np.zeros(len(text))
    for piece in pieces:
        if piece.start is not None and piece.end is not None:
            weights[piece.start : piece.end] = piece.weight
    top = sorted(zip(result.classes, result.probabilities[0].tolist(), strict=True), key=lambda own: -own[1])
    strongest = sorted(pieces, key=lambda piece: -abs(piece.weight))[:_TOP]
    threshold = float(result.thresholds[0])
    return answer | {
        "threshold": threshold if threshold < 1 else None,
        "top": top[:_TOP],
        "evidence": _runs(text[:SHOWN], weights[:SHOWN]),
        "strongest": [(piece.text, float(piece.weight)) for piece in strongest],
    }


def _runs(text: str, weights: np.ndarray) -> list[dict[str, Any]]:
    """The text in runs of one level, from -3 to 3. They are cut here because JavaScript counts in UTF-16."""
    strengths = np.sqrt(np.abs(weights) / (np.abs(weights).max() or 1))
    levels = (np.sign(weights) * np.minimum(_LEVELS, (_LEVELS + 1) * strengths)).astype(int).tolist()
    runs = groupby(zip(levels, text, strict=True), key=lambda own: own[0])
    return [{"level": level, "text": "".join(character for _, character in run)} for level, run in runs]
