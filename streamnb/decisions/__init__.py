"""From scores to decisions: calibration, thresholds, audits and drift."""

from streamnb.decisions.audits import Measured, audit_draw, wilson
from streamnb.decisions.calibration import calibrate
from streamnb.decisions.drift import Drift
from streamnb.decisions.held_out import HeldOut
from streamnb.decisions.policy import Policy
from streamnb.decisions.result import ACCEPT, DECISIONS, REASONS, Result

__all__ = [
    "ACCEPT",
    "DECISIONS",
    "REASONS",
    "Drift",
    "HeldOut",
    "Measured",
    "Policy",
    "Result",
    "audit_draw",
    "calibrate",
    "wilson",
]
