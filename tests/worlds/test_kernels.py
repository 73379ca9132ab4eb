import gc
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


@pytest.mark.parametrize("collecting", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(collecting):
    (gc.enable if collecting else gc.disable)()
    try:
        assert kernel(lambda x: x + 1)(1) == 2
        assert gc.isenabled() == collecting
    finally:
        gc.enable()


@inline_kernel
def same(array):
    return array


def test_an_inline_kernel_may_not_return_an_array_that_its_caller_would_free():
    with pytest.raises(TypeError, match="may return no array"):
        kernel(lambda: same(np.ones(3))[0])()
