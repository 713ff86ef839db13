"""From results to the JSON of predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.copying import SLACK
from streamnb.decisions import ACCEPT, DECISIONS, REASONS, Result, audit_draw
from streamnb.messages import Records
from streamnb.messages.blobs import Blobs, Places
from streamnb.pipeline.assembly import CODE, PHRASES, WIDTH, assemble, rank
from streamnb.pipeline.intake import Inputs
from streamnb.settings import PLAIN_TASK, Settings

Notes = dict[tuple[int, int], dict[str, Any]]
"""Further members of predictions, by message and by the task's number. One past the last is the top level."""

_ENCODER = msgspec.json.Encoder()
_encode = _ENCODER.encode

_VERDICTS = [
    b"," + _encode({"decision": decision} | ({"reason": reason} if reason else {}))[1:-1] + b',"threshold":'
    for decision, reason in zip(DECISIONS, REASONS, strict=True)
]
_NUMBERS_AND_MARKS = 64
"""More than the digits and punctuation of one answer, or of the rest of a line."""


@dataclass(frozen=True)
class _Vocabulary:
    classes: list[list[str]]
    arrays: tuple[Blobs, Places]
    room: int
    """For a line, without what the streams add."""


def topic_name(records: Records) -> str:
    """A file's name need not be UTF-8."""
    return records.topic.encode(errors="replace").decode()


class PredictionWriter:
    def __init__(self, settings: Settings) -> None:
        self._rates = {task: settings.task(task).decisions.audit_rate for task in settings.task_names}
        self.audits = any(self._rates.values())
        slots = {f"slot{number}": path for number, path in enumerate(settings.fields.kept)}
        fields = [(slot, Any, None) for slot in slots]
        self._kept = msgspec.defstruct("Kept", fields, rename=slots, omit_defaults=True, gc=False)
        self._vocabulary = self._spell([[] for _ in self._rates])

    def write(
        self,
        records: Records,
        messages: Inputs,
        results: Mapping[str, Result],
        identities: NDArray[np.uint64],
        notes: Notes,
        model: str,
    ) -> Blobs:
        classes = [result.classes for result in results.values()]
        if (vocabulary := self._vocabulary).classes != classes:
            vocabulary = self._vocabulary = self._spell(classes)
        answers = np.empty((len(results), len(messages), WIDTH), np.int32)
        for own, names, result in zip(answers, classes, results.values(), strict=True):
            rank(result.padded, len(names), result.best, result.codes, result.thresholds, own)
        accepted = answers[:, :, CODE] == ACCEPT
        audited = self._audited(accepted, identities)
        shown = (accepted == audited).any(axis=0)
        noted = np.zeros((len(messages), len(results) + 1), np.bool_)
        for place, note in notes.items():
            noted[place] = True
            shown[place[0]] |= "flags" in note
        origin = f"{topic_name(records)}:{records.partition}:"
        ending = b"," + _encode({"model": model, "origin": origin})[1:-2]
        inputs = messages.packed_values.at(np.flatnonzero(shown))
        streams: Any = (
            messages.spelt_ids,
            _ENCODER.encode_lines(map(self._kept, *messages.kept.values(), strict=True))
            if messages.kept
            else b"",
            b"".join(_encode(notes[place])[1:-1] + b"\n" for place in sorted(notes)),
            ending + bytes(SLACK),
        )
        room = (
            sum(map(len, streams)) + int(inputs.sizes.sum()) + len(messages) * (vocabulary.room + len(ending))
        )
        out = np.empty(room + SLACK, np.uint8)
        streams = tuple(np.frombuffer(stream, np.uint8) for stream in streams)
        offsets = _offsets(records.offsets, messages.rows)
        bounds = assemble(answers, audited, vocabulary.arrays, streams, inputs, noted, shown, offsets, out)
        return Blobs(out, bounds[:-1], bounds[1:])

    def _audited(self, accepted: NDArray[np.bool_], identities: NDArray[np.uint64]) -> NDArray[np.bool_]:
        if not self.audits:
            return np.zeros_like(accepted)
        draws = {rate: audit_draw(identities, rate) for rate in set(self._rates.values())}
        drawn: NDArray[np.bool_] = np.array([draws[rate] for rate in self._rates.values()])
        return accepted & drawn

    def _spell(self, classes: list[list[str]]) -> _Vocabulary:
        words, blocks = [*PHRASES, *_VERDICTS], []
        room = common = sum(map(len, PHRASES)) + max(map(len, _VERDICTS)) + _NUMBERS_AND_MARKS
        for number, (task, rate) in enumerate(self._rates.items()):
            before, after = b",", b""
            if task != PLAIN_TASK:
                before = (b"," if number else b',"tasks":{') + _encode(task) + b":{"
                after = b"}}" if number == len(classes) - 1 else b"}"
            block, names = [before, b',"audit":' + _encode(rate), after], list(map(_encode, classes[number]))
            blocks.append(len(words))
            words += block + names
            room += common + sum(map(len, block)) + 4 * max(map(len, names), default=0)
        return _Vocabulary(classes, (Blobs.of(words), np.array(blocks, np.int64)), room)


def _offsets(offsets: Sequence[int], rows: Sequence[int]) -> Places:
    if isinstance(offsets, range):
        every = np.arange(offsets.start, offsets.stop, offsets.step, dtype=np.int64)
    else:
        every = np.fromiter(offsets, np.int64, len(offsets))
    return every if len(rows) == len(every) else every[np.array(rows, np.intp)]
