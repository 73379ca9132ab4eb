"""Sharing out a batch's worlds among threads.

A thread starts on its own share of `numba.prange`, which its core has cached from the last kernel.
Then it takes whatever the others have not begun, so that unequal cores finish together.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.lanes import first_element


@intrinsic
def _count_one(_: Any, counts: Any, index: Any) -> Any:
    """Add 1 to `counts[index]` atomically, and return what it was."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = first_element(context, builder, counts, values[0])
        one = ir.IntType(counts.dtype.bitwidth)(1)
        return builder.atomic_rmw("add", builder.gep(data, [values[1]]), one, "monotonic")

    return counts.dtype(counts, index), generate


@kernel
def no_claims(worlds: int) -> np.ndarray:
    """How often each world was asked for. A last entry tells that none is left."""
    return np.zeros(worlds + 1, np.int64)


@kernel
def claim(claims: np.ndarray, start: int) -> int:
    """Take the first free world from `start` on, going round. It is -1 if none is left."""
    worlds = len(claims) - 1
    for step in range(0 if claims[worlds] else worlds):
        i = (np.int64(start) + step) % worlds
        if not claims[i] and not _count_one(claims, i):
            return int(i)
    claims[worlds] = 1
    return -1
