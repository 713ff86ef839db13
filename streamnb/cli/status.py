"""`streamnb status`."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from streamnb.cli.common import Config, counted, printable, read_settings
from streamnb.errors import SettingsError, StreamnbError

Found = dict[str, Any]


def status(
    model: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Describe a model file, and connect to nothing.")
    ] = None,
    worker: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL", help="Ask this worker for drift, not those in the group. May be repeated."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object.")] = False,
    config: Config = None,
) -> None:
    """Show the classes with their thresholds, the lag, the snapshot's age and drift."""
    if any(not url.startswith(("http://", "https://")) for url in worker or ()):
        raise SettingsError("--worker takes an address such as http://127.0.0.1:9464")
    from streamnb.worker.survey import survey

    found = _of_file(model, config) if model else survey(read_settings(config), worker or ())
    if as_json:
        print(json.dumps(found, ensure_ascii=False))
    else:
        for line in (*_deployment(found), *_model(found["model"]), *_drift(found.get("drift"))):
            print(printable(line))
    if found.get("problems"):
        raise StreamnbError("; ".join(found["problems"]))


def _of_file(path: Path, config: Path | None) -> Found:
    from streamnb import archive
    from streamnb.pipeline import Pipeline
    from streamnb.worker.survey import model_status

    snapshot = archive.read(path)
    pipeline = Pipeline(read_settings(config, snapshot), snapshot, drift=False)
    pipeline.refit(force=True)
    return {"file": str(path), "model": model_status(pipeline)}


def _deployment(found: Found) -> Iterator[str]:
    if "file" in found:
        yield f"Model file: {found['file']}"
        return
    yield f"Model: {found['name']}" + (
        f", at label offset {found['model']['offset']}" if found["model"] else ""
    )
    if snapshot := found["snapshot"]:
        yield f"Snapshot: at offset {snapshot['offset']} in {snapshot['store']}, {_age(snapshot['age'])} old"
    else:
        yield "Snapshot: none"
    yield from (f"  {cause}" for cause in found["stores_failed"].values())
    if found["lag"] is None:
        return
    states = Counter(worker["state"] or "not answering over HTTP" for worker in found["workers"])
    workers = ", ".join(f"{count} {state}" for state, count in states.items())
    yield f"Workers: {workers or 'none in the group'}"
    for topic in dict.fromkeys(lag["topic"] for lag in found["lag"]):
        waiting, expired = (
            sum(lag[key] for lag in found["lag"] if lag["topic"] == topic) for key in ("records", "expired")
        )
        yield f"Lag: {counted(waiting, 'record')} of {topic}" + (
            f"; {expired:,} expired unread" * bool(expired)
        )


def _age(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def _model(model: Found | None) -> Iterator[str]:
    if model is None:
        return
    if model["refused"]:
        yield f"Refused for a limit of the model: {counted(model['refused'], 'label')}"
    for name, task in model["tasks"].items():
        yield ""
        waiting = "" if task["ready"] else "; not ready until two classes have enough labels"
        labels = counted(sum(task["labels"].values()), "label")
        yield f"{f'Task {name}' if name else 'Classes'}: {labels}{waiting}"
        classes = task["policy"]["classes"]
        rows = [_row(label, task["labels"].get(label, 0), found) for label, found in classes.items()]
        yield from _table([("class", "labels", "target", "threshold", "audited", ""), *rows] if rows else [])
        if task["policy"]["mix_shifted"]:
            yield "The thresholds follow a class mix in the traffic that differs from the labels'."
        if strangers := task["policy"]["unknown_classes"]:
            yield f"decisions.classes names classes that have no label: {', '.join(strangers)}"
            yield "A recall target on such a class flags every message."


def _row(label: str, count: int, found: Found) -> tuple[str, ...]:
    audits, recall = found["audits"], found["recall"]
    notes = [found["why"], "Tightened by audits." * found["tightened"]]
    if recall:
        notes.append(
            recall["why"] or f"Flagged from {recall['threshold']:.3f}, for a recall of {recall['target']:g}."
        )
    return (
        printable(label).replace("\n", " "),
        f"{count:,}",
        f"{found['target']:g}" if found["target"] else "fixed",
        f"{found['threshold']:.3f}" if found["served"] else "review",
        f"{audits['precision']:.3f} ({audits['low']:.2f}-{audits['high']:.2f}, n={audits['count']})"
        if audits
        else "-",
        " ".join(filter(None, notes)),
    )


def _table(rows: list[tuple[str, ...]]) -> Iterator[str]:
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        yield f"  {'  '.join(cells)}".rstrip()


def _drift(drift: Found | None) -> Iterator[str]:
    if drift is None:
        return
    yield ""
    yield "Drift: ALARM" if drift["alarm"] else "Drift: no alarm"
    for signal in drift["signals"]:
        if signal["alarm"]:
            yield f"  {' '.join(filter(None, (signal['task'], signal['signal'])))}: {signal['detail']}"
    if drift["terms"]:
        terms = (
            f"{term['term']} ({term['reference']:.1%} to {term['recent']:.1%})" for term in drift["terms"]
        )
        yield f"  Surging terms: {', '.join(terms)}"
