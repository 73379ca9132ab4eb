"""Learning, on TF-Agents. It trains on any PyEnvironment and knows no drone."""

import importlib.util
import os
import sys

from agents.errors import NotInstalledError

# TF-Agents needs Keras 2, which TensorFlow chooses once, when it is imported.
if "tensorflow" not in sys.modules:
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its banner ignores the log level


def check_framework() -> None:
    """Raise unless TF-Agents can be imported."""
    needed = "tf_agents", "tensorflow", "tf_keras", "tensorflow_probability", "gym", "gin"
    if not all(map(importlib.util.find_spec, needed)):
        raise NotInstalledError(
            "Training and opening a run need TF-Agents. Install it with: pip install "
            '"tracking-drone[train]" && pip install --no-deps tf-agents==0.19.0'
        )
    if os.environ.get("TF_USE_LEGACY_KERAS") != "1":
        raise ImportError(
            "TensorFlow was imported before this package could choose Keras 2, which TF-Agents "
            "needs. Restart Python (or the notebook's kernel) and import this package first."
        )
