"""Loads TensorFlow and TF-Agents quietly. Take `tf` from here before importing `tf_agents`."""

import contextlib
import io
import warnings

from agents import check_framework

check_framework()
# Python warns about TF-Agents' source whenever an installer has left it uncompiled.
warnings.filterwarnings("ignore", category=SyntaxWarning, module=".*tf_agents")

with contextlib.redirect_stderr(io.StringIO()):  # gym prints a notice
    import gym  # noqa: F401

import tensorflow as tf  # noqa: E402
import tensorflow_probability as tfp  # noqa: E402

tf.get_logger().setLevel("ERROR")

# AutoGraph would rewrite TF-Agents' source, which is slow, prints warnings and is not needed.
compiled = tf.function(jit_compile=True, autograph=False)

__all__ = ["compiled", "tf", "tfp"]
