import numpy as np
import pytest

from streamnb.messages.blobs import Blobs
from streamnb.messages.records import Bundle

SIZES = [[], [0], [None], range(300), [70_000, None, 0, 1, None], [2] * 70_000]


def made(sizes):
    return [None if size is None else np.random.default_rng(size).bytes(size) for size in sizes[:400]] + [
        bytes(size) for size in sizes[400:]
    ]


@pytest.mark.parametrize("sizes", SIZES, ids=len)
@pytest.mark.parametrize("piece", [None, 1, 15, 16])
def test_values_come_apart_as_they_went_in(sizes, piece):
    values = given = made(sizes)
    if piece:
        given = Bundle()
        for start in range(0, len(values) + 1, piece):
            given.extend(values[start : start + piece])
    blobs = Blobs.of(given)
    assert blobs.apart() == list(given) == values
    assert blobs.lines() == b"".join((value or b"") + b"\n" for value in values)
    assert blobs.sizes.tolist() == [size or 0 for size in sizes]
    assert not blobs.data[blobs.starts + blobs.sizes].any()
    assert blobs.at(np.arange(len(values))[::-2]).apart() == values[::-2]


@pytest.mark.parametrize("stray", ["text", 7, [], {}, 1.5, object()], ids=lambda stray: type(stray).__name__)
def test_only_bytes_and_none_are_taken(stray):
    with pytest.raises(TypeError):
        Blobs.of([b"a", stray, None])
