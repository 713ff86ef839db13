"""Records made from plain values."""

import json

from streamnb.messages import Records
from streamnb.settings.root import validated


def settings(**values):
    return validated(values)


def encoded(message):
    raw = message is None or isinstance(message, bytes)
    return message if raw else json.dumps(message, ensure_ascii=False).encode()


def records(*messages, start=0):
    return Records.of([encoded(message) for message in messages], "news", start)


def causes(faults):
    return [(fault.index, fault.cause) for fault in faults]


def write_lines(path, messages):
    path.write_bytes(b"".join(encoded(message) + b"\n" for message in messages))
    return path
