"""Vector lanes and bit counts, against NumPy and Python."""

import numpy as np

from unreal_blocks.kernels import kernel
from unreal_blocks.kernels.bits import leading_zeros, trailing_zeros
from unreal_blocks.kernels.lanes import WIDTH, floor, gather, load, store


@kernel
def zeros_around(bits):
    return leading_zeros(bits), trailing_zeros(bits)


def test_zeros_are_counted_from_both_ends():
    for bits in 0, 1, -1, 0b101000, 2**62, -(2**63), 2**63 - 1, 2**40 + 2**33:
        digits = np.binary_repr(bits, 64)

        assert zeros_around(bits) == (64 - len(digits.lstrip("0")), 64 - len(digits.rstrip("0")))


@kernel
def round_down(values):
    store(values, 0, floor(load(values, 0)))


def test_floor_rounds_down():
    values = np.float32([-2.5, -1, -1e-9, 0, 0.999, 7, 1e20, -np.inf])
    expected = np.floor(values)
    round_down(values)

    np.testing.assert_array_equal(values, expected)


@kernel
def pick(array, indices, out):
    store(out, 0, gather(array, load(indices, 0)))


def test_gather_takes_flat_indices():
    array = np.random.default_rng(0).random((5, 7), np.float32)
    indices, out = [34, 0, 7, 7, 20, 1, 33, 6], np.empty(WIDTH, np.float32)
    pick(array, np.float32(indices), out)

    np.testing.assert_array_equal(out, array.flat[indices])
