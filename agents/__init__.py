"""Learning, on TF-Agents. It trains on any PyEnvironment and knows no drone."""

import os
import sys

# TF-Agents needs Keras 2, which TensorFlow chooses once, when it is imported.
if "tensorflow" not in sys.modules:
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its banner ignores the log level


def check_keras() -> None:
    if os.environ.get("TF_USE_LEGACY_KERAS") != "1":
        raise ImportError(
            "TensorFlow was imported before this package could choose Keras 2, which TF-Agents "
            "needs. Restart Python (or the notebook's kernel) and import this package first."
        )
