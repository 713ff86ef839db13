"""What was served and labelled in a span, gathered from the topics."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

import numpy as np

from streamnb.decisions import Measured
from streamnb.desk.history import NONE, Entries, History
from streamnb.desk.log import LabelLog
from streamnb.desk.terms import texts_of, word_counts
from streamnb.desk.volumes import Days, Volumes
from streamnb.files.progress import progress
from streamnb.kafka import Cluster
from streamnb.settings import Settings

TOP_TERMS = 20

Terms = list[tuple[str, float]]
"""Words, each with the share of the messages that hold it."""


@dataclass
class Count:
    accept: int = 0
    review: int = 0
    abstain: int = 0

    @property
    def messages(self) -> int:
        return self.accept + self.review + self.abstain

    @property
    def undecided(self) -> float | None:
        """The share that was not accepted."""
        return 1 - self.accept / self.messages if self.messages else None


@dataclass
class Group:
    """The messages of one class, or of all."""

    total: Count = field(default_factory=Count)
    days: dict[date, Count] = field(default_factory=lambda: defaultdict(Count))
    audited: Measured | None = None
    target: float | None = None
    terms: Terms = field(default_factory=list)
    texts: int = 0
    """How many texts the terms come from."""

    @property
    def short(self) -> bool:
        """Whether the audits put its precision under the target, beyond sampling error."""
        return bool(self.audited and self.target and self.audited.high < self.target)


@dataclass
class TaskReport:
    overall: Group
    classes: dict[str | None, Group]
    """The largest first. None holds the abstentions."""
    reasons: list[tuple[str, int]]
    sources: list[tuple[str | None, int]]
    """The standing labels that were given in the span, by their source."""


@dataclass
class Report:
    name: str
    since: datetime
    until: datetime
    dates: list[date]
    messages: int
    tasks: dict[str, TaskReport]
    flags: list[tuple[str, int]]
    notes: list[str]


def gather(settings: Settings, cluster: Cluster, days: Days) -> Report:
    volumes, notes = _read_predictions(settings, cluster, days)
    log = LabelLog(settings, cluster)
    history = History(log, cluster.offsets([log.partition], days.since)[log.partition])
    labels = history.entries[history.standing_labels()]
    labels = labels[(labels["labelled_at"] >= days.since) & (labels["labelled_at"] < days.until)]
    tasks = {task: _task_report(task, volumes, history, labels) for task in settings.task_names}
    notes += _add_terms(tasks, volumes, settings, cluster)
    first = min((day for task in tasks.values() for day in task.overall.days), default=days.dates[-1])
    since, until = (datetime.fromtimestamp(moment, days.zone) for moment in (days.since, days.until))
    dates = [day for day in days.dates if day >= first]
    return Report(
        settings.name, since, until, dates, volumes.messages, tasks, volumes.flags.most_common(), notes
    )


def _read_predictions(settings: Settings, cluster: Cluster, days: Days) -> tuple[Volumes, list[str]]:
    volumes, topic, notes = Volumes(settings, days), settings.topic_names.predictions, []
    with cluster.reader(topic, days.since) as reader:
        starts = dict(reader.positions)
        kept = cluster.offsets(reader.topic.partitions, "earliest")
        if any(0 < offset == starts[partition.number] for partition, offset in kept.items()):
            notes.append(f"Older records have left {topic}, so the start of this span may be missing.")
        with progress("Reading the predictions", sum(reader.ends.values()) - sum(starts.values())) as show:
            for records in reader.to_end():
                volumes.add(records)
                show(sum(reader.positions.values()) - sum(starts.values()), "")
    if volumes.repeats:
        notes.append(f"{volumes.repeats:,} predictions were delivered again, and are counted once.")
    if volumes.unreadable:
        notes.append(f"{volumes.unreadable:,} records of {topic} are not predictions, and are left out.")
    if unanswered := [task for task, counts in volumes.counts.items() if volumes.messages and not counts]:
        asked = f"the task {unanswered[0]!r}" if unanswered[0] else "the plain task"
        notes.append(f"No prediction answers {asked}: give this command the workers' settings.")
    return volumes, notes


def _task_report(task: str, volumes: Volumes, history: History, labels: Entries) -> TaskReport:
    overall, reasons = Group(), Counter[str]()
    classes: dict[str | None, Group] = defaultdict(Group)
    for (day, name, decision, reason), count in volumes.counts[task].items():
        for group in (overall, classes[name]):
            for tally in (group.total, group.days[volumes.days.dates[day]]):
                tally.accept += count * (decision == "accept")
                tally.review += count * (decision == "review")
                tally.abstain += count * (decision == "abstain")
        if reason:
            reasons[reason] += count
    labels, names = labels[history.of_task(labels, task)], history.names
    audits = labels[(labels["audit"] > 0) & (labels["served"] != NONE)]
    overall.audited = _measured(audits)
    for code in np.unique(audits["served"]):
        classes[names[code]].audited = _measured(audits[audits["served"] == code])
    targets = history.log.settings.task(task).decisions
    for name, group in classes.items():
        if name is not None and targets.fixed_threshold(name) is None:
            group.target = targets.target(name)
    sources = Counter({names[code]: count for (code,), count in history.tally(labels["source"]).items()})
    largest_first = sorted(
        classes.items(), key=lambda item: (item[0] is None, -item[1].total.messages, item[0])
    )
    return TaskReport(overall, dict(largest_first), reasons.most_common(), sources.most_common())


def _measured(audits: Entries) -> Measured | None:
    return Measured.of(audits["served"] == audits["name"], audits["audit"]) if len(audits) else None


def _add_terms(
    tasks: Mapping[str, TaskReport], volumes: Volumes, settings: Settings, cluster: Cluster
) -> list[str]:
    for sample in volumes.samples.values():
        sample.trim()
    every = (pair[1] for sample in volumes.samples.values() for own in sample.drawn.values() for pair in own)
    drawn = {one.origin: one for one in every}
    texts = texts_of(drawn, settings, cluster)
    for task, report in tasks.items():
        holding: dict[str, float] = defaultdict(float)
        for name, group in report.classes.items():
            found = [texts[one.origin] for _, one in volumes.samples[task].drawn[name] if one.origin in texts]
            shares = {word: count / len(found) for word, count in word_counts(found).items()}
            group.terms, group.texts = _top(shares), len(found)
            report.overall.texts += len(found)
            for word, share in shares.items():
                holding[word] += share * group.total.messages / max(report.overall.total.messages, 1)
        report.overall.terms = _top(holding)
    if len(texts) == len(drawn):
        return []
    return [
        f"{len(drawn) - len(texts):,} of the {len(drawn):,} texts drawn for the top terms have left "
        "the unlabelled topic, so the terms lean towards recent and undecided messages."
    ]


def _top(shares: Mapping[str, float]) -> Terms:
    return sorted(shares.items(), key=lambda item: (-item[1], item[0]))[:TOP_TERMS]
