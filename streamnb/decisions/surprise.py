"""How unlike two counts are: the log-likelihood ratio behind every G-test."""

import numpy as np

from streamnb.compiled import inlined, kernel
from streamnb.decisions.held_out import Floats


@inlined
def log_likelihood_ratio(a: float, n: float, b: float, m: float) -> float:
    """Against `a` in `n` and `b` in `m` having one rate."""
    rate, ratio = (a + b) / (n + m), 0.0
    for seen, expected in ((a, n * rate), (b, m * rate), (n - a, n - n * rate), (m - b, m - m * rate)):
        ratio += seen * np.log(seen / expected) if seen > 1e-9 and expected > 0 else 0.0
    return max(ratio, 0.0)


@kernel
def surprise(these: Floats, those: Floats) -> float:
    """The largest log-likelihood ratio, over the cells, against two counts sharing that cell's rate."""
    n, m, most = these.sum(), those.sum(), 0.0
    for cell in range(len(these)):
        a, b = these[cell], those[cell]
        rate = (a + b) / (n + m)
        # Pearson's statistic is at least this ratio, and clears most cells without a logarithm.
        if (a - n * rate) ** 2 * (1 / n + 1 / m) > most * rate * (1 - rate):
            most = max(most, log_likelihood_ratio(a, n, b, m))
    return most
