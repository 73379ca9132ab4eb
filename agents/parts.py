"""Observations, without TensorFlow: one array, or a dict of arrays that are its parts."""

from collections.abc import Callable
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Observation = Any  # np.ndarray | Arrays


def named_parts(observation: Observation) -> dict[str, Any]:
    return observation if isinstance(observation, dict) else {"observation": observation}


def map_parts(function: Callable[..., Any], first: Any, *others: Any) -> Observation:
    if not isinstance(first, dict):
        return function(first, *others)
    return {name: function(first[name], *(other[name] for other in others)) for name in first}
