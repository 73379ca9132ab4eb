"""Counting the bits of a 64-bit integer, in one instruction. This exists only inside kernels."""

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
