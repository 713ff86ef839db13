"""Traffic that is unlike the labels, and a rare class that must not be missed."""

from statistics import fmean

import numpy as np

from benchmarks.corpora import Split
from benchmarks.decisions.harness import BATCH, Data, Outcome, figure, results, served, take, trained
from benchmarks.table import markdown
from streamnb.pipeline import Pipeline
from streamnb.settings import PLAIN_TASK

_TRAFFIC = 20_000


def _mixed(split: Split, name: str, share: float, count: int, replace: bool, seed: int = 0) -> Split:
    """`count` rows in random order, of which `share` have the label `name`."""
    chance, own = np.random.default_rng(seed), np.array(split.labels) == name
    wanted = round(share * count)
    parts = [(own, wanted), (~own, count - wanted)]
    rows = [chance.choice(np.flatnonzero(among), size, replace) for among, size in parts]
    return take(split, chance.permutation(np.concatenate(rows)))


def _worst(outcome: Outcome) -> float:
    return min(precision for precision, count in outcome.by_class().values() if count >= 100)


def _after_usual_traffic(pipeline: Pipeline, usual: Split, shifted: Split, batch: int) -> Outcome:
    """The change comes in mid-stream, and every message after it counts."""
    usual = take(usual, np.random.default_rng(0).choice(len(usual), 4 * BATCH + 77))
    stream = Split(usual.texts + shifted.texts, usual.labels + shifted.labels, usual.ids + shifted.ids)
    whole = served(pipeline, stream, batch)
    return Outcome(*(column[len(usual) :] for column in vars(whole).values()))


def _row(case: str, pipeline: Pipeline, usual: Split, streams: list[Split]) -> list[str]:
    model = pipeline.classifiers[PLAIN_TASK]
    row = [case]
    ways = [[Outcome.of([model.predict(stream.texts)], stream.labels) for stream in streams]]
    ways += [[_after_usual_traffic(pipeline, usual, s, batch) for s in streams] for batch in (BATCH, 10**6)]
    for outcomes in ways:
        worst = [_worst(outcome) for outcome in outcomes]
        spread = f" (lowest {figure(min(worst))})" if len(worst) > 1 else ""
        row.append(f"{figure(fmean(worst))}{spread} / {fmean(o.coverage for o in outcomes):.2f}")
    return row


def class_mix(data: Data) -> str:
    """The worst class's precision / coverage at a target of 0.9, when the class mix changes."""
    train, test = data.splits("thucnews")
    surges = [_mixed(test, name, 0.5, _TRAFFIC, replace=True) for name in sorted(set(test.labels))]
    rows = [_row("thucnews: each class in turn becomes half", trained(train), test, surges)]
    for corpus in ("hotel", "waimai", "weibo2018", "sms_en"):
        train, test = data.splits(corpus)
        rare = min(sorted(set(train.labels)), key=train.labels.count)
        balanced = _mixed(train, rare, 0.5, 2 * train.labels.count(rare), replace=False)
        usual, stream = (_mixed(test, rare, share, _TRAFFIC, replace=True) for share in (0.5, 0.05))
        rows.append(_row(f"{corpus}: balanced labels, 5% in the traffic", trained(balanced), usual, [stream]))
    return markdown(["Case", "Thresholds left alone", f"Batches of {BATCH}", "One batch"], rows)


def recall(data: Data) -> str:
    """A thucnews class cut to 1% of the labels, with a recall target of 0.9; another each draw."""
    train, test = data.splits("thucnews")
    names, rows = sorted(set(train.labels)), []
    for size in (2500, 10_000, 40_000):
        recalls, flagged = [], []
        for draw in range(data.draws):
            name = names[draw % len(names)]
            labels = _mixed(train, name, 0.01, size, replace=False, seed=draw)
            labels = Split(labels.texts, ["yes" if c == name else "no" for c in labels.labels], labels.ids)
            pipeline = trained(labels, classes={"yes": {"recall": 0.9}})
            flags = np.concatenate([result.flagged[:, 0] for result in results(pipeline, test)])
            own = np.array(test.labels) == name
            recalls.append(flags[own].mean())
            flagged.append(flags[~own].mean())
        met = f"{sum(value >= 0.9 for value in recalls)} of {data.draws}"
        rows.append([f"{size:,}", size // 100, met, figure(fmean(recalls)), f"{fmean(flagged):.2f}"])
    return markdown(["Labels", "Positives", "Draws that met it", "Mean recall", "Others flagged"], rows)


def foreign_text(data: Data) -> str:
    """The share that a thucnews model accepts of text of another kind, at a target of 0.9."""
    train, test = data.splits("thucnews")
    pipeline, rows = trained(train), []
    traffic = {name: data.splits(name)[1] for name in ("hotel", "waimai", "openrice", "sms_en")}
    alone = {name: pipeline.classifiers[PLAIN_TASK].predict(split.texts) for name, split in traffic.items()}
    for name, split in traffic.items():
        outcomes = Outcome.of([alone[name]], split.labels), _after_usual_traffic(pipeline, test, split, BATCH)
        rows.append([name, *(f"{outcome.coverage:.1%}" for outcome in outcomes)])
    return markdown(["Text", "`Classifier`", "Pipeline"], rows)
