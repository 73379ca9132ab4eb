"""Mirror symmetry: what a policy learns on its left, it knows on its right.

Each weight has a twin that does its job in the mirror image, and training keeps the two equal.
The network stays a plain one, so this costs nothing in flight.
"""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class Mirror:
    """How values change along their last axis when left and right swap."""

    order: np.ndarray  # (N,) where each one comes from
    signs: np.ndarray  # (N,) 1 or -1

    def __len__(self) -> int:
        return len(self.order)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values[..., self.order] * self.signs


def signed(*signs: int) -> Mirror:
    return Mirror(np.arange(len(signs)), np.array(signs))


def permuted(order: Iterable[int]) -> Mirror:
    places = np.fromiter(order, int)
    return Mirror(places, np.ones_like(places))


def unchanged(size: int) -> Mirror:
    return permuted(range(size))


def flipped(size: int) -> Mirror:
    return permuted(reversed(range(size)))


def joined(*mirrors: Mirror) -> Mirror:
    """Of values that stand side by side."""
    starts = np.cumsum([0, *map(len, mirrors)])
    order = np.concatenate([it.order + start for it, start in zip(mirrors, starts, strict=False)])
    return Mirror(order, np.concatenate([it.signs for it in mirrors]))


def flattened(*axes: Mirror) -> Mirror:
    """Of an array with one mirror for each axis, once it is flat."""
    order = np.ravel_multi_index(np.ix_(*(it.order for it in axes)), [*map(len, axes)])
    signs = functools.reduce(np.multiply.outer, (it.signs for it in axes))
    return Mirror(order.ravel(), signs.ravel())


class Symmetry(NamedTuple):
    """Of a task that is the same in a mirror."""

    observation: Any  # a Mirror, or a dict with one for each part
    action: Mirror  # of the vector of actions, or the order of the discrete ones
    privileged: Mirror | None = None


Twins = list[tuple[Any, Mirror]]  # variables, each with the mirror of its flat values


def layer_twins(layer: Any, *axes: Mirror) -> Twins:
    """Of a dense or convolutional layer, given the mirror of each axis of its kernel."""
    return [(layer.kernel, flattened(*axes)), (layer.bias, axes[-1])]
