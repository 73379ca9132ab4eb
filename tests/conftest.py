from hypothesis import settings

import tracking  # noqa: F401 - before any test imports TensorFlow

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
