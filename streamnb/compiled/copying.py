"""Copying short runs of bytes. A loop or a call of memcpy would spend longer on the length than the bytes."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from streamnb.compiled.decorators import inlined

SLACK = 32
"""The bytes past a run's end that `copy` may read and overwrite. Both arrays must have them."""

_BLOCK = ir.VectorType(ir.IntType(8), SLACK)


def _move_block(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def block(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, values[array]).data
            return builder.bitcast(builder.gep(data, [values[array + 1]]), _BLOCK.as_pointer())

        builder.store(builder.load(block(2), align=1, typ=_BLOCK), block(0), align=1)

    return types.void(target, types.intp, source, types.intp), generate


_move = intrinsic(_move_block)


@inlined
def copy(target: NDArray[np.uint8], at: int, source: NDArray[np.uint8], start: int, end: int) -> int:
    """Write `source[start:end]` from `at` on, and give the place after it."""
    _move(target, at, source, start)
    for done in range(SLACK, end - start, SLACK):
        _move(target, at + done, source, start + done)
    return at + end - start
