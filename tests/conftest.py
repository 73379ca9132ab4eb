import os

from hypothesis import settings

import tracking  # noqa: F401 - before any test imports TensorFlow

os.environ["GOMP_SPINCOUNT"] = "0"  # Test processes share the cores, so none may spin on one.

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
