"""A refit: from a copy of the state to the fused table, and to held-out scores for calibration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import kernel
from streamnb.compiled.lanes import aligned_zeros
from streamnb.model import correction, moments
from streamnb.model.blending import blend
from streamnb.model.columns import ERA, Weighing
from streamnb.model.contents import Contents
from streamnb.model.evidence import Evidence
from streamnb.model.examples import Examples, arrange, representatives
from streamnb.model.gaussians import Gaussians
from streamnb.model.leaving_out import LeftOut, leave_out
from streamnb.model.likelihoods import (
    BERNOULLI,
    COMPLEMENT,
    KINDS,
    MULTINOMIAL,
    Rows,
    Say,
    Sizes,
    absence,
    add_likelihoods,
    familiarity,
    strengths,
)
from streamnb.model.selection import select, selective
from streamnb.model.table import Table
from streamnb.settings.model import ModelSettings
from streamnb.text.features import TALLY, TALLY_BITS

_MOST_HELD_OUT = 100_000
_MOST_HELD_OUT_SCORES = 4_000_000
_SPARE_ROWS = 50_000
_LEAST_LIKELIHOOD = 0.02


@dataclass(frozen=True)
class Fit:
    """A table, and how it does on examples that were left out of it."""

    table: Table
    scores: Rows
    truth: NDArray[np.int32]
    familiarity: Rows
    notes: NDArray[Any]


def refit(copy: Contents, settings: ModelSettings, term_frequency: str, tallied: bool) -> Fit:
    """`copy` comes from `contents(state, for_refit=True)`. The result depends on nothing else."""
    names = tuple(sorted({column.name for column in copy.columns if not column.guessed}))
    weighing = Weighing(names, settings, _now(copy, settings.half_life))
    tally_strengths = strengths(term_frequency) if settings.kind != "bernoulli" else np.ones(TALLY + 1, "f4")
    if len(names) < 2:
        table, none = Table.blank(weighing, len(copy.frequencies), tally_strengths), np.zeros(0, np.float32)
        return Fit(table, np.zeros((0, len(names)), np.float32), np.zeros(0, np.int32), none, copy.notes[:0])

    owners, factors = weighing.of(copy.columns)
    examples = arrange(copy, owners, factors)
    evidence = Evidence(copy, owners, factors, len(names))
    if selective(settings):
        select(evidence, settings)
    if settings.correction:
        evidence.discount(examples, tallied)
    else:
        examples.shares[:] = 1
    _to_rows(examples.values, evidence.index)
    table = _unfilled(copy, weighing, evidence, tally_strengths)
    absent = _absence(evidence, table.say, table.sizes, settings)

    kinds = [KINDS[settings.kind]]
    if settings.correction:
        kinds.append(MULTINOMIAL if kinds[0] == COMPLEMENT else COMPLEMENT)
    left = _left_out(table, evidence, absent, kinds, examples, tallied)
    chosen = _held_out(copy, examples, weighing)
    parts = [scores[chosen, : len(names)] for scores in left.scores]
    if table.gaussians:
        numbers = copy.numbers[examples.places[chosen]]
        own = table.gaussians.left_out(numbers, examples.classes[chosen], examples.weights[chosen])
        parts.append(own.sum(axis=1).astype(np.float32))
    weights = np.ones(len(parts))
    if settings.correction:
        parts.append(_correct(table, examples, left)[chosen, : len(names)])
        usual = np.array([correction.BASE, 0] + [1] * (len(parts) - 2))
        least = np.array([_LEAST_LIKELIHOOD] + [0] * (len(parts) - 1))
        weights = blend(np.stack(parts), examples.classes[chosen], usual, least)
        table.rows[: table.used] *= np.float32(weights[-1])
        table.constants[1] = correction.take_bias(table.rows)

    prior = _prior(evidence.documents[: len(names)], weighing)
    table.constants[0] = absent * weights[0]
    table.constants[1, : len(names)] += prior
    table.weights[kinds] = weights[: len(kinds)]
    table.gaussian_weight = weights[len(kinds)] if table.gaussians else 0.0
    for rows, counts in evidence.blocks():
        add_likelihoods(table.rows[rows], counts, table.weights, table.sizes)
    table.rows[: table.used, -1] = familiarity(evidence.cells.frequencies)
    scores = sum((part * np.float32(weight) for part, weight in zip(parts, weights, strict=True)), prior)
    notes = copy.notes.take(examples.places[chosen])
    return Fit(table, scores, examples.classes[chosen], left.familiarity[chosen], notes)


def _now(copy: Contents, half_life: float | None) -> float:
    """The moment that ages count from. It is a high quantile, so that a few wrong dates cannot age all the rest."""
    if not half_life or not copy.columns:
        return 0.0
    people = ~np.array([column.guessed for column in copy.columns])[copy.examples["column"]]
    if times := np.sort(copy.notes["time"][people]).tolist():
        return float(times[int(0.98 * (len(times) - 1))])
    return max(column.era for column in copy.columns) * ERA * half_life


@kernel
def _to_rows(values: NDArray[np.uint32], index: NDArray[np.int32]) -> None:
    for at in range(len(values)):
        values[at] = index[values[at] >> np.uint64(TALLY_BITS)] << TALLY_BITS | values[at] & TALLY


def _unfilled(copy: Contents, weighing: Weighing, evidence: Evidence, tally_strengths: Rows) -> Table:
    settings = weighing.settings
    idf = settings.correction if settings.idf is None else settings.idf
    top = float(np.log(evidence.labels + 1) + 1) if idf else 1.0
    gaussians = None
    if copy.numbers.shape[1]:
        owners, factors = weighing.of(copy.columns)
        sums = np.zeros((evidence.classes, *copy.moments.shape[1:3]))
        np.add.at(sums, owners, moments.sums(copy.moments) * factors[:, None, None])
        gaussians = Gaussians(sums, settings.variance_floor)
    return Table(
        weighing=weighing,
        index=evidence.index,
        rows=aligned_zeros(evidence.rows + evidence.rows // 8 + _SPARE_ROWS, evidence.width),
        used=evidence.rows,
        constants=aligned_zeros(2, evidence.width),
        say=Say(tally_strengths, top, float(idf), idf or settings.correction),
        sizes=evidence.sizes(settings.alpha),
        weights=np.zeros(len(KINDS), np.float32),
        gaussians=gaussians,
    )


def _absence(evidence: Evidence, say: Say, sizes: Sizes, settings: ModelSettings) -> Rows:
    total = np.zeros(evidence.width)
    if KINDS[settings.kind] == BERNOULLI:
        for _, counts in evidence.blocks():
            total[: sizes.classes] += absence(counts, say.top - say.slope * familiarity(counts[:, -1]), sizes)
    return total.astype(np.float32)


def _left_out(
    table: Table, evidence: Evidence, absent: Rows, kinds: list[int], examples: Examples, tallied: bool
) -> LeftOut:
    """The table's rows are borrowed for the counts, since with many classes they are most of the memory."""
    count = len(examples.classes)
    left = LeftOut(
        aligned_zeros(len(kinds) * count, evidence.width).reshape(len(kinds), count, evidence.width),
        np.empty(len(examples.values), np.float32),
        np.empty(count, np.float32),
    )
    evidence.spread(table.rows)
    sizes = table.sizes._replace(
        occurrences=table.sizes.occurrences.copy(), documents=table.sizes.documents.copy()
    )
    leave_out(table.rows, sizes, absent, table.say, np.array(kinds), examples, tallied, left)
    table.rows[: table.used] = 0
    return left


