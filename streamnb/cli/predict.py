"""`streamnb predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from streamnb.cli.common import Config, counted, read_settings, say
from streamnb.cli.reading import reads_files
from streamnb.cli.rows import BadRows, Strict
from streamnb.errors import SettingsError
from streamnb.files.options import ReadOptions


@reads_files
def predict(
    model: Annotated[Path, typer.Option("--model", "-m", metavar="PATH", help="The model file.")],
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="Else standard input.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A .jsonl, .csv, .tsv or .xlsx file to write."),
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add the evidence for and against.")] = False,
    strict: Strict = False,
    config: Config = None,
    *,
    reading: ReadOptions,
) -> None:
    """Classify a file or standard input with a model file."""
    from streamnb import archive
    from streamnb.files.predictions import prediction_writer
    from streamnb.files.reader import read
    from streamnb.pipeline import Pipeline

    for needed in (file, model):
        if output and needed and output.is_file() and needed.is_file() and output.samefile(needed):
            raise SettingsError(f"--output would overwrite {needed}: name another file")
    snapshot = archive.read(model)
    pipeline = Pipeline(read_settings(config, snapshot), snapshot, drift=False)
    pipeline.refit(force=True)
    if not pipeline.ready:
        say(f"{model} has too few labels: expect reviews and abstentions until two classes have enough.")
    for warning in pipeline.warnings():
        say(warning)
    bad = BadRows(strict)
    with prediction_writer(output, pipeline.settings) as writer:
        for batch in read(file, pipeline.settings, reading):
            scored = pipeline.score(batch.records, max_bytes=sys.maxsize, explain=explain)
            writer.write(batch, scored.lines, bad.report(batch, scored.dead.faults))
        bad.finish(bad.rows - bad.bad)
    if output:
        say(f"Wrote {counted(bad.rows - bad.bad, 'prediction')} to {output}.")
