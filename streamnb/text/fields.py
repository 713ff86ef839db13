"""The categorical and numeric fields that a message has beside its text."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.errors import InputError
from streamnb.settings import messages
from streamnb.text.folding import fold_packed
from streamnb.text.packing import digest, hashes, pack

Fields = Mapping[str, Sequence[Any]]
"""For a field's name, one value a message; None where it is missing."""

LARGEST_NUMBER = 1e15


def check_fields(fields: Fields, names: messages.Fields, count: int) -> None:
    for name, values in fields.items():
        if name not in names.categorical and name not in names.numeric:
            raise InputError(f"the field {name!r} is in neither fields.categorical nor fields.numeric")
        if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != count:
            raise InputError(f"the field {name!r} needs a list of {count} values, one a text")


def categories_of(fields: Fields, names: messages.Fields, count: int) -> NDArray[np.int64]:
    """Messages × categorical fields: the hash of the field's name and folded value, 0 where it is missing."""
    categories = np.zeros((count, len(names.categorical)), np.int64)
    for column, name in enumerate(names.categorical):
        if name in fields:
            spelt = ["" if value is None or value != value else str(value) for value in fields[name]]
            folded = fold_packed(pack(spelt))
            states = np.repeat(hashes(*pack([name])), count)
            digest(*folded, states)
            categories[:, column] = np.where(np.diff(folded.bounds) > 0, states, 0)
    return categories


def numbers_of(fields: Fields, names: messages.Fields, count: int) -> NDArray[np.float64]:
    """Messages × numeric fields, on the scale that the model sees; NaN where one is missing."""
    numbers = np.full((count, len(names.numeric)), np.nan)
    for column, name in enumerate(names.numeric):
        if name in fields:
            values = _floats(name, fields[name])
            if name in names.log_scale:
                values = np.sign(values) * np.log1p(np.abs(values))
            # Rounding hides the last bit of the logarithm, which differs between machines; adding 0 turns
            # -0 into 0. Both would otherwise give one label two identities.
            numbers[:, column] = np.where(np.isnan(values), np.nan, values.astype(np.float32) + 0.0)
    return numbers


def _floats(name: str, values: Sequence[Any]) -> NDArray[np.float64]:
    for kind in set(map(type, values)) - {type(None)}:
        if kind is bool or not issubclass(kind, Real):
            raise InputError(f"the field {name!r} must hold numbers or None, got {kind.__name__}")
    given = np.array(values, object)
    present = np.not_equal(given, None)  # type: ignore[call-overload]
    with np.errstate(invalid="ignore"):
        sound = np.abs(given[present]) <= LARGEST_NUMBER
    if not sound.all():
        raise InputError(
            f"the field {name!r} must hold numbers within ±{LARGEST_NUMBER:g}, or None where it is missing; "
            f"got {given[present][~sound][0]}"
        )
    return given.astype(np.float64)
