"""Seeded scores of a make-believe model, whose true class stands out of Gaussian noise."""

from dataclasses import replace

import numpy as np

from streamnb.decisions import ACCEPT, HeldOut, calibrate
from streamnb.decisions.rules import padded
from streamnb.settings.decisions import DecisionSettings

OVERCONFIDENCE = 7.0


def names(count):
    return tuple(f"c{number:03}" for number in range(count))


def draw(count, mix=(0.25,) * 4, lead=2.2, seed=0):
    """Scores and true classes. For an even mix the true log odds are the scores over OVERCONFIDENCE."""
    chance = np.random.default_rng(seed)
    truth = chance.choice(len(mix), count, p=np.divide(mix, sum(mix)))
    noise = chance.normal(size=(count, len(mix)))
    noise[np.arange(count), truth] += lead
    return (noise * lead * OVERCONFIDENCE).astype(np.float32), truth


def held_out(scores, truth, **columns):
    return replace(HeldOut.of(names(scores.shape[1]), scores, truth), **columns)


def policy_for(scores, truth, **settings):
    return calibrate(held_out(scores, truth), DecisionSettings(**settings))


def decided(policy, scores, familiarity=0.0, unseen=0.0):
    familiarity, unseen = (np.full(len(scores), column, np.float32) for column in (familiarity, unseen))
    return policy.decide(padded(np.asarray(scores), len(policy.classes)), familiarity, unseen)


def precisions(result, truth, rows=slice(None)):
    """Of each class that has accepted predictions."""
    accepted = result.codes[rows] == ACCEPT
    best, truth = result.best[rows][accepted], truth[rows][accepted]
    return {int(served): np.mean(truth[best == served] == served) for served in np.unique(best)}


def coverage(result):
    return np.mean(result.codes == ACCEPT)
