"""From texts to decisions in one call, for settings that need no step outside the kernels.

It calls the same kernels as `Featurizer.features`, `Table.score` and `Policy.decide`. One text then pays for
one call instead of four, and a large batch passes through the processor's cache a little at a time.
"""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import kernel
from streamnb.decisions.rules import decide
from streamnb.model.likelihoods import Rows
from streamnb.model.scoring import Arguments, score
from streamnb.text.folding import fold_codes
from streamnb.text.hashing import Codes, Numbers, hash_grams

_RUN_TEXTS, _RUN_CHARACTERS = 1024, 16384


@kernel
def answer(
    texts: tuple[Codes, Numbers],
    tables: tuple[Codes, Numbers, Numbers],
    model: Arguments,
    rules: Rows,
    scores: Rows,
    verdicts: Rows,
    unseen: NDArray[np.float32],
) -> None:
    """Fill the last three arrays, which make a `Result`."""
    (codes, bounds), (folding, markup, options) = texts, tables
    familiarity, start = np.empty(len(scores), np.float32), 0
    no_marks, nothing = np.empty(0, np.uint8), markup[:0]
    while start < len(scores):
        stop = start + 1
        while stop < min(len(scores), start + _RUN_TEXTS) and bounds[stop] - bounds[start] < _RUN_CHARACTERS:
            stop += 1
        folded, ends = fold_codes(codes, bounds[start : stop + 1], folding, markup, options[:0])
        values, ends = hash_grams(folded, ends, no_marks, np.empty((0, 0), np.int64), options, nothing)
        score(values, ends, model, scores[start:stop], familiarity[start:stop], unseen[start:stop])
        start = stop
    decide(scores, familiarity, rules, verdicts)
