"""Tables in which each member of a batch has its own number of rows."""

import numpy as np


def store(table: np.ndarray, member: int, rows: np.ndarray) -> np.ndarray:
    """Write one member's rows into a padded table, which grows if it must."""
    if len(rows) > table.shape[1]:
        grown = np.zeros((len(table), len(rows) * 5 // 4, *table.shape[2:]), table.dtype)
        grown[:, : table.shape[1]] = table
        table = grown
    # As bytes, because NumPy copies records one field at a time.
    table[member, : len(rows)].view(np.uint8)[:] = rows.view(np.uint8)
    return table
