import subprocess
import sys

import pytest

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
