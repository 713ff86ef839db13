"""The memory as a refit walks it: story by story, in an order that only the labels themselves decide."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.model.contents import Contents
from streamnb.model.stories import stories


class Examples(NamedTuple):
    """Story s is the examples `stories[s] : stories[s + 1]`. The other arrays have one entry an example."""

    stories: NDArray[np.int64]
    values: NDArray[np.uint32]
    bounds: NDArray[np.int64]
    classes: NDArray[np.int32]
    weights: NDArray[np.float64]
    shares: NDArray[np.float64]
    """How much of its weight an example keeps, being one of several copies."""
    guessed: NDArray[np.bool_]
    places: NDArray[np.intp]
    """Where it is in the contents."""


def arrange(copy: Contents, owners: NDArray[np.int32], factors: NDArray[np.float64]) -> Examples:
    """`owners` and `factors` say how the columns count. The examples come in their identities' order."""
    columns, features = copy.examples["column"], copy.features
    places = np.flatnonzero(owners[columns] >= 0)
    if len(places) < len(features):
        features = features.take(places)
    story = stories(features, owners[columns[places]])
    order = np.argsort(story, kind="stable")
    features, story, places = features.take(order), story[order], places[order]
    classes = owners[columns[places]]
    starts = np.flatnonzero(np.diff(story, prepend=-1))
    return Examples(
        stories=np.append(starts, len(story)),
        values=features.values,
        bounds=features.bounds,
        classes=classes,
        weights=copy.examples["amount"][places] * factors[columns[places]],
        shares=_shares(story, classes),
        guessed=np.array([column.guessed for column in copy.columns])[columns[places]],
        places=places,
    )


def _shares(story: NDArray[np.int32], classes: NDArray[np.int32]) -> NDArray[np.float64]:
    """n copies weigh 1 + log n together. Where they disagree, n counts the majority, which keeps its lead."""
    pairs, counts = np.unique(story.astype(np.int64) << 32 | classes, return_counts=True)
    copies = np.ones(len(story), np.int64)
    np.maximum.at(copies, pairs >> 32, counts)
    shares: NDArray[np.float64] = ((1 + np.log(copies)) / copies)[story]
    return shares


def representatives(examples: Examples) -> NDArray[np.intp]:
    """One person's label from each story. Its place is as good as random, so a majority wins as it should."""
    story = np.repeat(np.arange(len(examples.stories) - 1), np.diff(examples.stories))
    people = np.flatnonzero(~examples.guessed)
    return people[np.diff(story[people], prepend=-1) > 0]
