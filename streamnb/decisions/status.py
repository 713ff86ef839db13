"""A policy in plain data: what each class is held to, and why."""

import math
from dataclasses import asdict
from typing import Any

from streamnb.decisions.audits import Measured
from streamnb.decisions.findings import FEWEST_LABELS, Findings, Stance
from streamnb.decisions.recall import examples_needed
from streamnb.decisions.result import REASONS, Code
from streamnb.decisions.rules import HOLDS, THRESHOLDS


def describe(findings: Findings, stance: Stance) -> dict[str, Any]:
    thresholds = stance.rules[THRESHOLDS, : len(findings.classes)]
    expected = stance.outlook.precision(thresholds) if stance.outlook else None
    label_shares = findings.labels / max(1, int(findings.labels.sum()))
    classes = {}
    for at, name in enumerate(findings.classes):
        hold = Code(int(stance.rules[HOLDS, at]))
        classes[name] = {
            "labels": int(findings.labels[at]),
            "served": not hold,
            "threshold": _rounded(thresholds[at]),
            "target": float(findings.targets[at]) if math.isnan(findings.fixed[at]) else None,
            "reason": REASONS[hold],
            "why": _why(findings, at, hold),
            "expected_precision": None if hold or expected is None else _rounded(expected[at]),
            "label_share": _rounded(label_shares[at]),
            "traffic_share": None if stance.shares is None else _rounded(stance.shares[at]),
            "tightened": _tightened(findings, at),
            "audits": _measured(findings.audits[at]),
            "recall": _recall(findings, at),
        }
    return {
        **findings.scale._asdict(),
        "familiarity_floor": _rounded(findings.gate.floor) if math.isfinite(findings.gate.floor) else None,
        "held_out": int(findings.examples.sum()),
        "mix_shifted": stance.shares is not None,
        "audits": _measured(findings.all_audits),
        "classes": classes,
        "unknown_classes": sorted(set(findings.settings.classes) - set(findings.classes)),
    }


def _why(findings: Findings, at: int, hold: Code) -> str | None:
    labels, examples, target = findings.labels[at], findings.examples[at], findings.targets[at]
    if not hold:
        return None
    if labels < FEWEST_LABELS:
        return f"it has {labels} of the {FEWEST_LABELS} labels that a class needs"
    if len(findings.classes) < 2:
        return "no other class has labels"
    if examples < FEWEST_LABELS:
        return (
            f"its {labels} labels give {examples} of the {FEWEST_LABELS} distinct stories that a class needs"
        )
    if hold == Code.FEW_LABELS:
        return "no label shares a feature with another story"
    if math.isfinite(findings.thresholds[at]):
        return f"it is too rare in the recent traffic for a precision of {target:g}"
    if _tightened(findings, at):
        return f"returned audits show it short of a precision of {target:g}"
    return f"no threshold is known to give a precision of {target:g}: it needs more or cleaner labels"


def _tightened(findings: Findings, at: int) -> bool:
    if findings.untightened is None or not math.isnan(findings.fixed[at]):
        return False
    return bool(findings.thresholds[at] > findings.untightened[at])


def _recall(findings: Findings, at: int) -> dict[str, Any] | None:
    name = findings.classes[at]
    targets = findings.settings.classes.get(name)
    if targets is None or targets.recall is None:
        return None
    threshold, why = findings.flag_thresholds[name], None
    if threshold == 0:
        why = (
            f"every message is flagged until the class has the {examples_needed(targets.recall)} distinct"
            f" stories that a recall of {targets.recall:g} needs"
        )
    return {"target": targets.recall, "threshold": threshold, "why": why}


def _measured(measured: Measured | None) -> dict[str, float] | None:
    return None if measured is None else {key: round(value, 4) for key, value in asdict(measured).items()}


def _rounded(value: Any) -> float:
    return round(float(value), 4)
