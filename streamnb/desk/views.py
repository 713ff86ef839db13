"""A report as one self-contained page, or as a workbook."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from markupsafe import Markup

from streamnb.desk.report import Count, Group, Report, TaskReport
from streamnb.files.cells import Cell
from streamnb.files.writing import Table, write_workbook
from streamnb.pages import bar_chart, render

NO_CLASS, ALL, NO_SOURCE = "(no class)", "(all)", "(no source)"

_CHARTED_CLASSES = 11
_COUNTS = ("messages", "accepted", "review", "abstained", "undecided share")


def page(report: Report) -> str:
    charts = {name: _charts(report, task) for name, task in report.tasks.items()}
    return render(
        "streamnb.desk", "report.html", report=report, charts=charts, no_class=NO_CLASS, no_source=NO_SOURCE
    )


def _charts(report: Report, task: TaskReport) -> list[Markup]:
    days = [f"{day:%m-%d}" for day in report.dates]
    volumes = [
        (name or NO_CLASS, [group.days[day].messages for day in report.dates])
        for name, group in task.classes.items()
    ]
    series = dict(volumes[:_CHARTED_CLASSES])
    if rest := volumes[_CHARTED_CLASSES:]:
        name = rest[0][0] if len(rest) == 1 else f"({len(rest)} more)"
        series[name] = list(map(sum, zip(*(counts for _, counts in rest), strict=True)))
    totals = [task.overall.days[day] for day in report.dates]
    undecided = {
        "review 待审": [count.review / max(count.messages, 1) for count in totals],
        "abstained 弃权": [count.abstain / max(count.messages, 1) for count in totals],
    }
    return [
        bar_chart("Messages by class and day 每日各类消息量", days, series),
        bar_chart(
            "Undecided share by day 每日未决比例", days, undecided, y_tick=lambda share: f"{share * 100:.3g}%"
        ),
    ]


def workbook(report: Report, path: Path) -> None:
    audit = ("audits", "audited precision", "precision low", "precision high", "precision target")
    tables = {
        "Classes": (("class", *_COUNTS, *audit), _classes),
        "Days": (("day", "class", *_COUNTS), _days),
        "Terms": (("class", "term", "share of messages", "texts drawn"), _terms),
        "Reasons": (("reason", "messages"), lambda report, task: task.reasons),
        "Labels": (
            ("source", "labels"),
            lambda report, task: [(name or NO_SOURCE, n) for name, n in task.sources],
        ),
    }
    summary: list[Sequence[Cell]] = [
        ("model", report.name),
        ("since", report.since.isoformat(" ", "seconds")),
        ("until", report.until.isoformat(" ", "seconds")),
        ("messages", report.messages),
        *(("note", note) for note in report.notes),
    ]
    sheets: dict[str, Table] = {"Summary": (("item", "value"), summary)}
    first = 0 if any(report.tasks) else 1
    for title, (header, rows) in tables.items():
        named = [(name, *row)[first:] for name, task in report.tasks.items() for row in rows(report, task)]
        sheets[title] = (("task", *header)[first:], named)
    write_workbook(path, sheets | {"Flags": (("flag", "messages"), report.flags)})


def _groups(task: TaskReport) -> list[tuple[str, Group]]:
    return [(ALL, task.overall), *((name or NO_CLASS, group) for name, group in task.classes.items())]


def _rounded(*shares: float | None) -> tuple[float | None, ...]:
    return tuple(None if share is None else round(share, 4) for share in shares)


def _counts(count: Count) -> tuple[Cell, ...]:
    return count.messages, count.accept, count.review, count.abstain, *_rounded(count.undecided)


def _classes(report: Report, task: TaskReport) -> Iterator[Sequence[Cell]]:
    for name, group in _groups(task):
        seen = group.audited
        audit = (
            (seen.count, *_rounded(seen.precision, seen.low, seen.high)) if seen else (0, None, None, None)
        )
        yield name, *_counts(group.total), *audit, group.target


def _days(report: Report, task: TaskReport) -> Iterator[Sequence[Cell]]:
    """No row sums others, so that a pivot table may."""
    for day in report.dates:
        for name, group in _groups(task)[1:]:
            yield day.isoformat(), name, *_counts(group.days[day])


def _terms(report: Report, task: TaskReport) -> Iterator[Sequence[Cell]]:
    for name, group in _groups(task):
        for term, share in group.terms:
            yield name, term, *_rounded(share), group.texts
