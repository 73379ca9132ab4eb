"""Eight float32 values that kernels treat as one number: a SIMD register.

Image rows are too short for LLVM's loop vectoriser, whose set-up and remainders then cost more
than the work. Lanes take + - * / < > `max` and `min` with each other and with plain numbers,
and `math.sqrt`. A comparison gives a mask, for & and `where`.
`load`, `store` and `gather` move them from and to arrays. All of this exists only inside kernels.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from unreal_blocks.kernels import CHECKS_BOUNDS, inline_kernel

WIDTH = 8
Lanes = Any

_REGISTER = ir.VectorType(ir.FloatType(), WIDTH)
_SUFFIX = f"v{WIDTH}f32"  # LLVM's name for that type
_FLAGS = ("contract", "nsz")
_PAGE = 4096  # bytes


class _LanesType(types.Type):
    def __init__(self, element: str) -> None:
        super().__init__(f"lanes({element})")


_FLOATS, _MASK = _LanesType("float32"), _LanesType("bool")


@register_model(_LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        mask = ir.VectorType(ir.IntType(1), WIDTH)
        super().__init__(manager, kind, _REGISTER if kind == _FLOATS else mask)


def _as_lanes(context: Any, builder: Any, value: Any, kind: types.Type) -> Any:
    """Repeat a plain number in every lane."""
    if isinstance(kind, _LanesType):
        return value
    return _repeated(builder, context.cast(builder, value, kind, types.float32))


def _repeated(builder: Any, number: Any) -> Any:
    empty = ir.VectorType(number.type, WIDTH)(ir.Undefined)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _emitter(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    return generate


def _define(operation: Any, result: _LanesType, emit: Callable[..., Any]) -> None:
    type_callable(operation)(
        lambda _: lambda a, b: result if _LanesType in (type(a), type(b)) else None
    )
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(operation, *kinds)(_emitter(emit))


_define(operator.add, _FLOATS, lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS))
_define(operator.sub, _FLOATS, lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
_define(operator.mul, _FLOATS, lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS))
_define(operator.truediv, _FLOATS, lambda builder, a, b: builder.fdiv(a, b, flags=_FLAGS))
_define(operator.lt, _MASK, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.gt, _MASK, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(max, _FLOATS, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(min, _FLOATS, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(operator.and_, _MASK, lambda builder, a, b: builder.and_(a, b))


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return _FLOATS(number), _emitter(lambda builder, lanes: lanes)


@intrinsic
def count_up(_: Any) -> Any:
    """0, 1, 2, ..."""
    return _FLOATS(), _emitter(lambda builder: _REGISTER(list(range(WIDTH))))


def _call(builder: Any, name: str, result: Any, *operands: Any, **options: Any) -> Any:
    """One of LLVM's own functions."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = builder.module.declare_intrinsic(f"llvm.{name}", fnty=kind)
    return builder.call(function, operands, **options)


@intrinsic
def least(_: Any, lanes: Any) -> Any:
    """The smallest lane, as a plain number. None may be NaN."""

    def emit(builder: Any, lanes: Any) -> Any:
        name = f"vector.reduce.fmin.{_SUFFIX}"
        return _call(builder, name, ir.FloatType(), lanes, fastmath=("nnan",))

    return types.float32(lanes), _emitter(emit)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, as a plain number."""

    def emit(builder: Any, lanes: Any) -> Any:
        zero = ir.FloatType()(0)
        return _call(builder, f"vector.reduce.fadd.{_SUFFIX}", zero.type, zero, lanes)

    return types.float32(lanes), _emitter(emit)


@intrinsic
def bits_of(_: Any, mask: Any) -> Any:
    """The mask as an integer, whose lowest bit is the first lane."""

    def emit(builder: Any, mask: Any) -> Any:
        return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), _emitter(emit)


@inline_kernel
def any_lane(mask: Lanes) -> bool:
    return bits_of(mask) != 0


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    return _FLOATS(mask, a, b), _emitter(lambda builder, *operands: builder.select(*operands))


type_callable(math.sqrt)(lambda _: lambda lanes: _FLOATS if lanes == _FLOATS else None)
lower_builtin(math.sqrt, _LanesType)(
    _emitter(lambda builder, lanes: _call(builder, f"sqrt.{_SUFFIX}", _REGISTER, lanes))
)


@intrinsic
def floor(_: Any, lanes: Any) -> Any:
    """Each lane rounded down to a whole number."""

    def emit(builder: Any, lanes: Any) -> Any:
        return _call(builder, f"floor.{_SUFFIX}", _REGISTER, lanes)

    return _FLOATS(lanes), _emitter(emit)


def first_element(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """A pointer to it, for an intrinsic that is given an array of this `kind`."""
    return cgutils.create_struct_proxy(kind)(context, builder, value=array).data


def _data(context: Any, builder: Any, kind: Any, array: Any, dtype: Any = types.float32) -> Any:
    if (kind.dtype, kind.layout) != (dtype, "C"):
        raise TypeError(f"Lanes need a C-contiguous {dtype} array.")
    return first_element(context, builder, kind, array)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = _data(context, builder, signature.args[0], values[0])
    return builder.bitcast(builder.gep(data, [values[1]]), _REGISTER.as_pointer())


@intrinsic
def _load(_: Any, array: Any, start: Any) -> Any:
    """array.flat[start : start + WIDTH]"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _FLOATS(array, types.intp), generate


