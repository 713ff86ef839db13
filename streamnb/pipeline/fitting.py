"""Outputs made to fit the broker's limit, so that no record can block its partition."""

import base64
import hashlib
from collections.abc import Callable
from typing import Any

import msgspec

from streamnb.messages import Fault, Records
from streamnb.messages.labels import decode_keys
from streamnb.messages.outputs import DeadLetter
from streamnb.messages.reading import Messages
from streamnb.pipeline.outcomes import Outgoing
from streamnb.pipeline.writing import topic_name
from streamnb.settings.messages import Fields

_encode = msgspec.json.encode

_ESSENTIAL = ("prediction", "confidence", "decision", "reason", "threshold", "audit", "flags")
_LONGEST_ID = 256


def fitting_key(key: bytes | None, size: int, max_bytes: int) -> bytes | None:
    """The key of an output of `size` bytes. One that leaves it too little room gives way to its SHA-256."""
    if key and len(key) + size > max_bytes and len(key) > max_bytes // 2:
        return hashlib.sha256(key).hexdigest().encode()
    return key


def _longest(spell: Callable[[int], bytes], length: int, room: int) -> bytes:
    """`spell` of about the greatest count, up to `length`, that fits the room; or of 0 if none does."""
    bare, count = spell(0), min(length, room)
    while count > 0 and len(bare) < room:
        spelt = spell(count)
        if len(spelt) <= room:
            return spelt
        count = int(count * 0.99 * (room - len(bare)) / (len(spelt) - len(bare)))
    return bare


def dead_letters(records: Records, faults: list[Fault], max_bytes: int) -> Outgoing:
    letters = Outgoing(faults=faults)
    for fault in faults:
        key, value = _dead_letter(records, fault, max_bytes)
        letters.keys.append(key)
        letters.values.append(value)
    return letters


def _dead_letter(records: Records, fault: Fault, max_bytes: int) -> tuple[bytes | None, bytes]:
    original, topic = records.values[fault.index], topic_name(records)
    place = topic, records.partition, fault.offset, f"{topic}:{records.partition}:{fault.offset}"

    def spell(count: int) -> bytes:
        letter = DeadLetter(fault.cause, fault.detail, *place, truncated=count < len(original or b""))
        if original is not None:
            try:
                letter.value = original[:count].decode()
            except UnicodeDecodeError as error:
                if letter.truncated and error.reason == "unexpected end of data":
                    letter.value = original[: error.start].decode()
                else:
                    letter.value_base64 = base64.b64encode(original[:count]).decode()
        return _encode(letter)

    length = len(original or b"")
    value = spell(min(length, max_bytes))
    key = fitting_key(records.keys[fault.index], len(value), max_bytes)
    room = max_bytes - len(key or b"")
    return key, value if len(value) <= room else _longest(spell, length, room)


def cut_prediction(value: bytes, room: int, whole: Messages, fields: Fields) -> bytes:
    """Give up, in turn, the input's unused fields, all but the answers, and the end of the text.

    `whole` holds the one message. Until the text is cut, the record still comes back as a label with the
    message's own identity.
    """
    record: dict[str, Any] = decode_keys(value) | {"truncated": True}
    text, given_id = whole.texts[0], whole.given_ids[0]
    used = {fields.id: given_id, fields.time: whole.given_times[0]}
    used |= {path: column[0] for path, column in (whole.fields or {}).items()}
    message = {path: own for path, own in used.items() if own is not None}

    def spell(count: int) -> bytes:
        if "input" in record:
            record["input"] = message | {fields.text[0]: text[:count]}
        return _encode(record)

    if len(value := spell(len(text))) <= room:
        return value
    record = _essentials(record)
    if len(value := spell(len(text))) <= room:
        return value
    if len(spell(0)) > room // 2:
        message = {path: own for path, own in message.items() if len(str(own)) <= _LONGEST_ID}
        record["id"] = given_id[:_LONGEST_ID] if isinstance(given_id, str) else message.get(fields.id)
    if len(value := _longest(spell, len(text), room)) <= room:
        return value
    return _encode({"origin": record["origin"], "truncated": True})


def _essentials(record: dict[str, Any]) -> dict[str, Any]:
    kept = (*_ESSENTIAL, "id", "model", "origin", "input", "truncated")
    essentials = {key: value for key, value in record.items() if key in kept}
    if "tasks" in record:
        essentials["tasks"] = {
            task: {key: value for key, value in decode_keys(answer).items() if key in _ESSENTIAL}
            for task, answer in decode_keys(record["tasks"]).items()
        }
    return essentials
