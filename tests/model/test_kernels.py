"""Each kernel of a refit, and scoring, beside plain NumPy: for rows of one cache line, of several, and of
more than the registers hold."""

import numpy as np
import pytest
from scipy.special import softmax

from streamnb.compiled.lanes import aligned_zeros, width_for
from streamnb.model import correction
from streamnb.model.counts import Counts
from streamnb.model.evidence import Cells, _discount, _spread
from streamnb.model.examples import Examples
from streamnb.model.leaving_out import Counted, LeftOut, leave_out
from streamnb.model.likelihoods import COMPLEMENT, MULTINOMIAL, Say, Sizes, to_entries
from streamnb.model.scoring import score, to_rows
from streamnb.text.features import CATEGORY, ONCE, TALLY, TALLY_BITS

ROWS = 300
INDEX = np.arange(ROWS, dtype=np.int32)
SAY = Say(5.0, 1.0, True)

widths = pytest.mark.parametrize("classes", [3, 40, 127, 150, 300])


def some_examples(classes):
    """Examples, and their occurrences as a matrix. One is empty, and some stories have several classes."""
    random = np.random.default_rng(classes)
    sizes = random.choice([1, 1, 1, 2, 4], 40)
    count = sizes.sum()
    present = random.random((count, ROWS)) < np.geomspace(0.6, 0.003, ROWS)
    present[:, 0] = present[5] = False
    tallies = present * random.choice([ONCE, ONCE, 7, 12], present.shape)
    _, rows = np.nonzero(present)
    examples = Examples(
        stories=np.append(0, np.cumsum(sizes)),
        values=to_rows((rows << TALLY_BITS | tallies[present]).astype(np.uint32), INDEX, TALLY),
        bounds=np.append(0, np.cumsum(present.sum(axis=1))),
        classes=random.choice([0, 1, classes // 2, classes - 1], count).astype(np.int32),
        weights=random.choice([0.5, 1.0, 3.0], count),
        shares=np.repeat(1 / np.sqrt(sizes), sizes),
        guessed=np.zeros(count, np.bool_),
        places=np.arange(count),
    )
    return examples, tallies / ONCE


def padded(rows):
    table = aligned_zeros(len(rows), width_for(rows.shape[1]))
    table[:, : rows.shape[1]] = rows
    return table


def unit_says(occurrences, familiarity):
    says = occurrences * (1 + SAY.ceiling - familiarity)
    return says / np.maximum(np.linalg.norm(says, axis=-1, keepdims=True), 1e-9)


@widths
def test_a_score_is_the_rows_weighted_by_their_says(classes):
    examples, occurrences = some_examples(classes)
    random = np.random.default_rng(0)
    table, constants = padded(random.normal(size=(ROWS, classes))), padded(np.zeros((2, classes)))
    table[:, -1], constants[1] = random.uniform(0, 4, ROWS), 2
    values = examples.values[: examples.bounds[-1]].copy()
    values[-1] |= CATEGORY
    field = values[-1] >> TALLY_BITS
    occurrences[-1, field] = 0
    scores, (familiarity, unseen) = (
        np.empty((len(occurrences), table.shape[1]), "f4"),
        np.empty((2, 200), "f4"),
    )
    score(values, examples.bounds, (INDEX, table, 1.0, constants, *SAY, TALLY), scores, familiarity, unseen)
    expected = unit_says(occurrences, table[:, -1]) @ table + 2
    expected[-1] += table[field]
    assert scores[:, :classes] == pytest.approx(expected[:, :classes], abs=1e-5)
    rarities = (occurrences[0] > 0) * (SAY.ceiling - table[:, -1])
    assert familiarity[0] == pytest.approx(np.average(table[:, -1], weights=rarities), rel=1e-5)


@widths
@pytest.mark.parametrize(("kind", "alpha"), [(MULTINOMIAL, 0.2), (MULTINOMIAL, 1e-6), (COMPLEMENT, 0.2)])
def test_a_story_is_scored_by_the_counts_of_the_others(classes, kind, alpha):
    examples, occurrences = some_examples(classes)
    labels = np.eye(classes)[examples.classes] * (examples.weights * examples.shares)[:, None]
    counts, frequencies = occurrences.T @ labels, examples.shares @ (occurrences > 0)
    to_entries(entries := counts.copy(), kind, alpha)
    counted = Counted(padded(entries), frequencies.astype(np.float32))
    before = counted.rows.copy()
    sizes = Sizes(classes, alpha, ROWS, *padded(np.array([counts.sum(axis=0), labels.sum(axis=0)])))
    left = LeftOut(padded(0 * labels), np.zeros(len(examples.values), "f4"), np.empty(len(labels), "f4"))
    leave_out(counted, sizes, np.zeros(before.shape[1], "f4"), SAY, kind, examples, left)

    assert (counted.rows == before).all()
    story = np.repeat(np.arange(len(examples.stories) - 1), np.diff(examples.stories))
    for i, own in enumerate(occurrences):
        others = story != story[i]
        seen = occurrences[others].T @ labels[others]
        frequency = examples.shares[others] @ (occurrences[others] > 0)
        if kind == COMPLEMENT:
            seen = seen.sum(axis=1, keepdims=True) - seen
        logs = np.log((seen + alpha) / (seen.sum(axis=0) + alpha * ROWS)) * (-1 if kind == COMPLEMENT else 1)
        says = unit_says(own * (frequency > 0), np.log(frequency + 0.5))
        assert left.scores[i, :classes] == pytest.approx(says @ logs, abs=2e-3)
        found = left.says[examples.bounds[i] : examples.bounds[i + 1]]
        assert found.clip(0) == pytest.approx(says[own > 0], abs=1e-5)


@widths
def test_the_correction_is_adagrad_on_the_softmax_loss(classes):
    examples, occurrences = some_examples(classes)
    random = np.random.default_rng(0)
    says = unit_says(occurrences, 0) * random.choice([1, 1, 1, -1], occurrences.shape)
    base = random.normal(size=(len(says), classes))
    left = LeftOut(padded(base), says[occurrences > 0].astype(np.float32), np.zeros(len(says), np.float32))
    table = padded(np.zeros((ROWS, classes)))
    held = correction.correct(table, classes, examples, left)

    says[:, 0] = correction._BIAS_SAY
    weights, squares = np.zeros((ROWS, classes)), np.full(ROWS, correction._START, float)
    expected = np.zeros_like(base)
    stories = np.split(np.arange(len(says)), examples.stories[1:-1])
    lag = len(stories) // 10
    visits = sorted((s + lag * again, again, s) for s in range(len(stories)) for again in (False, True))
    for _, again, story in visits:
        if not again:
            expected[stories[story]] = says[stories[story]].clip(0) @ weights
        for i in stories[story]:
            truth, weight = np.eye(classes)[examples.classes[i]], examples.weights[i] * examples.shares[i]
            scores = (abs(says[i]) if again else says[i].clip(0)) @ weights + correction._BASE * base[i]
            error = softmax(scores - correction._MARGIN * truth) - truth
            if error @ error / 2 > correction._NEGLIGIBLE:
                squares += (says[i] * weight) ** 2 * (error @ error / 2)
                weights -= np.outer(correction._STEP * abs(says[i]) / np.sqrt(squares), error * weight)
    assert table[:, :classes] == pytest.approx(weights, abs=1e-3)
    assert held[:, :classes] == pytest.approx(expected, abs=1e-3)


def test_copies_are_discounted_in_their_own_cells():
    examples, occurrences = some_examples(40)
    labels = np.eye(40)[examples.classes] * examples.weights[:, None]
    counts = occurrences.T @ labels + (np.random.default_rng(0).random((ROWS, 40)) < 0.3)
    counts[0], counts[1:, 7] = 0, 1
    bounds = np.append(0, np.cumsum((counts > 0).sum(axis=1))).astype(np.int32)
    cells = Cells(bounds, np.nonzero(counts)[1].astype(np.int32), counts[counts > 0], np.zeros(ROWS))
    _discount(cells, examples)
    excess = 1 - examples.shares
    expected = counts - occurrences.T @ (labels * excess[:, None])
    assert cells.frequencies == pytest.approx(-excess @ (occurrences > 0))
    for first, last in ((0, ROWS), (0, 1), (17, 40)):
        block = np.zeros((last - first, 40), np.float32)
        _spread(cells, first, 1.0, False, block)
        assert block == pytest.approx(expected[first:last], abs=1e-4)


def test_counts_come_back_sorted_after_the_table_has_grown():
    random = np.random.default_rng(0)
    amounts = random.integers(1, 99, (500, 130)) * (random.random((500, 130)) < random.random((500, 1)) ** 8)
    lengths, columns = (amounts > 0).sum(axis=1, dtype=np.int32), np.nonzero(amounts)[1].astype(np.int32)
    counts = Counts.from_rows(lengths, columns, amounts[amounts > 0], np.zeros(500, np.int32))
    counts.reserve(100_000)
    bounds, ranks, found = counts.rows(np.arange(130, dtype=np.int32)[::-1].copy())
    backwards = amounts[:, ::-1]
    assert (np.diff(bounds) == lengths).all()
    assert (ranks == np.nonzero(backwards)[1]).all()
    assert (found == backwards[backwards > 0]).all()
