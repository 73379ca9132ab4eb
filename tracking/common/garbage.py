"""Python's search for garbage, in the processes that are ours alone."""

import atexit
import gc


def collect_seldom() -> None:
    """By default it searches TensorFlow's modules often, which takes a seventh of a short run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # One more search, as Python ends, would take a third of a second.
