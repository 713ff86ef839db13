"""Sixteen float32 values that a kernel handles as one: a cache line, and one to four vector registers.

The loops over classes are too short for the compiler to vectorise, so kernels say it outright. `+ - * /`
work between lanes, or lanes and a number. Each step is plain IEEE arithmetic, so every processor gives the
same bits. Offsets count elements of a C-contiguous array, whatever its shape. An array of int16 is read
as whole numbers, and written to the nearest that it can hold.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from streamnb.compiled.decorators import inlined

LANES = 16
SPAN = 8 * LANES
"""How many values `registers` holds."""

Lanes = Any

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)
_SHORTS = ir.VectorType(ir.IntType(16), LANES)
_ROUNDER = 12582912.0
"""Adding 1.5 × 2^23 rounds a float32, and leaves the whole number in its low bits."""


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


register_model(_LanesType)(_LanesModel)
_LANES = _LanesType()
_REGISTERS = types.CPointer(types.float32)


def width_for(classes: int) -> int:
    """The length of a row with a lane for each class, and room for `last`: in wide rows even of int16."""
    return LANES if classes < LANES else ((classes + 1) // LANES + 1) * LANES


def aligned_zeros(rows: int, width: int, kind: type = np.float32) -> NDArray[Any]:
    """A table that starts on a cache line."""
    flat: NDArray[Any] = np.zeros(rows * width + 2 * LANES, kind)
    skip = -flat.ctypes.data % (LANES * 4) // flat.itemsize
    return flat[skip : skip + rows * width].reshape(rows, width)


def _vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _operation(emit: Callable[..., Any], returns: Any = _LANES) -> Any:
    """An intrinsic from `emit(builder, *vectors)`. A number among its arguments fills every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_vector(context, builder, value, kind) for value, kind in pairs))

    typers = {
        2: lambda _, a: (returns(a), generate),
        3: lambda _, a, b: (returns(a, b), generate),
        5: lambda _, a, b, c, d: (returns(a, b, c, d), generate),
    }
    return intrinsic(typers[emit.__code__.co_argcount])


