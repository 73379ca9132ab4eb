"""Kernels over a batch, under each of Numba's threading layers."""

import os
import subprocess
import sys

import pytest

KERNEL = """
import os, numba, numpy as np
from concurrent.futures import ThreadPoolExecutor
from unreal_blocks.kernels import batch_kernel

@batch_kernel
def count(totals, steps):
    for i in numba.prange(len(totals)):
        for step in range(steps):
            totals[i] += np.sqrt(step % 2)

def work(steps=100_000):
    totals = np.zeros(8)
    for _ in range(50):
        count(totals, steps)
    return int(totals.sum())
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    (folder / "counting.py").write_text(KERNEL)

    def run(layer, code):
        variables = {"NUMBA_THREADING_LAYER": layer, "NUMBA_NUM_THREADS": "2"}
        done = subprocess.run(
            [sys.executable, "-c", f"from counting import *\n{code}"],
            capture_output=True,
            text=True,
            cwd=folder,
            env=os.environ | variables,
            timeout=600,
        )
        if "No threading layer could be loaded" in done.stderr:
            pytest.skip(f"This machine has no {layer}.")
        return done

    return run


@pytest.mark.parametrize("layer", ["workqueue", "omp", "tbb"])
def test_several_threads_may_run_a_batch_at_once(run, layer):
    done = run(layer, "print(set(ThreadPoolExecutor(4).map(work, [100_000] * 4)))")

    assert done.stdout == "{20000000}\n", done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It needs a fork.")
@pytest.mark.parametrize("layer", ["workqueue", "omp", "tbb"])
def test_a_forked_process_may_run_a_batch(run, layer):
    done = run(
        layer, "work()\nif os.fork(): os.wait()\nelse: print(work(), flush=True), os._exit(0)"
    )

    assert done.stdout == "20000000\n", done.stderr


def test_an_unknown_layer_is_bad_input(run):
    last = run("fibres", "work()").stderr.splitlines()[-1]

    assert "InputError: NUMBA_THREADING_LAYER" in last


def test_threads_step_environments_and_evaluate_without_a_thread_safe_layer(run):
    code = """
import gymnasium, tracking

def stepped():
    env = gymnasium.make_vec("TrackingDrone/Follow-v0", 16, config={"scenes.training": 8})
    env.reset(seed=0)
    return [env.step(np.ones((16, 3)))[0].tobytes() for _ in range(100)][-1]

def evaluated():
    return tracking.evaluate("pid", episodes=8, steps=100).summary["reward_percent"]

jobs = [stepped, evaluated] * 2
print([*ThreadPoolExecutor(4).map(lambda job: job(), jobs)] == [job() for job in jobs])
"""
    done = run("workqueue", code)

    assert done.stdout == "True\n", done.stderr
