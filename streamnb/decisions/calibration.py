"""From the held-out scores of a refit to a policy."""

from dataclasses import replace

import numpy as np

from streamnb.decisions.audits import latest, measure, shortfalls
from streamnb.decisions.confusion import fit_confusion
from streamnb.decisions.curves import BINS, bins_of, fit_curves
from streamnb.decisions.familiarity import fit_gate
from streamnb.decisions.findings import Findings
from streamnb.decisions.held_out import Floats, HeldOut, effective_count
from streamnb.decisions.mix import Mix
from streamnb.decisions.policy import Policy
from streamnb.decisions.recall import flag_threshold
from streamnb.decisions.rules import Table, predictions
from streamnb.decisions.temperature import fit_scale
from streamnb.decisions.thresholds import Outlook
from streamnb.settings.decisions import DecisionSettings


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
    return Policy(_fitted(findings, answered))


def _fitted(findings: Findings, held: HeldOut) -> Findings:
    """Audits weigh 1 / rate in the traffic that a curve is averaged over, but not in the curve."""
    classes, weights = len(held.classes), held.weights()
    scale = fit_scale(held.scores, held.truth)
    gate = fit_gate(held, weights, np.where(np.isnan(findings.fixed), findings.targets, np.nan))
    probabilities, best, confidence = predictions(held.scores, classes, scale)
    flags = _flag_thresholds(held, probabilities, weights, findings.settings)

    familiar, bins = gate.passes(held.familiarity, best, confidence), bins_of(confidence)
    weights = weights * familiar * _likeness(held)
    seen, right, traffic = (
        np.bincount(best * BINS + bins, values, classes * BINS).astype(np.float64).reshape(classes, BINS)
        for values in (familiar, familiar & (best == held.truth), weights)
    )
    curves = fit_curves(seen, right)
    outlook = Outlook.of(curves, seen, traffic)
    untightened = outlook.thresholds(findings.targets)
    drops = shortfalls(held, curves.logits, untightened, gate)
    if drops.any():
        outlook = Outlook.of(replace(curves, logits=curves.logits - drops[:, None]), seen, traffic)
    confusion = fit_confusion(probabilities, best, bins, held.truth, classes)
    mix = Mix(outlook, confusion, effective_count(weights))
    return replace(
        findings, scale=scale, gate=gate, flags=flags, outlook=outlook, untightened=untightened, mix=mix
    )


def _likeness(held: HeldOut) -> Floats:
    """How well each example's score stands for the served model's, with a mean of 1.

    The correction had learned little when it scored the first ones: they are less sure, and lean to the
    largest class. Where that is not so, this only thins the sample. Audits are too few to be thinned.
    """
    return np.where(held.audit > 0, 1, np.arange(1, 2 * len(held.audit), 2) / len(held.audit))


def _flag_thresholds(
    held: HeldOut, probabilities: Table, weights: Floats, settings: DecisionSettings
) -> dict[str, float]:
    thresholds, fair = {}, ~(held.reviewed & (held.served >= 0)) & (held.audit == 0)
    for column, name in enumerate(held.classes):
        if name in settings.classes and (target := settings.classes[name].recall):
            own = held.truth == column
            thresholds[name] = flag_threshold(probabilities[own, column], weights[own], fair[own], target)
    return thresholds
