"""A refit: from a copy of the state to the fused table, and to held-out scores for calibration."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.lanes import aligned_zeros
from streamnb.model import correction, moments
from streamnb.model.blending import blend
from streamnb.model.columns import ERA, Weighing
from streamnb.model.contents import Contents
from streamnb.model.evidence import Evidence
from streamnb.model.examples import Examples, arrange, representatives
from streamnb.model.gaussians import Gaussians
from streamnb.model.labels import NOTES
from streamnb.model.leaving_out import Counted, LeftOut, leave_out
from streamnb.model.likelihoods import (
    KINDS,
    Rows,
    Say,
    absence,
    add_floor,
    familiarity,
    highest_tally,
    to_entries,
)
from streamnb.model.rows import blank_rows, is_halved, unit_for
from streamnb.model.scoring import to_rows
from streamnb.model.selection import select, selective
from streamnb.model.table import Table
from streamnb.settings.model import ModelSettings

_MOST_HELD_OUT = 100_000
_MOST_HELD_OUT_SCORES = 4_000_000
_SPARE_ROWS = 50_000
_BERNOULLI_SPREAD = 5.0
# Of the likelihood, the correction and the numeric fields. A label must count before the next refit.
_USUAL_WEIGHTS = (0.3, 0.6, 1.0)
_LEAST_WEIGHTS = (0.02, 0.0, 0.0)


@dataclass(frozen=True)
class Fit:
    """A table, and how it does on examples that were left out of it."""

    table: Table
    scores: Rows
    truth: NDArray[np.int32]
    familiarity: Rows
    notes: NDArray[Any]

    @classmethod
    def blank(cls, weighing: Weighing, buckets: int) -> Fit:
        """For fewer than two classes."""
        scores, truth = np.zeros((0, len(weighing.classes)), np.float32), np.zeros(0, np.int32)
        return cls(Table.blank(weighing, buckets), scores, truth, np.zeros(0, np.float32), np.zeros(0, NOTES))


def refit(copy: Contents, settings: ModelSettings) -> Fit:
    """The result depends on nothing else. `copy`, from `contents(state, for_refit=True)`, is used up."""
    names = tuple(sorted({column.name for column in copy.columns if not column.guessed}))
    weighing = Weighing(names, settings, _now(copy, settings.half_life))
    if len(names) < 2:
        return Fit.blank(weighing, len(copy.frequencies))

    owners, factors = weighing.of(copy.columns)
    examples = arrange(copy, owners, factors)
    evidence = Evidence(copy, owners, factors, len(names))
    copy.drop_features()
    if selective(settings):
        select(evidence, settings)
    examples = examples._replace(
        values=to_rows(examples.values, evidence.index, highest_tally(settings.kind))
    )
    if settings.correction:
        evidence.discount(examples)
    else:
        examples.shares[:] = 1
    if settings.half_life:
        evidence.fade()
    table = _unfilled(copy, weighing, evidence)
    # The sizes are known, so from here on the cells hold entries in place of counts.
    to_entries(evidence.cells.counts, KINDS[settings.kind], settings.alpha)
    left = _left_out(table, evidence, examples)
    chosen = _held_out(copy, examples, weighing)
    numbers = copy.numbers[examples.places[chosen]]
    scores, correction_weight = _combine(table, examples, left, chosen, numbers)

    prior = _prior(evidence.documents[: len(names)], weighing)
    table.constants[1, : len(names)] += prior
    table.constants[0] *= table.likelihood_weight
    table = _fused(table, evidence, correction_weight)
    notes = copy.notes.take(examples.places[chosen])
    return Fit(table, scores + prior, examples.classes[chosen], left.familiarity[chosen], notes)


def _now(copy: Contents, half_life: float | None) -> float:
    """The moment that ages count from: a high quantile, so that a few wrong dates cannot age the rest."""
    if not half_life or not copy.columns:
        return 0.0
    people = ~np.array([column.guessed for column in copy.columns])[copy.examples["column"]]
    if times := np.sort(copy.notes["time"][people]).tolist():
        return float(times[int(0.98 * (len(times) - 1))])
    return max(column.era for column in copy.columns) * ERA * half_life


def _unfilled(copy: Contents, weighing: Weighing, evidence: Evidence) -> Table:
    settings = weighing.settings
    idf = settings.correction if settings.idf is None else settings.idf
    ceiling = float(np.log(evidence.labels + 1) + 0.001)
    gaussians = None
    if copy.numbers.shape[1]:
        owners, factors = weighing.of(copy.columns)
        sums = np.zeros((evidence.classes, *copy.moments.shape[1:3]))
        np.add.at(sums, owners, moments.sums(copy.moments) * factors[:, None, None])
        gaussians = Gaussians(sums, settings.variance_floor)
    table = Table(
        weighing=weighing,
        index=evidence.index,
        rows=blank_rows(evidence.rows + evidence.rows // 8 + _SPARE_ROWS, evidence.width, settings),
        used=evidence.rows,
        constants=aligned_zeros(2, evidence.width),
        say=Say(ceiling, float(idf), idf or settings.correction),
        sizes=evidence.sizes(settings.alpha),
        gaussians=gaussians,
    )
    if settings.kind == "bernoulli":
        table.constants[0, : evidence.classes] = sum(
            absence(counts, 1 + idf * (ceiling - familiarity(evidence.cells.frequencies[rows])), table.sizes)
            for rows, counts in evidence.blocks()
        )
    return table


def _left_out(table: Table, evidence: Evidence, examples: Examples) -> LeftOut:
    """The table's rows are borrowed for the entries, since with many classes they are most of the memory."""
    count, kind = len(examples.classes), KINDS[table.weighing.settings.kind]
    says = np.zeros(len(examples.values), np.float32)  # With their padding, since lanes overrun.
    left = LeftOut(aligned_zeros(count, evidence.width), says, np.empty(count, np.float32))
    unit = unit_for(table.rows, evidence.cells.counts.max(initial=0))
    evidence.spread(table.rows, weight=1 / unit)
    counted = Counted(
        table.rows, evidence.cells.frequencies.astype(np.float32), unit, 0.5 * is_halved(table.rows)
    )
    counted.frequencies[0] = -2.0 * len(says) - 1  # Whatever is added or taken away, the unseen stay unseen.
    sizes = table.sizes._replace(
        occurrences=table.sizes.occurrences.copy(), documents=table.sizes.documents.copy()
    )
    leave_out(counted, sizes, table.constants[0], table.say, kind, examples, left)
    table.rows[: table.used] = 0
    return left


