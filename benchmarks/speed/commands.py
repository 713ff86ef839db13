"""The commands on one core, start-up included."""

import csv
import sys
from functools import partial
from pathlib import Path

from benchmarks.peers import FastText
from benchmarks.speed import inputs, measure
from benchmarks.speed.measure import STREAMNB, Plan, interleaved, ratios
from benchmarks.speed.report import Report, Target, figure


def fasttext_model(plan: Plan) -> Path:
    """The file that the plain programs load."""
    path = plan.folder / "fasttext.bin"
    if not path.exists():
        peer, train = FastText(), plan.corpus("thucnews").train
        peer.learn(train.texts, train.labels)
        peer.model.save_model(str(path))
    return path


def _require_lines(path: Path, expected: int) -> None:
    with path.open("rb") as file:
        if (found := sum(1 for _ in file)) != expected:
            raise RuntimeError(f"expected {expected} predictions in {path}, got {found}")


def run(plan: Plan, report: Report) -> None:
    corpus, folder, many = plan.corpus("thucnews"), plan.folder, plan.size(1_000_000)
    some, few, model = many // 10, many // 100, folder / "commands.snb"
    train = inputs.write_lines(
        folder / "train.jsonl", inputs.labelled(corpus.train.texts, corpus.train.labels)
    )
    files = {
        size: inputs.write_lines(folder / f"{size}.jsonl", inputs.unlabelled(corpus.test.texts, size))
        for size in (1, few, some, many)
    }
    with (folder / "in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate((corpus.test.texts * 100)[:some])])

    def learn() -> tuple[float, float]:
        model.unlink(missing_ok=True)
        return measure.run(*STREAMNB, "learn", train, "--model", model)

    def predict(source: Path, output: str, *options: str) -> tuple[float, float]:
        (folder / output).unlink(missing_ok=True)
        return measure.run(
            *STREAMNB, "predict", source, "--model", model, "--output", folder / output, *options
        )

    def script(source: Path, output: str) -> tuple[float, float]:
        (folder / output).unlink(missing_ok=True)
        return measure.run(sys.executable, "-m", "benchmarks.plain.predict", peer, source, folder / output)

    peer = fasttext_model(plan)
    ours, theirs = f"`predict`, {many:,} lines", f"fastText script, {many:,} lines"
    trials = {
        "`--help`": partial(measure.run, *STREAMNB, "--help"),
        f"`learn`, {len(corpus.train):,} lines": learn,
        "`predict`, one line": partial(predict, files[1], "out.jsonl"),
        "fastText script, one line": partial(script, files[1], "out.jsonl"),
        f"`predict`, {some:,} lines": partial(predict, files[some], "out.jsonl"),
        ours: partial(predict, files[many], "ours.jsonl"),
        theirs: partial(script, files[many], "theirs.jsonl"),
        f"`predict`, CSV to CSV, {some:,} rows": partial(predict, folder / "in.csv", "out.csv"),
        f"`predict --explain`, {few:,} lines": partial(predict, files[few], "out.jsonl", "--explain"),
        f"`evaluate`, {len(corpus.train):,} lines": partial(
            measure.run, *STREAMNB, "evaluate", train, "--json"
        ),
    }
    # Kernels are compiled once for each installation, not for each start.
    learn()
    predict(files[1], "out.jsonl", "--explain")
    results = interleaved(trials, plan.rounds(3))
    for name in ("ours.jsonl", "theirs.jsonl"):
        _require_lines(folder / name, many)
    times = {name: [time for time, _ in runs] for name, runs in results.items()}
    work = f"`streamnb predict` on {many:,} lines, start-up included"
    report.target(
        work, "a fastText script with the same output", ratios(times[theirs], times[ours]), Target(2, 5)
    )
    report.table(
        "Commands",
        "Headlines of thucnews, from file to file, with start-up and with the kernels already compiled. "
        "The rows of `predict` also show how time and memory grow with the file.",
        ["Command", "Seconds", "Peak MiB"],
        [[name, figure(times[name]), figure([peak for _, peak in runs])] for name, runs in results.items()],
    )
