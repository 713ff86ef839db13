"""The two numbers that make the model's confidence match how often it is right."""

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.held_out import Floats
from streamnb.decisions.rules import Scale, predictions

_EXAMPLES = 16_000
_SCORES = 400_000
_PULL = np.array([0.05, 1.0])
"""The precision of the prior on the logarithms of the temperature and the tail."""
_NUDGE = 0.05
_STRIDE = 8
_TAILS = np.log([0.01, 2])


def fit_scale(scores: NDArray[np.float32], truth: NDArray[np.int32]) -> Scale:
    """Minimise the log loss of the confidence as a forecast that the best class is right.

    The loss over all classes would be ruled by the few examples whose own class scores far down. The last
    examples are used, because the model that scored them is the most like the one that is served. Outcomes
    are softened as in Platt scaling, so that examples without a mistake still give a finite answer.
    """
    classes = scores.shape[1]
    count = min(_EXAMPLES, _SCORES // classes + 1000, max(200, len(truth) * 3 // 4))
    scores, truth = scores[-count:], truth[-count:]
    spread = float(np.mean(scores.max(axis=1) - scores.mean(axis=1, dtype=np.float64)))
    if not 1e-20 < spread < 1e20:
        return Scale()
    outcome = (len(truth) * (scores.argmax(axis=1) == truth) + 1) / (len(truth) + 2)

    logs = start = np.log([spread / np.log(classes * 2), Scale().tail])
    # A few of the examples lead most of the way, and leave a step or two to all of them.
    for stride in (_STRIDE, 1) if len(truth) >= 200 * _STRIDE else (1,):
        logs = _descend(scores[::stride], outcome[::stride], logs, start)
    return Scale(*np.exp(logs).tolist())


def _descend(scores: NDArray[np.float32], outcome: Floats, logs: Floats, start: Floats) -> Floats:
    """Improve the logarithms of the temperature and the tail, whose prior is centred on `start`."""

    def log_odds(logs: Floats) -> Floats:
        _, _, confidence = predictions(scores, scores.shape[1], Scale(*np.exp(logs)))
        sure = np.minimum(confidence, 1 - 1e-6).astype(np.float64)
        return np.log(sure / (1 - sure))

    for attempt in range(30):
        forecast = log_odds(logs)
        slopes = np.array([log_odds(logs + nudge) - forecast for nudge in _NUDGE * np.eye(2)]) / _NUDGE
        chance = 1 / (1 + np.exp(-forecast))
        information = np.einsum("in,jn->ij", slopes * chance * (1 - chance), slopes) + np.diag(_PULL)
        gradient = np.sum(slopes * (outcome - chance), axis=1) - _PULL * (logs - start)
        # Fisher scoring, with steps that shrink so that it cannot swing for ever.
        reach = 0.85**attempt
        tail = np.clip(np.linalg.solve(information, gradient)[1], -reach, reach)
        tail = np.clip(tail, *(_TAILS - logs[1]))
        temperature = np.clip((gradient[0] - information[0, 1] * tail) / information[0, 0], -reach, reach)
        logs = logs + np.array([temperature, tail])
        if abs(temperature) < 0.01 and abs(tail) < 0.1:
            break
    return logs
