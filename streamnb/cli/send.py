"""`streamnb send`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamnb.cli.common import Config, DryRun, counted, printable, read_settings, say
from streamnb.cli.reading import reads_files
from streamnb.cli.rows import BadRows, Strict
from streamnb.errors import InputError, SettingsError
from streamnb.files.options import ReadOptions
from streamnb.messages import Cause, Fault, Records

if TYPE_CHECKING:
    from collections.abc import Iterator

    from streamnb.files.batch import Batch
    from streamnb.kafka import Publisher
    from streamnb.messages.reading import Messages
    from streamnb.settings import Settings


def _files(kind: str, spelt_also: str, help: str) -> Any:
    return typer.Option(f"--{kind}", f"--{spelt_also}", metavar="FILE", help=f"{help}; - is standard input.")


@reads_files
def send(
    labelled: Annotated[list[Path] | None, _files("labelled", "labeled", "Labels to learn")] = None,
    unlabelled: Annotated[
        list[Path] | None, _files("unlabelled", "unlabeled", "Messages to classify")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="The source of every label, for `labels undo`.")
    ] = None,
    dry_run: DryRun = False,
    strict: Strict = False,
    config: Config = None,
    *,
    reading: ReadOptions,
) -> None:
    """Publish a file to the labelled or the unlabelled topic."""
    if not labelled and not unlabelled:
        raise SettingsError("name a file with --labelled or --unlabelled")
    if source is not None and not (labelled and source.strip() and source.isprintable()):
        raise SettingsError("--source needs a name, and goes with --labelled")
    settings = read_settings(config)
    for paths, has_labels in ((labelled, True), (unlabelled, False)):
        for path in paths or ():
            file = _File(path, has_labels, settings, reading, BadRows(strict))
            if dry_run:
                _survey(file)
            else:
                _publish(file, source if has_labels else None)


@dataclass
class _File:
    path: Path
    labelled: bool
    settings: Settings
    reading: ReadOptions
    bad: BadRows

    def batches(self) -> Iterator[tuple[Batch, Messages]]:
        """Each batch, judged as a worker would judge it."""
        from streamnb.files.reader import read
        from streamnb.messages.labels import LabelReader
        from streamnb.messages.reading import MessageReader

        reader = (
            LabelReader(self.settings, needs_time=False) if self.labelled else MessageReader(self.settings)
        )
        for batch in read(self.path, self.settings, self.reading, labelled=self.labelled):
            yield batch, reader.read(batch.records)


def _survey(file: _File) -> None:
    from streamnb.messages.survey import Survey

    survey = Survey()
    for batch, messages in file.batches():
        file.bad.report(batch, messages.faults)
        survey.add(messages)
    print(printable(f"{file.path}: {counted(file.bad.rows, 'row')}, {file.bad.bad:,} bad"))
    for line in survey.lines(file.labelled):
        print(printable(f"  {line}"))
    print("Nothing was published.")
    file.bad.finish(survey.messages)


def _publish(file: _File, source: str | None) -> None:
    from streamnb.kafka import Cluster
    from streamnb.messages.labels import with_source

    topics, sent = file.settings.topic_names, 0
    topic = topics.labelled if file.labelled else topics.unlabelled[0]
    with Cluster(file.settings) as cluster, cluster.publisher(topic) as publisher:
        try:
            for batch, messages in file.batches():
                if source:
                    messages.values = [
                        with_source(own, source, file.settings.fields) for own in messages.values
                    ]
                values, keys, too_large = _sendable(batch.records, messages, publisher)
                file.bad.report(batch, [*messages.faults, *too_large])
                publisher.send(values, keys)
                sent += len(values)
                if str(file.path) == "-":
                    publisher.flush()
        except InputError, KeyboardInterrupt:
            if sent:
                publisher.flush()
                say(f"The first {counted(sent, 'record')} had been sent to {topic}.")
            raise
    file.bad.finish(sent)
    print(printable(f"Sent {counted(sent, 'record')} from {file.path} to {topic}."))


def _sendable(
    records: Records, messages: Messages, publisher: Publisher
) -> tuple[list[bytes], list[bytes | None], list[Fault]]:
    """The values, their keys (the ids), and the faults of those that the topic would refuse."""
    values, keys, faults = [], [], []
    for row, value, id_ in zip(messages.rows, messages.values, messages.ids, strict=True):
        key = id_.encode() if id_ else None
        if (size := len(value) + len(key or b"")) > publisher.max_bytes:
            detail = f"{size} bytes, and {publisher.topic} takes at most {publisher.max_bytes}"
            faults.append(Fault(row, records.offsets[row], Cause.RECORD_TOO_LARGE, detail))
        else:
            values.append(value)
            keys.append(key)
    return values, keys, faults