def _call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _fold(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for half in (8, 4, 2, 1):
        value = combine(value, builder.shuffle_vector(value, value, _INTS([i ^ half for i in range(LANES)])))
    return builder.extract_element(value, _INT(0))


def _exponent(builder: Any, x: Any) -> Any:
    """The whole number e for which x / 2^e lies between √½ and √2."""
    bits = builder.sub(builder.bitcast(x, _INTS), _INTS([0x3F3504F3] * LANES))
    return builder.sitofp(builder.ashr(bits, _INTS([23] * LANES)), _FLOATS)


def _times_two_to(builder: Any, x: Any, whole: Any) -> Any:
    shifted = builder.shl(builder.fptosi(whole, _INTS), _INTS([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(x, _INTS), shifted), _FLOATS)


splat = _operation(lambda _, x: x)
sqrt = _operation(lambda builder, x: _call(builder, "llvm.sqrt.v16f32", _FLOATS, x))
maximum = _operation(lambda builder, a, b: _where_less(builder, a, b, b, a))
minimum = _operation(lambda builder, a, b: _where_less(builder, a, b, a, b))
where_less = _operation(_where_less)
"""`where_less(a, b, then, otherwise)`, lane by lane."""
numbered = _operation(lambda builder, first: builder.fadd(first, _FLOATS([float(i) for i in range(LANES)])))
"""first, first + 1, ..., first + 15."""
total = _operation(lambda builder, x: _fold(builder, x, builder.fadd), types.float32)
largest = _operation(
    lambda builder, x: _fold(builder, x, lambda a, b: _where_less(builder, a, b, b, a)), types.float32
)
_exponents = _operation(_exponent)
_scaled = _operation(_times_two_to)


def _define(instruction: str, *operators: Any) -> None:
    apply = _operation(lambda builder, a, b: getattr(builder, instruction)(a, b))
    for python_operator in operators:
        overload(python_operator, jit_options={"forceinline": True})(
            lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None
        )


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)


def _address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    kind, data = signature.args[0], values[0]
    if kind != _REGISTERS:
        data = context.make_array(kind)(context, builder, data).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


def _holds_lanes(array: Any) -> bool:
    if isinstance(array, types.Array):
        return bool(array.dtype in (types.float32, types.int16) and array.layout == "C")
    return bool(array == _REGISTERS)


def _registers(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        room = cgutils.alloca_once_value(builder, ir.ArrayType(_FLOATS, SPAN // LANES)(None))
        return builder.bitcast(room, ir.FloatType().as_pointer())

    return _REGISTERS(), generate


def _stored(array: Any) -> Any:
    return _SHORTS if array.dtype == types.int16 else _FLOATS


def _shortened(builder: Any, x: Any) -> Any:
    return builder.trunc(builder.bitcast(builder.fadd(x, _FLOATS([_ROUNDER] * LANES)), _INTS), _SHORTS)


def _load(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _stored(array)
        value = builder.load(_address(context, builder, signature, values, kind), align=2, typ=kind)
        return value if kind is _FLOATS else builder.sitofp(value, _FLOATS)

    return (_LANES(array, offset), generate) if _holds_lanes(array) else None


def _store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind, x = _stored(array), values[2]
        if kind is _SHORTS:
            low, high = _FLOATS([-32768.0] * LANES), _FLOATS([32767.0] * LANES)
            x = _where_less(builder, x, low, low, x)
            x = _shortened(builder, _where_less(builder, high, x, high, x))
        builder.store(x, _address(context, builder, signature, values, kind), align=2)

    return (types.void(array, offset, _LANES), generate) if _holds_lanes(array) else None


def _subtract(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = _stored(array)
        address = _address(context, builder, signature, values, kind)
        x = builder.load(address, align=2, typ=kind)
        if kind is _SHORTS:
            x = _call(builder, "llvm.ssub.sat.v16i16", kind, x, _shortened(builder, values[2]))
        else:
            x = builder.fsub(x, values[2])
        builder.store(x, address, align=2)

    return (types.void(array, offset, _LANES), generate) if _holds_lanes(array) else None


def _before(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(_address(context, builder, signature, values, ir.FloatType()), [_INT(-1)])


def _last(_: Any, array: Any, end: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_before(context, builder, signature, values), typ=ir.FloatType())

    return (types.float32(array, end), generate) if _holds_lanes(array) else None


def _set_last(_: Any, array: Any, end: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _before(context, builder, signature, values))

    return (types.void(array, end, types.float32), generate) if _holds_lanes(array) else None


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(array, offset), generate


registers = intrinsic(_registers)
"""`SPAN` zeros to load and store, for as long as the calling function runs.

They stay in the processor's registers if every loop over them is `for lane in range(0, SPAN, LANES)`, which
the compiler unrolls.
"""
load = intrinsic(_load)
"""`load(array, offset)`."""
store = intrinsic(_store)
"""`store(array, offset, lanes)`."""
subtract = intrinsic(_subtract)
"""`subtract(array, offset, lanes)` in place. From int16 it takes at most 32,767 at a time."""
last = intrinsic(_last)
"""`last(array, end)`: the float32 in the four bytes before an offset."""
set_last = intrinsic(_set_last)
"""`set_last(array, end, number)`."""
prefetch = intrinsic(_prefetch)
"""`prefetch(array, offset)` asks for an element of any array ahead of its use. Any offset is safe."""


@inlined
def log(x: Lanes) -> Lanes:
    """The natural logarithm of positive numbers, from the series of 2 artanh((m - 1) / (m + 1))."""
    exponent = _exponents(x)
    mantissa = _scaled(x, 0.0 - exponent)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    return s * (2.0 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7)))) + exponent * 0.6931471805599453


@inlined
def rough_log(x: Lanes) -> Lanes:
    """As `log` to within 0.0001, with no division."""
    exponent = _exponents(x)
    r = _scaled(x, 0.0 - exponent) - 1.0
    return (
        r * (0.99935233 + r * (-0.50246526 + r * (0.35871018 - r * 0.22848202)))
        + exponent * 0.6931471805599453
    )


@inlined
def exp(x: Lanes) -> Lanes:
    """e^x for x up to 88. Anything under -87 counts as -87."""
    x = maximum(x, -87.0)
    whole = (x * 1.4426950408889634 + _ROUNDER) - _ROUNDER
    r = (x - whole * 0.693359375) + whole * 2.12194440e-4
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return _scaled(series, whole)