def _correct(table: Table, examples: Examples, left: LeftOut) -> Rows:
    """Fill the table's rows with the correction. Returns each example's held-out correction."""
    held = aligned_zeros(len(examples.classes), table.rows.shape[1])
    weights = examples.weights * examples.shares
    correction.correct(table.rows, table.sizes.classes, examples, weights, left.says, left.scores[0], held)
    return held


def _held_out(copy: Contents, examples: Examples, weighing: Weighing) -> NDArray[np.intp]:
    """The examples that calibration sees: one a story, fewer as they age, and every audit."""
    chosen = representatives(examples)
    if half_life := weighing.settings.half_life:
        places = examples.places[chosen]
        luck = (copy.examples["identity"][places] & np.uint64(0xFFFF)) / 0x10000
        chosen = chosen[
            luck < np.exp2(np.minimum((copy.notes["time"][places] - weighing.now) / half_life, 0))
        ]
    wanted = (copy.notes["audit"][examples.places] > 0) & ~examples.guessed
    wanted[chosen[-min(_MOST_HELD_OUT, _MOST_HELD_OUT_SCORES // len(weighing.classes)) :]] = True
    return np.flatnonzero(wanted)


def _prior(documents: NDArray[np.float64], weighing: Weighing) -> Rows:
    """What the setting `prior` adds to each class's bias."""
    settings = weighing.settings
    learned = np.maximum(documents, 1e-30)
    if isinstance(settings.prior, dict):
        usual = np.mean(list(settings.prior.values()))
        wanted = np.array([settings.prior.get(name, usual) for name in weighing.classes])
    else:
        wanted = {"learned": learned, "smoothed": learned + 1, "uniform": np.ones(len(learned))}[
            settings.prior
        ]
    prior = np.log(wanted / wanted.sum())
    # The correction has learned the labels' prior already. The textbook complement has none.
    if settings.correction or (settings.kind == "complement" and settings.prior == "learned"):
        prior -= np.log(learned / learned.sum())
    return prior.astype(np.float32)  # type: ignore[no-any-return]
