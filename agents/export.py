"""A trained policy in forms that run elsewhere. None of them holds a critic."""

import contextlib
import errno
import importlib.util
import logging
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agents.algorithms.learner import Learner, as_time_step
from agents.errors import ExportError
from agents.framework import tf
from agents.lite import LitePolicy
from agents.networks.heads import is_discrete
from agents.parts import Observation, map_parts, named_parts

# isort: split
from tf_agents.policies.policy_saver import PolicySaver

TOLERANCE = 1e-4


def export(learner: Learner, folder: Path, observations: Observation) -> dict[str, float]:
    """Write each form into `folder`, load it again, and check it on a batch of `observations`.

    Returns the largest error of each. ONNX is among them if its extra is installed.
    """
    network = learner.acting_network
    specs = learner.observation_spec
    signature = [map_parts(lambda it: tf.TensorSpec((None, *it.shape), it.dtype, it.name), specs)]
    module = tf.Module()
    module.weights = network.variables
    module.act = tf.function(
        lambda observation: {"action": network.best_action(observation)}, signature, autograph=False
    )
    if is_discrete(learner.action_spec):  # Rounding may break a near tie either way.
        preferences = network.preferences(map_parts(tf.constant, observations))
        best, second = tf.math.top_k(preferences, 2).values.numpy().T
        observations = map_parts(lambda part: part[best - second > TOLERANCE / 10], observations)
    expected, tensor = learner.act(observations), map_parts(tf.constant, observations)

    found = {}
    with _silence(), _as_os_error(folder):
        PolicySaver(learner.policy).save(str(folder / "policy"))
        policy = tf.saved_model.load(str(folder / "policy"))
        found["policy"] = policy.action(as_time_step(tensor)).action

        tf.saved_model.save(module, str(folder / "saved_model"), module.act)
        model = tf.saved_model.load(str(folder / "saved_model"))
        found["saved_model"] = model.act(tensor)["action"]

        converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved_model"))
        (folder / "policy.tflite").write_bytes(converter.convert())
        found["policy.tflite"] = LitePolicy(folder / "policy.tflite")(observations)

        if all(map(importlib.util.find_spec, ("tf2onnx", "onnxruntime"))):
            import onnxruntime
            import tf2onnx

            graph, _ = tf2onnx.convert.from_function(module.act, signature, opset=17)
            content = graph.SerializeToString()
            (folder / "policy.onnx").write_bytes(content)
            session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
            found["policy.onnx"] = session.run(["action"], named_parts(observations))[0]

    errors = {form: float(abs(np.asarray(it) - expected).max()) for form, it in found.items()}
    for form, error in errors.items():
        if not error <= TOLERANCE:
            raise ExportError(
                f"{form} differs from the trained policy by {error:.2g}, so nothing was exported. "
                "A network of your own must use layers that act alike in every runtime."
            )
    return errors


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
    saved, level = os.dup(2), logging.root.manager.disable
    with tempfile.TemporaryFile() as sink, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        logging.disable(logging.ERROR)
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            logging.disable(level)
