"""Counting and rotating the 64 bits of an integer. This exists only inside kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_ZERO_IS_UNDEFINED = ir.IntType(1)(0)  # False, so 0 has 64 zeros.


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    """How many zeros lie below the lowest set bit. It is 64 for 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], _ZERO_IS_UNDEFINED)

    return types.int64(types.int64), generate


@intrinsic
def leading_zeros(_: Any, bits: Any) -> Any:
    """How many zeros lie above the highest set bit. It is 64 for 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctlz(values[0], _ZERO_IS_UNDEFINED)

    return types.int64(types.int64), generate


@intrinsic
def rotated(_: Any, bits: Any, places: Any) -> Any:
    """The bits moved down by so many places. Those that drop out come in at the top."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        shift = builder.module.declare_intrinsic(
            "llvm.fshr", [word], ir.FunctionType(word, [word] * 3)
        )
        return builder.call(shift, [values[0], values[0], values[1]])

    return types.int64(types.int64, types.int64), generate
