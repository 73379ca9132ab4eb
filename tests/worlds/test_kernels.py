import subprocess
import sys

import numpy as np
import pytest

from unreal_blocks.kernels import inline_kernel, kernel
from unreal_blocks.kernels.claims import claim, no_claims
from unreal_blocks.kernels.tables import grouped

HEADER = "from unreal_blocks.kernels import kernel\n"


@pytest.mark.parametrize(
    ("inner", "use"), [("@kernel\ndef value(): return {}", "value()"), ("value = {}", "value")]
)
def test_the_cache_notices_an_edit_to_a_callee_or_constant_in_another_file(tmp_path, inner, use):
    caller = f"from inner import value\n@kernel\ndef doubled(): return 2 * {use}\nprint(doubled())"
    (tmp_path / "outer.py").write_text(HEADER + caller)

    printed = []
    for number in 1, 10:
        (tmp_path / "inner.py").write_text(HEADER + inner.format(number))
        printed.append(int(subprocess.check_output([sys.executable, tmp_path / "outer.py"])))

    assert printed == [2, 20]


@pytest.mark.parametrize("starts", [[0], [0, 4], [6, 6, 2]])
def test_each_world_is_claimed_once_and_each_thread_begins_with_its_own(starts):
    claims, places, taken = no_claims(7), list(starts), []
    while max(places) >= 0:
        places = [claim(claims, it) if it >= 0 else it for it in places]
        taken += [it for it in places if it >= 0]

    assert sorted(taken) == list(range(7))
    assert set(starts) <= set(taken[: len(starts)])


def test_equal_values_are_grouped_in_their_order():
    assert grouped(np.array([5, -1, 5, 9, -1, 5])).tolist() == [0, 2, 5, 1, 4, 3]
    assert grouped(np.array([], int)).tolist() == []


@inline_kernel
def same(array):
    return array


@kernel
def ones_beside_zeros():
    ones = same(np.ones(3))
    return ones, np.zeros(3)  # These would take the place of the ones, had those been freed.


def test_an_inline_kernel_keeps_alive_the_array_that_it_returns():
    assert [it.tolist() for it in ones_beside_zeros()] == [[1, 1, 1], [0, 0, 0]]
