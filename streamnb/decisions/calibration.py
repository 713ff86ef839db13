"""From the held-out scores of a refit to a policy."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.audits import latest, measure, shortfalls
from streamnb.decisions.confusion import fit_confusion
from streamnb.decisions.curves import BINS, bins_of, fit_curves
from streamnb.decisions.findings import Findings
from streamnb.decisions.held_out import HeldOut
from streamnb.decisions.mix import Mix
from streamnb.decisions.policy import Policy
from streamnb.decisions.recall import flag_threshold
from streamnb.decisions.rules import Table, predictions
from streamnb.decisions.temperature import fit_temperature
from streamnb.decisions.thresholds import Outlook
from streamnb.settings.decisions import DecisionSettings

_UNFAMILIAR = 0.02


def calibrate(held: HeldOut, settings: DecisionSettings) -> Policy:
    """The same examples in the same order always give the same policy."""
    audits = latest(held, held.audit > 0)
    findings = Findings(
        settings,
        held.classes,
        held.labels,
        examples=np.bincount(held.truth, minlength=len(held.classes)),
        audits=tuple(measure(held, group) for group in audits),
        all_audits=measure(held, np.concatenate(audits)) if audits else None,
    )
    # An example that would have been an abstention says nothing about predictions.
    answered = held.where(np.isfinite(held.familiarity))
    if len(held.classes) < 2 or not len(answered.truth):
        return Policy(findings)
    temperature = fit_temperature(answered.scores, answered.truth)
    probabilities, best, confidence = predictions(answered.scores, len(held.classes), temperature)
    findings = replace(
        findings,
        temperature=temperature,
        familiar=_familiarity_floor(answered),
        flags=_flag_thresholds(answered, probabilities, settings),
    )
    return Policy(_with_outlook(findings, answered, probabilities, best, bins_of(confidence)))


def _familiarity_floor(held: HeldOut) -> float:
    """Audits stand for the accepted traffic, without which the review queue would set the floor too low."""
    stride = len(held.truth) // 20_000 + 1
    familiarity, weights = held.familiarity[::stride], held.weights()[::stride]
    return float(np.quantile(familiarity, _UNFAMILIAR, weights=weights, method="inverted_cdf"))


def _flag_thresholds(held: HeldOut, probabilities: Table, settings: DecisionSettings) -> dict[str, float]:
    thresholds = {}
    for column, name in enumerate(held.classes):
        if name in settings.classes and (target := settings.classes[name].recall):
            own = held.truth == column
            thresholds[name] = flag_threshold(probabilities[own, column], held.weights()[own], target)
    return thresholds


def _with_outlook(
    findings: Findings, held: HeldOut, probabilities: Table, best: NDArray[np.int32], bins: NDArray[np.intp]
) -> Findings:
    """Audits weigh 1 / rate in the traffic that a curve is averaged over, but not in the curve."""
    classes, familiar = len(held.classes), held.familiarity >= findings.familiar
    weights, cells = held.weights() * familiar, best * BINS + bins
    seen, right, traffic = (
        np.bincount(cells, values, classes * BINS).astype(np.float64).reshape(classes, BINS)
        for values in (familiar, familiar & (best == held.truth), weights)
    )
    curves = fit_curves(seen, right)
    outlook = Outlook.of(curves, seen, traffic)
    untightened = outlook.thresholds(findings.targets)
    drops = shortfalls(held, curves.logits, untightened, findings.familiar)
    if drops.any():
        outlook = Outlook.of(replace(curves, logits=curves.logits - drops[:, None]), seen, traffic)
    confusion = fit_confusion(probabilities, best, bins, held.truth, classes)
    mix = Mix(outlook, confusion, examples=weights.sum() ** 2 / (weights**2).sum())
    return replace(findings, outlook=outlook, untightened=untightened, mix=mix)
