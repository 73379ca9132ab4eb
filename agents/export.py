"""A trained policy in forms that run elsewhere. None of them holds a critic."""

import contextlib
import errno
import importlib.util
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agents.algorithms.learner import Learner
from agents.errors import ExportError
from agents.framework import compiled, tf
from agents.lite import LiteModel, muted
from agents.networks.heads import is_discrete
from agents.parts import Observation, map_parts, named_parts
from agents.policy import NEXT_STATE, STATE, Policy

# isort: split
from tf_agents.policies.policy_saver import PolicySaver
from tf_agents.trajectories import TimeStep

TOLERANCE = 1e-4

Seen = tuple[Observation, np.ndarray]  # one step of a batch, and who starts an episode with it


def export(learner: Learner, folder: Path, flights: Sequence[Seen]) -> dict[str, float]:
    """Write each form into `folder`, load it again, and check it along `flights`.

    Returns the largest error of each. ONNX is among them if its extra is installed.
    """
    network, size = learner.acting_network, learner.acting_network.state_size
    specs = learner.observation_spec
    signature = [map_parts(lambda it: tf.TensorSpec((None, *it.shape), it.dtype, it.name), specs)]
    signature += [tf.TensorSpec((None, size), name=STATE)] * bool(size)

    def act(observation: Any, state: Any = None) -> dict[str, tf.Tensor]:
        outputs, state = network.run(observation, state)
        return {"action": network.best_action(outputs)} | ({NEXT_STATE: state} if size else {})

    module = tf.Module()
    module.weights, module.act = network.variables, tf.function(act, signature, autograph=False)
    if not size:  # The order does not matter, and one call is quicker.
        flights = [tf.nest.map_structure(lambda *rows: np.concatenate(rows), *flights)]
    with _silence(), _as_os_error(folder):
        forms = {
            "policy": _saved_policy(learner, folder / "policy"),
            "saved_model": _saved_model(module, size, folder / "saved_model"),
            "policy.tflite": _lite(folder / "saved_model", folder / "policy.tflite"),
        }
        if all(map(importlib.util.find_spec, ("tf2onnx", "onnxruntime"))):
            forms["policy.onnx"] = _onnx(module.act, size, folder / "policy.onnx")
        found = {form: _replay(policy, flights) for form, policy in forms.items()}

    expected, clear = _replay(learner.policy, flights), _is_clear(learner, flights)
    errors = {form: float(abs(it - expected)[clear].max(initial=0)) for form, it in found.items()}
    for form, error in errors.items():
        if not error <= TOLERANCE:
            raise ExportError(
                f"{form} differs from the trained policy by {error:.2g}, so nothing was exported. "
                "A network of your own must use layers that act alike in every runtime."
            )
    return errors


def _replay(policy: Policy, flights: Sequence[Seen]) -> np.ndarray:
    """(time, B, ...) actions. Each form carries its own state, so that errors may add up."""
    state, actions = policy.blank_state(len(flights[0][1])), []
    for observation, first in flights:
        action, state = map(np.asarray, policy(observation, state, first))
        actions.append(action)
    return np.array(actions)


def _is_clear(learner: Learner, flights: Sequence[Seen]) -> Any:
    """Where the best action has no near tie, which rounding may break either way."""
    if not is_discrete(learner.action_spec):
        return ...
    network = learner.acting_network

    @compiled
    def lead(observation: Any, state: Any) -> tuple[tf.Tensor, tf.Tensor]:
        outputs, state = network.run(observation, state)
        best = tf.math.top_k(network.preferences(outputs), 2).values
        return best[:, 0] - best[:, 1], state

    return _replay(Policy(lead, network.state_size), flights) > TOLERANCE / 10


def _saved_policy(learner: Learner, path: Path) -> Policy:
    PolicySaver(learner.tf_policy).save(str(path))
    loaded, size = tf.saved_model.load(str(path)), learner.acting_network.state_size

    def step(observation: Observation, state: np.ndarray) -> tuple[Any, Any]:
        ones = tf.ones(len(state))
        time_step = TimeStep(
            tf.cast(ones, tf.int32), ones, ones, map_parts(tf.constant, observation)
        )
        found = loaded.action(time_step, tf.constant(state) if size else ())
        return found.action, found.state if size else state

    return Policy(step, size)


def _saved_model(module: tf.Module, size: int, path: Path) -> Policy:
    tf.saved_model.save(module, str(path), module.act)
    loaded = tf.saved_model.load(str(path))

    def step(observation: Observation, state: np.ndarray) -> tuple[Any, Any]:
        found = loaded.act(observation, state) if size else loaded.act(observation)
        return found["action"], found.get(NEXT_STATE, state)

    return Policy(step, size)


def _lite(saved_model: Path, path: Path) -> Policy:
    path.write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(saved_model)).convert())
    return LiteModel(path).policy


def _onnx(function: Any, size: int, path: Path) -> Policy:
    import onnxruntime
    import tf2onnx

    graph, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=17)
    path.write_bytes(content := graph.SerializeToString())
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])

    def step(observation: Observation, state: np.ndarray) -> Any:
        if not size:
            return session.run(["action"], named_parts(observation))[0], state
        return session.run(["action", NEXT_STATE], {STATE: state, **named_parts(observation)})

    return Policy(step, size)


@contextlib.contextmanager
def _as_os_error(folder: Path) -> Iterator[None]:
    """TensorFlow has errors of its own for files that it cannot write, and wraps them further."""
    try:
        yield
    except Exception as error:
        if re.search("No space left|File too large|Disk quota", str(error)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder)) from None
        raise


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """The converters chatter through warnings, logging, and C++ that writes to the descriptor."""
    sys.stderr.flush()
    level = logging.root.manager.disable
    with muted(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        logging.disable(logging.ERROR)
        try:
            yield
        finally:
            logging.disable(level)
