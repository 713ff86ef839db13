"""The ways to divide labels into those that a model learns and those that test it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamnb.errors import InputError
from streamnb.evaluation.dataset import Examples, Indices

Method = Literal["k_fold", "test_file", "time", "test_then_train"]

_FIRST_STEP = 20
_GROWTH = 0.05


@dataclass(frozen=True)
class Split:
    learn: Indices
    test: Indices
    continues: bool = False
    """Whether the model of the split before it goes on learning."""


@dataclass(frozen=True)
class Plan:
    method: Method = "k_fold"
    folds: int = 5
    test_share: float = 0.2
    seed: int = 0

    def splits(self, examples: Examples) -> list[Split]:
        match self.method:
            case "k_fold":
                splits = k_fold(examples, self.folds, self.seed)
            case "test_file":
                splits = [Split(np.flatnonzero(~examples.held_back), np.flatnonzero(examples.held_back))]
            case "time":
                splits = [by_time(examples, self.test_share)]
            case "test_then_train":
                splits = in_turn(examples)
        if not any(len(split.test) for split in splits):
            raise InputError(f"none of the {len(examples):,} labels is left to test with: more are needed")
        return splits


def k_fold(examples: Examples, folds: int, seed: int) -> list[Split]:
    """Whole stories, the largest first, each dealt to the fold that has least of its class."""
    _, story, sizes = np.unique(examples.stories, return_inverse=True, return_counts=True)
    if len(sizes) < folds:
        raise InputError(f"{folds} folds need {folds} different stories, and there are {len(sizes)}")
    classes = np.zeros(len(sizes), np.intp)
    np.maximum.at(classes, story, examples.truth)
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), classes, -sizes))
    loads, totals = [[0] * folds for _ in examples.classes], [0] * folds
    dealt = np.empty(len(sizes), np.intp)
    for index, own, size in zip(order.tolist(), classes[order].tolist(), sizes[order].tolist(), strict=True):
        dealt[index] = fold = min(zip(loads[own], totals, range(folds), strict=True))[2]
        loads[own][fold] += size
        totals[fold] += size
    return [Split(np.flatnonzero(dealt[story] != n), np.flatnonzero(dealt[story] == n)) for n in range(folds)]


def by_time(examples: Examples, test_share: float) -> Split:
    """The newest labels test. One moment is never cut, and reposts of older stories are left out."""
    times = examples.times
    if untimed := int(np.isnan(times).sum()):
        raise InputError(
            f"a split by time needs a time on every label, and {untimed:,} of {len(times):,} have none: "
            "name their column with --time-column"
        )
    moments, earlier = np.unique(np.sort(times), return_index=True)
    if len(moments) < 2:
        raise InputError("a split by time needs labels of at least two different times")
    cut = moments[1:][np.abs(earlier[1:] - (1 - test_share) * len(times)).argmin()]
    older = times < cut
    known = np.isin(examples.stories, examples.stories[older])
    return Split(np.flatnonzero(older), np.flatnonzero(~known))


def in_turn(examples: Examples) -> list[Split]:
    """Each run of labels is tested, then learned: in time order if all have times, else in the file's."""
    timed = not np.isnan(examples.times).any()
    order = np.argsort(examples.times, kind="stable") if timed else np.arange(len(examples))
    known = np.zeros(len(examples), np.bool_)
    splits: list[Split] = []
    start, end = 0, _FIRST_STEP
    while end < len(order):
        learn = order[start:end]
        start, end = end, end + max(_FIRST_STEP, math.ceil(end * _GROWTH))
        known[examples.stories[learn]] = True
        coming = order[start:end]
        splits.append(Split(learn, coming[~known[examples.stories[coming]]], continues=bool(splits)))
    return splits
