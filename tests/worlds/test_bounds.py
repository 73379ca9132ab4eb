"""With NUMBA_BOUNDSCHECK=1, every kind of access checks its bounds."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys, numba, numpy as np
from unreal_blocks.kernels import batch_kernel, inline_kernel, kernel
from unreal_blocks.kernels.lanes import count_up, gather, least, load, store

@kernel
def plain(array, at):
    array[at + 7] = 1

@inline_kernel
def inlined(array, at):
    array[at + 7] = 1

@kernel
def calls_inlined(array, at):
    inlined(array, at)

@kernel
def loads(array, at):
    return least(load(array, at))

@kernel
def stores(array, at):
    store(array, at, count_up())

@kernel
def gathers(array, at):
    return least(gather(array, count_up() + at))

@batch_kernel
def batch(array, at):
    for i in numba.prange(len(array)):
        stores(array, at if i == len(array) - 1 else 0)

array = np.zeros(64, np.float32)[16:32]  # So an access that is not caught does no harm.
for function in plain, calls_inlined, loads, stores, gathers, batch:
    for at in -1, 0, 8, 9:
        try:
            function(array, at)
        except IndexError:
            print(at, end=" ")
    print()
"""


@pytest.fixture(scope="module")
def caught(tmp_path_factory):
    """For three starts that share a cache folder: each kernel's offsets that raised IndexError."""
    script = tmp_path_factory.mktemp("bounds") / "script.py"
    script.write_text(SCRIPT)

    def start(checks):
        variables = os.environ | {"NUMBA_BOUNDSCHECK": checks}
        printed = subprocess.check_output([sys.executable, script], env=variables, text=True)
        return [line.split() for line in printed.splitlines()]

    return start("0"), start("1"), start("0")


def test_indices_and_lanes_are_checked_also_in_a_batch(caught):
    assert caught[1] == [["9"]] * 2 + [["-1", "9"]] * 4


def test_the_checks_do_not_reach_the_usual_mode_through_the_cache(caught):
    assert caught[0] == caught[2] == [[]] * 6
