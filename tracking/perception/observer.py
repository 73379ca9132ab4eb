"""The observation that a list of terms makes: its values, its layout and its description.

A vector observation joins the terms into one array. A pixel observation is a dict, in which each
term stacks its last frames, oldest first.
"""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.parts import Observation, map_parts
from agents.policy import STATE
from tracking.perception.pipeline import GOAL, Perception
from tracking.perception.settings import PerceptionConfig
from tracking.perception.terms import Term, terms_of, vector_functions
from unreal_blocks.inputs import InputError


@dataclass(frozen=True)
class Part:
    """One array of one observation."""

    shape: tuple[int, ...]
    dtype: str
    bounds: tuple[float, float]


class Observer:
    def __init__(self, config: PerceptionConfig, batch_size: int) -> None:
        self._config, self._terms = config, terms_of(config)
        self.needs = {need for term in self._terms for need in term.needs}
        self._is_vector = config.observation == "vector"
        functions = [term.function for term in self._terms]
        self._functions = vector_functions(self._terms) if self._is_vector else functions
        self._stacks = {} if self._is_vector else blank_observations(config, batch_size)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle cannot name the terms' functions, so a copy looks them up again."""
        return Observer, (self._config, 0), {"_stacks": self._stacks}

    def state(self) -> list[np.ndarray]:
        """The frames that it has stacked, as arrays over the batch."""
        return list(self._stacks.values())

    def observe(self, perception: Perception, first: np.ndarray) -> Observation:
        values = [function(perception) for function in self._functions]
        if self._is_vector:
            return np.concatenate(values, axis=1, dtype=np.float32)
        self._stacks = {
            name: _stacked(stack, newest, first)
            for (name, stack), newest in zip(self._stacks.items(), values, strict=True)
        }
        return self._stacks


def _stacked(stack: np.ndarray, newest: np.ndarray, first: np.ndarray) -> np.ndarray:
    """A new (B, frames, ...) stack. An episode's first frame fills all of its own."""
    stack = np.concatenate([stack[:, 1:], newest[:, None]], axis=1, dtype=stack.dtype)
    stack[first] = newest[first, None]
    return stack


def check_terms(config: PerceptionConfig, follows: bool, privileged: list[Term]) -> None:
    terms = terms_of(config)
    if not terms or len({term.name for term in terms}) < len(terms):
        raise InputError("terms: list one at least, and each name once.")
    for term in *terms, *privileged:
        if follows and GOAL in term.needs:
            raise InputError(f"terms: {term.name} needs a goal, and this task has none. Remove it.")
        if term.name == STATE:
            raise InputError(f"terms: exports keep the name {STATE!r} for memory. Choose another.")
        if config.observation == "vector" and len(term.shape_in(config)) != 1:
            raise InputError(f'terms: {term.name} is no vector. Use observation = "pixels".')


@functools.lru_cache(maxsize=16)
def columns_of(config: PerceptionConfig) -> dict[str, slice]:
    """Where each term lies in a vector observation, by name."""
    terms = terms_of(config)
    ends = itertools.accumulate((term.shape_in(config)[0] for term in terms), initial=0)
    spans = itertools.starmap(slice, itertools.pairwise(ends))
    return {term.name: span for term, span in zip(terms, spans, strict=True)}


def observation_space(config: PerceptionConfig) -> Any:
    """A `Part`, or a dict of them."""
    terms = terms_of(config)
    if config.observation == "vector":
        low, high = zip(*(term.bounds for term in terms), strict=True)
        return Part((columns_of(config)[terms[-1].name].stop,), "float32", (min(low), max(high)))
    return {
        term.name: Part((config.history, *term.shape_in(config)), term.dtype, term.bounds)
        for term in terms
    }


def blank_observations(config: PerceptionConfig, count: int) -> Observation:
    space = observation_space(config)
    return map_parts(lambda part: np.zeros((count, *part.shape), part.dtype), space)


def describe_inputs(config: PerceptionConfig) -> dict[str, Any]:
    """Each input of the policy, as policy.json has it."""
    space = observation_space(config)
    words = {it.name: {"meaning": it.meaning, "unit": it.unit} for it in terms_of(config)}

    def described(part: Part) -> dict[str, Any]:
        return {"dtype": part.dtype, "shape": ["batch", *part.shape], "range": part.bounds}

    if isinstance(space, dict):
        stacking = {"frames": "oldest first"}
        return {name: described(part) | words[name] | stacking for name, part in space.items()}
    parts = [
        {"name": name, "start": span.start, "size": span.stop - span.start} | words[name]
        for name, span in columns_of(config).items()
    ]
    return {"observation": described(space) | {"parts": parts}}


def observation_table(config: PerceptionConfig) -> str:
    """The same in Markdown, for spec sheets and the docs."""
    inputs = describe_inputs(config)
    if config.observation == "vector":
        where, terms = "Index", {it["name"]: it for it in inputs["observation"]["parts"]}
        places = [
            f"{it['start']}" + f"-{it['start'] + it['size'] - 1}" * (it["size"] > 1)
            for it in terms.values()
        ]
    else:
        where, terms = "Array", inputs
        places = [f"{it['dtype']} {tuple(it['shape'][1:])}" for it in terms.values()]
    rows = [
        f"| `{name}` | {place} | {it['meaning']} | {it['unit']} |"
        for (name, it), place in zip(terms.items(), places, strict=True)
    ]
    return "\n".join([f"| Term | {where} | Meaning | Unit |", "|---|---|---|---|", *rows])
