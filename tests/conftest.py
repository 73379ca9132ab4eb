import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import tracking  # noqa: F401 - before any test imports TensorFlow
from tracking.common.garbage import collect_seldom

ROOT = Path(__file__).parents[1]

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Many tests build the same networks, so all of a run's processes share what XLA compiles."""
    collect_seldom()
    if "TF_XLA_FLAGS" not in os.environ:
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["TF_XLA_FLAGS"] = f'--tf_xla_persistent_cache_directory="{folder.name}"'


@pytest.fixture(scope="session")
def gazebo():
    """Where Gazebo is. If TEST_GAZEBO says so, its tests are never skipped."""
    usual = ROOT / ".gazebo"
    if "TEST_GAZEBO" not in os.environ and not (usual / ".installed").exists():
        pytest.skip("It needs `make gazebo`.")
    return str(ROOT / os.environ.get("TEST_GAZEBO", usual))
