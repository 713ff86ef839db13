"""Chooses how much each part of the model counts, by the softmax loss of its held-out scores."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_FEWEST = 200
_MOST_SCORES = 120_000
_PULL = 2.0
_STEPS = 8


def _expand(parts: NDArray[np.float32], weights: Floats) -> tuple[float, Floats, Floats]:
    """The loss, its gradient and its Hessian. The right class scores 0 in every part."""
    scores = np.einsum("k,knc->nc", weights.astype(np.float32), parts)
    best = scores.max(axis=1, keepdims=True)
    shares = np.exp(np.maximum(scores - best, -60))
    totals = shares.sum(axis=1, keepdims=True)
    weighted = parts * (shares / totals)
    means = weighted.sum(axis=2, dtype=np.float64)
    hessian = np.einsum("knc,lnc->kl", weighted, parts) - np.einsum("kn,ln->kl", means, means)
    return float((best + np.log(totals)).sum(dtype=np.float64)), means.sum(axis=1), hessian


def blend(
    scores: list[NDArray[np.float32]], truth: NDArray[np.int32], usual: Floats, least: Floats
) -> Floats:
    """Weights for each part's examples × classes: Newton's method, pulled to `usual`, never under `least`.

    The last examples are used, since the correction had learned most when it scored them.
    """
    if len(truth) < _FEWEST:
        return usual
    last = slice(-max(min(_MOST_SCORES // scores[0].shape[1], len(truth) * 2 // 5), _FEWEST), None)
    parts = np.stack([part[last] for part in scores])
    parts -= np.take_along_axis(parts, truth[None, last, None], axis=2)
    weights, step, lowest = usual, np.zeros(len(usual)), np.inf
    for _ in range(_STEPS):
        trial = np.maximum(weights - step, least)
        loss, gradient, hessian = _expand(parts, trial)
        loss += _PULL / 2 * np.sum((trial - usual) ** 2)
        if not loss <= lowest:
            step = step / 3
            continue
        weights, gain, lowest = trial, lowest - loss, loss
        if gain < 0.5:
            break
        gradient += _PULL * (weights - usual)
        free = (weights > least) | (gradient < 0)
        step = np.zeros(len(usual))
        step[free] = np.linalg.solve(
            (hessian + _PULL * np.eye(len(usual)))[np.ix_(free, free)], gradient[free]
        )
    return weights
