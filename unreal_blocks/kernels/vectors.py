"""Small vectors as tuples, which kernels keep in registers."""

import math
from typing import Any

import numpy as np

from unreal_blocks.kernels import inline_kernel

Vector = tuple[float, float, float]
Axes = tuple[Vector, Vector, Vector]
Pair = tuple[Any, Any]  # north and east, as floats or lanes


@inline_kernel
def vector(array: np.ndarray) -> Vector:
    return array[0], array[1], array[2]


@inline_kernel
def columns(matrix: np.ndarray) -> Axes:
    return (
        (matrix[0, 0], matrix[1, 0], matrix[2, 0]),
        (matrix[0, 1], matrix[1, 1], matrix[2, 1]),
        (matrix[0, 2], matrix[1, 2], matrix[2, 2]),
    )


@inline_kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline_kernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline_kernel
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline_kernel
def along(start: Vector, direction: Vector, amount: float) -> Vector:
    """start + direction * amount"""
    return (
        start[0] + direction[0] * amount,
        start[1] + direction[1] * amount,
        start[2] + direction[2] * amount,
    )


@inline_kernel
def into(axes: Axes, a: Vector) -> Vector:
    """The components of `a` along each of `axes`."""
    return dot(axes[0], a), dot(axes[1], a), dot(axes[2], a)


@inline_kernel
def out_of(axes: Axes, a: Vector) -> Vector:
    """The vector whose components along `axes` are `a`."""
    return along(along(times(axes[0], a[0]), axes[1], a[1]), axes[2], a[2])


@inline_kernel
def shortened(north: Any, east: Any, limit: float) -> Pair:
    """The same direction, and a length of at most `limit`."""
    if limit == math.inf:
        return north, east
    share = limit / math.sqrt(max(north * north + east * east, limit * limit))
    return north * share, east * share


@inline_kernel
def capped(pair: complex, limit: float) -> complex:
    """`shortened`, for north + i * east."""
    return complex(*shortened(pair.real, pair.imag, limit))


@inline_kernel
def passing(north: float, east: float, to_north: float, to_east: float) -> tuple[float, float]:
    """The share of a move at which it comes nearest to a point, and the squared gap there."""
    share = (north * to_north + east * to_east) * (1 / (to_north**2 + to_east**2 + 1e-18))
    share = min(max(share, 0.0), 1.0)
    return share, (north - share * to_north) ** 2 + (east - share * to_east) ** 2
