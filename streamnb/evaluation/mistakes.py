"""The predictions that are most wrong, and the labels that most likely are."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from streamnb.evaluation.dataset import Dataset, Examples, Indices
from streamnb.evaluation.trial import Outcome, Round

MISTAKES = 20
SUSPECTS = 50
_SHOWN = 240
"""The characters of a text that a report shows."""
_EVIDENCE = 30


@dataclass(frozen=True)
class Case:
    row: int
    id: str | None
    text: str
    label: str
    prediction: str
    confidence: float
    label_probability: float


@dataclass(frozen=True)
class Mistake:
    case: Case
    story: int
    evidence: list[tuple[str, float]]
    """Pieces of the text or fields, with how far each favours the prediction over the label."""
    runs: list[tuple[str, float]]
    """The text as it is shown, cut where the weight changes."""


def _case(dataset: Dataset, examples: Examples, outcome: Outcome, place: int) -> Case:
    message, truth = examples.messages[outcome.tested[place]], outcome.truth[place]
    text = dataset.texts[message]
    return Case(
        dataset.rows[message],
        dataset.ids[message],
        text if len(text) <= _SHOWN else text[:_SHOWN] + "…",
        examples.classes[truth],
        examples.classes[outcome.predicted[place]],
        float(outcome.confidence[place]),
        float(outcome.probabilities[place, truth]),
    )


def _wrong(outcome: Outcome) -> Indices:
    return np.flatnonzero(~outcome.right & (outcome.predicted >= 0))


def worst(dataset: Dataset, examples: Examples, round: Round, so_far: list[Mistake]) -> list[Mistake]:
    """The surest wrong predictions so far, one a story, each explained by the model that made it."""
    outcome = round.outcome
    found, wrong = {mistake.story: mistake for mistake in so_far}, _wrong(outcome)
    bar = so_far[-1].case.confidence if len(so_far) == MISTAKES else 0
    for place in wrong[np.argsort(-outcome.confidence[wrong], kind="stable")]:
        if outcome.confidence[place] <= bar or len(found) == len(so_far) + MISTAKES:
            break
        if (story := int(examples.stories[outcome.tested[place]])) not in found:
            found[story] = _explained(dataset, examples, round, int(place), story)
    return sorted(found.values(), key=lambda mistake: -mistake.case.confidence)[:MISTAKES]


def _explained(dataset: Dataset, examples: Examples, round: Round, place: int, story: int) -> Mistake:
    case, message = (
        _case(dataset, examples, round.outcome, place),
        examples.messages[round.outcome.tested[place]],
    )
    fields = {name: values[message] for name, values in dataset.fields.items()} or None
    text, model = dataset.texts[message], round.model
    pieces = model.explain(text, case.prediction, fields).pieces
    rivals = model.explain(text, case.label, fields).pieces if case.label in model.classes else []
    # Each class cuts the text into other pieces, so the label's weights are spread over their characters.
    against = np.zeros(len(text))
    for piece in rivals:
        if piece.start is not None and piece.end is not None:
            against[piece.start : piece.end] += piece.weight / (piece.end - piece.start)
    of_fields = {piece.text: piece.weight for piece in rivals if piece.start is None}
    weights: dict[str, float] = defaultdict(float)
    runs, shown = [], 0
    for piece in pieces:
        if piece.start is None or piece.end is None:
            weights[piece.text] += piece.weight - of_fields.get(piece.text, 0)
            continue
        weight = piece.weight - float(against[piece.start : piece.end].sum())
        weights[piece.text[:_EVIDENCE]] += weight
        runs += [(case.text[shown : piece.start], 0.0), (case.text[piece.start : piece.end], weight)]
        shown = piece.end
    runs = [run for run in (*runs, (case.text[shown:], 0.0)) if run[0]]
    return Mistake(case, story, sorted(weights.items(), key=lambda pair: -abs(pair[1]))[:6], runs)


def suspects(dataset: Dataset, examples: Examples, outcome: Outcome) -> list[Case]:
    """Labels that a model which never saw them finds far less likely than another class.

    The other class must be at least as probable as it is, on average, for its own labels. So a class that
    the model is unsure of everywhere is not held to the standard of an easy one.
    """
    own = outcome.probabilities[np.arange(len(outcome.truth)), outcome.truth]
    count = len(examples.classes)
    usual = np.bincount(outcome.truth, own, count) / np.maximum(
        np.bincount(outcome.truth, minlength=count), 1
    )
    wrong = _wrong(outcome)
    wrong = wrong[outcome.confidence[wrong] >= usual[outcome.predicted[wrong]]]
    # A class that the model could not learn says nothing against its labels.
    wrong = wrong[own[wrong] < usual[outcome.truth[wrong]] / 2]
    ranked = wrong[np.argsort(own[wrong] / usual[outcome.truth[wrong]], kind="stable")]
    return [_case(dataset, examples, outcome, place) for place in ranked[:SUSPECTS]]