def _combine(
    table: Table, examples: Examples, left: LeftOut, chosen: NDArray[np.intp], numbers: NDArray[np.float64]
) -> tuple[Rows, float]:
    """Put the correction in the table. Returns the chosen examples' scores, and the correction's weight."""
    classes, truth = table.sizes.classes, examples.classes[chosen]
    scores = left.scores.take(chosen, axis=0)[:, :classes]
    numeric = []
    if table.gaussians:
        numeric = [
            table.gaussians.left_out(numbers, truth, examples.weights[chosen]).sum(axis=1).astype("f4")
        ]
    if not table.weighing.settings.correction:
        return sum(numeric, scores), 0.0
    damping = 1.0
    if table.weighing.settings.kind == "bernoulli" and len(scores):
        # Its absent-feature term can set classes of unlike sizes hundreds apart, which no correction undoes.
        damping = _BERNOULLI_SPREAD / max(float(np.median(scores.std(axis=1))), _BERNOULLI_SPREAD)
        left.scores[:] *= damping
        scores *= damping
    held = correction.correct(table.rows, classes, examples, left)
    parts = [scores, held.take(chosen, axis=0)[:, :classes], *numeric]
    usual, least = np.array([_USUAL_WEIGHTS, _LEAST_WEIGHTS])[:, : len(parts)]
    weights = blend(parts, truth, usual, least)
    # The finished correction is better than the one that scored these examples, so it needs less help.
    weights = weights * [0.7, 1, 1][: len(parts)]
    table.likelihood_weight, table.gaussian_weight = weights[0] * damping, weights[-1]
    single = weights.astype(np.float32)
    table.constants[1] = correction.take_bias(table.rows) * single[1]
    for weight, part in zip(single, parts, strict=True):
        part *= weight
    for part in parts[1:]:
        scores += part
    return scores, float(single[1])


def _fused(table: Table, evidence: Evidence, correction_weight: float) -> Table:
    """Weigh the correction in the table's rows, and add the likelihoods and the familiarities."""
    familiarities, weight = familiarity(evidence.cells.frequencies), float(table.likelihood_weight)
    sizes, stored = table.sizes, table.rows
    rarest = np.log(float(sizes.occurrences.max()) / sizes.alpha + sizes.vocabulary)
    unit = unit_for(stored, correction_weight * correction.LARGEST + weight * rarest)
    kept, lasts = (
        correction_weight * unit_for(stored, correction.LARGEST) / unit,
        stored.view(np.float32)[:, -1],
    )
    if table.weighing.settings.kind == "multinomial":
        for rows in evidence.runs():
            add_floor(stored[rows], kept, weight / unit, sizes)
            evidence.spread(stored[rows], rows.start, weight / unit)
            lasts[rows] = familiarities[rows]
    else:
        for rows, counts in evidence.blocks():
            stored[rows] *= kept
            table.add_likelihoods(stored[rows], counts)
            lasts[rows] = familiarities[rows]
    lasts[0] = familiarities[0]
    return replace(table, unit=unit)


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
    # Undoing the prior of a class that has aged away must not lift it above all the others.
    learned = np.maximum(documents, max(1, documents.sum() / 1000) if settings.correction else 1e-30)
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
