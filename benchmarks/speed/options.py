"""What each option and each other call of `Classifier` costs."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.peers import Recipe, System
from benchmarks.speed.measure import MEASURED_CORE, Plan, interleaved, pinned, seconds
from benchmarks.speed.report import Report, figure
from benchmarks.subject import Streamnb
from streamnb import Classifier

OPTIONS: dict[str, dict[str, Any]] = {
    "Defaults": {},
    "Words": {"text": {"tokenizer": "words"}},
    "Words and characters": {"text": {"tokenizer": "both"}},
    "Term counts": {"text": {"term_frequency": "counts"}},
    "Stop words, negation, contrast": {
        "text": {"remove_stop_words": True, "join_negations": True, "contrast_weight": 2}
    },
    "Bernoulli": {"model": {"kind": "bernoulli"}},
    "Complement": {"model": {"kind": "complement"}},
    "No correction": {"model": {"correction": False}},
    "Chi-squared selection": {"model": {"select": "chi2"}},
}


def _times(work: dict[str, Callable[[], object]], plan: Plan) -> dict[str, list[float]]:
    """One more round than is kept: the first compiles kernels and loads dictionaries."""
    trials = {name: partial(seconds, each, 0.05) for name, each in work.items()}
    return {name: times[1:] for name, times in interleaved(trials, plan.rounds(3) + 1).items()}


def run(plan: Plan, report: Report) -> None:
    corpus, size, path = plan.corpus("thucnews"), plan.size(50_000), plan.folder / "options.snb"
    examples, batch = (corpus.train.texts[:size], corpus.train.labels[:size]), corpus.test.texts
    ours = {name: Streamnb(**changes) for name, changes in OPTIONS.items()}
    systems: dict[str, System] = {**ours, f"Peer on words: {Recipe.name}": Recipe()}
    with pinned(MEASURED_CORE):
        learning = _times({name: partial(each.learn, *examples) for name, each in systems.items()}, plan)
        scoring = _times({name: partial(each.predict, batch) for name, each in systems.items()}, plan)
        model = ours["Defaults"].model
        calls = {
            "`explain`, one headline": partial(model.explain, batch[0]),
            "`explain`, one long document": partial(model.explain, "".join(batch[:300])),
            "`save`": partial(model.save, path),
            "`load`, then one prediction": lambda: Classifier.load(path).predict(batch[:1]),
        }
        others = _times(calls, plan)
    report.table(
        "Options",
        f"Headlines a second, with {size:,} labels of thucnews.",
        ["Option", "`learn` and `refit`", "`predict`"],
        [
            [
                name,
                figure([size / t for t in learning[name]]),
                figure([len(batch) / t for t in scoring[name]]),
            ]
            for name in systems
        ],
    )
    report.table(
        "Explanations and snapshots",
        f"The same model with the defaults. Its snapshot takes {path.stat().st_size / 2**20:.1f} MiB.",
        ["Call", "Milliseconds"],
        [[name, figure([1000 * t for t in times])] for name, times in others.items()],
    )
