"""One batch from the frames and the truth of worlds that are simulated apart."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from unreal_blocks.world import Frames, Truth


def joined(sensed: Sequence[tuple[Frames, Truth]]) -> tuple[Frames, Truth]:
    """Each is a batch of one."""
    frames, truths = zip(*sensed, strict=True)
    most = max(1, *(truth.people.shape[1] for truth in truths))
    return _joined(frames), _joined([_with_people(truth, most) for truth in truths])


def _with_people(truth: Truth, count: int) -> Truth:
    people, grounds = np.full((1, count, 2), np.nan), np.full((1, count), np.nan)
    people[:, : truth.people.shape[1]] = truth.people
    grounds[:, : truth.people_ground.shape[1]] = truth.people_ground
    return dataclasses.replace(truth, people=people, people_ground=grounds)


def _joined(records: Sequence[Any]) -> Any:
    first = records[0]
    if isinstance(first, np.ndarray):
        return np.concatenate(records)
    if dataclasses.is_dataclass(first):
        return type(first)(*(_joined([vars(it)[name] for it in records]) for name in vars(first)))
    return first
