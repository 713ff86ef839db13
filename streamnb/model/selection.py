"""Which features the model may use: by document frequency, chi-squared or mutual information."""

import numpy as np
from numpy.typing import NDArray

from streamnb.model.evidence import Evidence
from streamnb.settings.model import ModelSettings

Floats = NDArray[np.float64]


def selective(settings: ModelSettings) -> bool:
    return settings.min_df > 1 or settings.max_df < 1 or settings.select is not None


def chi2(counts: Floats, documents: Floats) -> Floats:
    """How far each row of counts is from being spread over the classes as the documents are."""
    expected = counts.sum(axis=1, keepdims=True) * documents / documents.sum()
    statistic: Floats = ((counts - expected) ** 2 / np.maximum(expected, 1e-300)).sum(axis=1)
    return statistic


def mutual_information(counts: Floats, documents: Floats) -> Floats:
    """What each feature's presence tells of the class, in nats."""
    present = np.clip(counts, 0, documents) / documents.sum()
    shares, information = documents / documents.sum(), np.zeros(len(counts))
    for joint in (present, shares - present):
        independent = joint.sum(axis=1, keepdims=True) * shares
        ratio = np.divide(joint, independent, out=np.ones_like(joint), where=(joint > 0) & (independent > 0))
        information += (joint * np.log(ratio)).sum(axis=1)
    return information


def select(evidence: Evidence, settings: ModelSettings) -> None:
    frequencies = evidence.cells.frequencies
    # A feature that only self-training has seen has a frequency of 0, and counts as seen once.
    evidence.keep(
        (np.maximum(frequencies, 1) >= settings.min_df) & (frequencies <= settings.max_df * evidence.labels)
    )
    if settings.select:
        measure = chi2 if settings.select == "chi2" else mutual_information
        worth = np.full(evidence.rows, -np.inf)
        for rows, counts in evidence.blocks():
            classes = slice(evidence.classes)
            worth[rows] = measure(counts[:, classes].astype(np.float64), evidence.documents[classes])
        wanted = np.zeros(evidence.rows, np.bool_)
        wanted[np.argsort(-worth, kind="stable")[: settings.select_top]] = True
        evidence.keep(wanted)
