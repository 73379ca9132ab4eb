import os
from pathlib import Path

import pytest
from hypothesis import settings

import tracking  # noqa: F401 - before any test imports TensorFlow
from tracking.common.garbage import collect_seldom

ROOT = Path(__file__).parents[1]

collect_seldom()
# Tests build many networks and train each briefly, so optimising their code would not pay.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def gazebo():
    """Where Gazebo is. If TEST_GAZEBO says so, its tests are never skipped."""
    usual = ROOT / ".gazebo"
    if "TEST_GAZEBO" not in os.environ and not (usual / ".installed").exists():
        pytest.skip("It needs `make gazebo`.")
    return str(ROOT / os.environ.get("TEST_GAZEBO", usual))
