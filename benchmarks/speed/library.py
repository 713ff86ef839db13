"""`Classifier` beside the peers, in one process on one core."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from benchmarks.peers import FastText, Recipe, River, System, VowpalWabbit
from benchmarks.speed.measure import MEASURED_CORE, Plan, fastest, interleaved, pinned, ratios, seconds
from benchmarks.speed.report import Report, Target, figure
from benchmarks.subject import Streamnb

Work = Mapping[str, Callable[[], object]]
Rates = dict[str, list[float]]

_DRIVER = "Vowpal Wabbit, driver"
_COLUMNS = (Streamnb.name, FastText.name, VowpalWabbit.name, _DRIVER, River.name, Recipe.name)


@dataclass(frozen=True)
class Workload:
    title: str
    corpus: str
    labels: int
    batch: int
    scoring: Target


WORKLOADS = (
    Workload("headlines, 10 classes", "thucnews", 90_000, 10_000, Target(5, 10)),
    Workload("titles, 24 classes", "weibo_hot", 90_000, 10_000, Target(5, 10)),
    Workload("posts, 2 classes", "weibo2018", 10_000, 10_000, Target(5, 10)),
    Workload("long documents, 20 classes", "fudan", 300, 150, Target(2, 5)),
    Workload("descriptions, 119 classes", "iflytek", 4_000, 1_500, Target(2, 5)),
)


def race(ours: Work, peers: Work, texts: int, rounds: int) -> Rates:
    """Texts a second. After one trial run each, only the peers within half of the fastest go on."""

    def rate(work: Callable[[], object]) -> float:
        return texts / seconds(work, at_least=0.05)

    first = {name: [rate(work)] for name, work in {**ours, **peers}.items()}
    best = max(first[name][0] for name in peers)
    going_on = {**ours, **{name: work for name, work in peers.items() if first[name][0] > best / 2}}
    return first | interleaved({name: partial(rate, work) for name, work in going_on.items()}, rounds)


def _one_by_one(system: System, texts: list[str]) -> None:
    for text in texts:
        system.predict_one(text)


def _measure(workload: Workload, plan: Plan) -> dict[str, Rates]:
    corpus, size = plan.corpus(workload.corpus), plan.size(workload.labels)
    examples = corpus.train.texts[:size], corpus.train.labels[:size]
    batch = (corpus.test.texts + corpus.train.texts)[: workload.batch]
    singles = batch[: workload.batch // 20]
    ours, wabbit, five_passes = Streamnb(), VowpalWabbit(), FastText(5)
    peers = [FastText(1), wabbit, River(), Recipe()]

    def against(own: Callable[[], object], theirs: Work, texts: int, rounds: int) -> Rates:
        return race({ours.name: own}, theirs, texts, plan.rounds(rounds))

    one_pass = {peer.name: partial(peer.learn, *examples) for peer in peers}
    five = {five_passes.name: partial(five_passes.learn, *examples)}
    batches = {peer.name: partial(peer.predict, batch) for peer in peers}
    batches[_DRIVER] = partial(wabbit.predict_with_driver, batch)
    calls = {peer.name: partial(_one_by_one, peer, singles) for peer in peers}
    return {
        "learn": against(partial(ours.count, *examples), one_pass, size, 3),
        "refit": against(partial(ours.learn, *examples), five, size, 7),
        "batch": against(partial(ours.predict, batch), batches, len(batch), 5),
        "single": against(partial(_one_by_one, ours, singles), calls, len(singles), 5),
    }


def run(plan: Plan, report: Report) -> None:
    with pinned(MEASURED_CORE):
        measured = {workload: _measure(workload, plan) for workload in WORKLOADS}
    rows = []
    for key, work, target in (
        ("batch", "`predict`, batches", None),
        ("single", "`predict`, one text a call", Target(1, 2)),
        ("learn", "`learn`", Target(3, 5)),
        ("refit", "`learn` and `refit`", Target(3, 5)),
    ):
        for workload, results in measured.items():
            rates, title = results[key], f"{work}: {workload.title}"
            rows.append([title, *(figure(rates[name]) if name in rates else "" for name in _COLUMNS)])
            ours = rates.pop(Streamnb.name)
            peer = fastest({name: rate for name, rate in rates.items() if len(rate) == len(ours)})
            passes = {"learn": ", one pass", "refit": ", 5 passes"}.get(key, "")
            report.target(title, peer + passes, ratios(ours, rates[peer]), target or workload.scoring)
    sizes = "; ".join(f"{each.corpus} {plan.size(each.labels):,} and {each.batch:,}" for each in WORKLOADS)
    report.table(
        "In Python",
        "Texts a second, from raw text to a label and a confidence. The peers make one pass, except beside "
        "`learn` and `refit`. A peer under half the speed of the fastest runs once. "
        f"Labels learned and texts a batch: {sizes}.",
        ["Work", *_COLUMNS],
        rows,
    )
