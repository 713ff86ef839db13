"""From the held-out scores of a refit to a policy."""

import numpy as np

from streamnb.decisions.curves import BINS, bins_of, fit_curves
from streamnb.decisions.held_out import HeldOut
from streamnb.decisions.policy import Policy
from streamnb.decisions.result import Code, Legend
from streamnb.decisions.rules import HOLDS, THRESHOLDS, make_rules, predictions
from streamnb.decisions.temperature import fit_temperature
from streamnb.decisions.thresholds import Outlook
from streamnb.settings.decisions import DecisionSettings


def calibrate(held: HeldOut, settings: DecisionSettings) -> Policy:
    classes, usable = len(held.classes), np.isfinite(held.familiarity)
    if classes < 2 or not usable.any():
        rules = make_rules(classes, 1.0)
        rules[THRESHOLDS], rules[HOLDS] = 1, Code.FEW_LABELS
        return Policy(Legend(held.classes, {}), 1.0, rules, held.labels)
    scores, truth, weights = held.scores[usable], held.truth[usable], held.weights()[usable]
    temperature = fit_temperature(scores, truth, weights)
    _, best, confidence = predictions(scores, classes, temperature)
    cells = best * BINS + bins_of(confidence)
    seen, right, traffic = (
        np.bincount(cells, values, classes * BINS).reshape(classes, BINS)
        for values in (np.ones(len(best)), best == truth, weights)
    )
    curves, traffic = fit_curves(seen, right), traffic + 1e-6
    outlook = Outlook(
        traffic * curves.chance, traffic * (1 - curves.chance), curves.variance(traffic), seen.cumsum(1) == 0
    )
    thresholds = outlook.thresholds(np.full(classes, settings.precision))
    holds = np.where(held.labels < 10, Code.FEW_LABELS, np.isinf(thresholds) * Code.UNREACHABLE_TARGET)
    rules = make_rules(classes, temperature, float(np.quantile(held.familiarity[usable], 0.02)))
    rules[THRESHOLDS, :classes], rules[HOLDS, :classes] = np.where(holds, 1, thresholds), holds
    return Policy(Legend(held.classes, {}), temperature, rules, held.labels)
