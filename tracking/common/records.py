"""Records that mypy can check and kernels can read.

A subclass of `Record` declares the fields. `dtype_of` makes the NumPy type with those fields, and a
batch's state is an array of that type. In a kernel, one element has the class's attributes.
"""

from typing import Any, get_type_hints

import numpy as np

_NUMBERS = {float: np.float64, int: np.int64, bool: np.bool_, complex: np.complex128}


class Record:
    """It is never instantiated. A field is a number, or an array that `array` describes."""


def array(*shape: int, dtype: Any = float) -> Any:
    return np.dtype((dtype, shape))


def dtype_of(record: type[Record]) -> np.dtype:
    fields = []
    for name, kind in get_type_hints(record).items():
        fields.append((name, getattr(record, name) if kind is np.ndarray else _NUMBERS[kind]))
    return np.dtype(fields, align=True)
