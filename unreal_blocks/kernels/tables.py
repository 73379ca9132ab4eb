"""Short tables: storing each member's own number of rows, and putting rows in order."""

import numpy as np

from unreal_blocks.kernels import kernel


def store(table: np.ndarray, member: int, rows: np.ndarray) -> np.ndarray:
    """Write one member's rows into a padded table, which grows if it must."""
    if len(rows) > table.shape[1]:
        grown = np.zeros((len(table), len(rows) * 5 // 4, *table.shape[2:]), table.dtype)
        grown[:, : table.shape[1]] = table
        table = grown
    # As bytes, because NumPy copies records one field at a time.
    table[member, : len(rows)].view(np.uint8)[:] = rows.view(np.uint8)
    return table


@kernel
def largest_first(values: np.ndarray) -> np.ndarray:
    """The indices of a few values. np.argsort takes ten times as long to compile."""
    order = np.empty(len(values), np.int64)
    for index, value in enumerate(values):
        at = index
        while at and values[order[at - 1]] < value:
            order[at], at = order[at - 1], at - 1
        order[at] = index
    return order


@kernel
def grouped(values: np.ndarray) -> np.ndarray:
    """The indices of values of a few kinds, with equal ones together."""
    order, rest, done = np.empty(len(values), np.int64), np.empty(len(values), np.int64), 0
    for index in range(len(values)):
        rest[index] = index
    while done < len(values):
        kind, left = values[rest[0]], 0
        for at in range(len(values) - done):  # It has no branch, as that would be hard to predict.
            order[done] = rest[left] = index = rest[at]
            done, left = done + (values[index] == kind), left + (values[index] != kind)
    return order
