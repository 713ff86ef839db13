"""Telling the user about the rows of a file that could not be used."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from streamnb.cli.common import counted, say
from streamnb.errors import InputError
from streamnb.messages import Cause, Fault

if TYPE_CHECKING:
    from streamnb.files.batch import Batch

Strict = Annotated[bool, typer.Option("--strict", help="Stop with an error at a bad row.")]

_LISTED = 20


class BadRows:
    """Names each bad row of one file on standard error.

    Rows with no label share one line at the end: a table of predictions is often labelled only in part.
    """

    def __init__(self, strict: bool) -> None:
        self.rows = self.bad = 0
        self._strict, self._name = strict, ""
        self._unlabelled, self._first_unlabelled = 0, list[int]()

    def report(self, batch: Batch, faults: Iterable[Fault]) -> dict[int, str]:
        """Returns the cause of each of the `faults`, by row number."""
        self._name = batch.records.topic
        rejected, unlabelled = {}, set()
        for fault in faults:
            rejected[fault.offset] = f"{fault.cause}: {fault.detail}"
            if fault.cause == Cause.MISSING_LABEL:
                unlabelled.add(fault.offset)
        for number, cause in sorted((batch.faults | rejected).items()):
            line = f"{self._name}, row {number}: {cause}"
            if self._strict:
                raise InputError(line)
            if number not in unlabelled:
                say(line)
        self._unlabelled += len(unlabelled)
        self._first_unlabelled = [*self._first_unlabelled, *sorted(unlabelled)][:_LISTED]
        self.rows += len(batch.records) + len(batch.faults)
        self.bad += len(rejected) + len(batch.faults)
        return rejected

    def finish(self, used: int) -> None:
        """Sum the file up. One that has rows, of which none was `used`, is an error."""
        if self._unlabelled:
            numbers = ", ".join(f"row {number}" for number in self._first_unlabelled)
            more = " and more" if self._unlabelled > _LISTED else ""
            say(f"{self._name}: the label is missing in {counted(self._unlabelled, 'row')}: {numbers}{more}")
        if self.rows and not used:
            raise InputError(f"{self._name}: none of its rows could be used")
        if self.bad:
            say(f"{self._name}: {self.bad:,} of {counted(self.rows, 'row')} could not be used")