@intrinsic
def _store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """array.flat[start : start + WIDTH] = lanes"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        # The fence stops LLVM from making this a masked store, five times slower on AMD's Zen 3.
        lanes = _call(builder, f"arithmetic.fence.{_SUFFIX}", _REGISTER, values[2])
        builder.store(lanes, _address(context, builder, signature, values), align=4)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def _gather(_: Any, array: Any, indices: Any) -> Any:
    """array.flat[indices]. The indices are lanes of whole numbers, so at most 2**24."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = _data(context, builder, array, values[0])
        whole = builder.fptosi(values[1], ir.VectorType(ir.IntType(32), WIDTH))
        found = _REGISTER(ir.Undefined)
        for lane in map(ir.IntType(32), range(WIDTH)):
            address = builder.gep(data, [builder.extract_element(whole, lane)])
            found = builder.insert_element(found, builder.load(address), lane)
        return found

    return _FLOATS(array, _FLOATS), generate


@intrinsic
def _match(_: Any, array: Any, start: Any, bits: Any, wanted: Any) -> Any:
    """The mask of array.flat[start : start + WIDTH] & bits == wanted, for an array of uint32."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(32)
        register = ir.VectorType(word, WIDTH)
        data = _data(context, builder, array, values[0], types.uint32)
        address = builder.bitcast(builder.gep(data, [values[1]]), register.as_pointer())
        bits, wanted = (_repeated(builder, builder.trunc(it, word)) for it in values[2:])
        return builder.icmp_unsigned(
            "==", builder.and_(builder.load(address, align=4), bits), wanted
        )

    return _MASK(array, types.intp, types.int64, types.int64), generate


@inline_kernel
def _checked_match(array: np.ndarray, start: int, bits: int, wanted: int) -> Lanes:
    if not 0 <= start <= array.size - WIDTH:
        raise IndexError("lanes are matched out of bounds")
    return _match(array, start, bits, wanted)


@inline_kernel
def _checked_load(array: np.ndarray, start: int) -> Lanes:
    if not 0 <= start <= array.size - WIDTH:
        raise IndexError("lanes are loaded from out of bounds")
    return _load(array, start)


@inline_kernel
def _checked_store(array: np.ndarray, start: int, lanes: Lanes) -> None:
    if not 0 <= start <= array.size - WIDTH:
        raise IndexError("lanes are stored out of bounds")
    _store(array, start, lanes)


@inline_kernel
def _checked_gather(array: np.ndarray, indices: Lanes) -> Lanes:
    if bits_of((indices > -1) & (indices < array.size)) != 2**WIDTH - 1:  # NaN is neither.
        raise IndexError("lanes are gathered from out of bounds")
    return _gather(array, indices)


load = _checked_load if CHECKS_BOUNDS else _load
store = _checked_store if CHECKS_BOUNDS else _store
gather = _checked_gather if CHECKS_BOUNDS else _gather
match = _checked_match if CHECKS_BOUNDS else _match


@inline_kernel
def any_below(array: np.ndarray, start: int, count: int, limit: float) -> bool:
    """Tries `count` values from array.flat[start] on. There must be WIDTH or more."""
    least = spread(np.inf)
    for strip in range(0, count, WIDTH):
        least = min(load(array, start + min(strip, count - WIDTH)), least)
    return any_lane(least < limit)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Begin to fetch array.flat[index] into the cache, even if that is out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data, number = first_element(context, builder, array, values[0]), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [values[1]]), ir.IntType(8).as_pointer())
        hints = number(0), number(2), number(1)  # read, L2, data
        _call(builder, "prefetch.p0", ir.VoidType(), address, *hints)

    return types.void(array, types.intp), generate


@inline_kernel
def read_ahead(array: np.ndarray, index: int) -> None:
    """Fetch what lies a page further on. The processor does that by itself only within a page."""
    prefetch(array, index + _PAGE // array.itemsize)
