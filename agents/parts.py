"""Observations, without TensorFlow: one array, or a dict of arrays that are its parts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Arrays = dict[str, np.ndarray]
Observation = Any  # np.ndarray | Arrays


class Sight(NamedTuple):
    """What an environment may give a learner as its observation. A policy gets the first field."""

    observation: Observation
    privileged: Any = ()  # a vector for PPO's critic, and for a network to learn to guess
    teacher: Any = ()  # the action that a teacher would take now

    @classmethod
    def of(cls, observation: Any) -> "Sight":
        return observation if isinstance(observation, cls) else cls(observation)


def named_parts(observation: Observation) -> dict[str, Any]:
    return observation if isinstance(observation, dict) else {"observation": observation}


def map_parts(function: Callable[..., Any], first: Any, *others: Any) -> Observation:
    if not isinstance(first, dict):
        return function(first, *others)
    return {name: function(first[name], *(other[name] for other in others)) for name in first}
