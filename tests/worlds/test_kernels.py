import subprocess
import sys

HEADER = "from unreal_blocks.kernels import kernel\n"


def test_the_cache_notices_an_edit_to_a_callee_in_another_file(tmp_path):
    caller = "from inner import value\n@kernel\ndef doubled(): return 2 * value()\nprint(doubled())"
    (tmp_path / "outer.py").write_text(HEADER + caller)

    printed = []
    for number in 1, 10:
        (tmp_path / "inner.py").write_text(f"{HEADER}@kernel\ndef value(): return {number}")
        printed.append(int(subprocess.check_output([sys.executable, tmp_path / "outer.py"])))

    assert printed == [2, 20]


def test_the_cache_notices_an_edit_to_a_constant_in_another_file(tmp_path):
    caller = "from inner import VALUE\n@kernel\ndef doubled(): return 2 * VALUE\nprint(doubled())"
    (tmp_path / "outer.py").write_text(HEADER + caller)

    printed = []
    for number in 1, 10:
        (tmp_path / "inner.py").write_text(f"VALUE = {number}")
        printed.append(int(subprocess.check_output([sys.executable, tmp_path / "outer.py"])))

    assert printed == [2, 20]
