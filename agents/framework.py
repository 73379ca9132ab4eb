"""Loads TensorFlow and TF-Agents quietly. Take `tf` from here before importing `tf_agents`."""

import contextlib
import io
import os

if os.environ.get("TF_USE_LEGACY_KERAS") != "1":
    raise ImportError(
        "TensorFlow was imported before this package could choose Keras 2, which TF-Agents needs. "
        "Restart Python (or the notebook's kernel) and import this package first."
    )

with contextlib.redirect_stderr(io.StringIO()):  # gym prints a notice
    import gym  # noqa: F401

import tensorflow as tf
import tensorflow_probability as tfp

tf.get_logger().setLevel("ERROR")

# AutoGraph would rewrite TF-Agents' source, which is slow, prints warnings and is not needed.
compiled = tf.function(jit_compile=True, autograph=False)

__all__ = ["compiled", "tf", "tfp"]
