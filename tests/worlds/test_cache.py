"""Numba's disk cache, damaged or out of reach. Each start is a process with one tiny kernel."""

import os
import subprocess
import sys

import pytest

from unreal_blocks.kernels import kernel

SCRIPT = """
import numba.core.event
from unreal_blocks.kernels import kernel

@kernel
def doubled(x):
    return 2 * x

with numba.core.event.install_recorder("numba:compile") as compiling:
    print(doubled(21), doubled(0.25), "compiled" if compiling.buffer else "loaded")
"""
COMPILED, LOADED = "42 0.5 compiled\n", "42 0.5 loaded\n"
REMEDY = "Set NUMBA_CACHE_DIR"


@pytest.fixture
def start(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    def start(before=None, **variables):
        places = {"NUMBA_CACHE_DIR": tmp_path / "cache", "XDG_CACHE_HOME": tmp_path / "home"}
        done = subprocess.run(
            [sys.executable, tmp_path / "script.py"],
            capture_output=True,
            text=True,
            env=os.environ | {name: str(it) for name, it in (places | variables).items()},
            preexec_fn=before,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout, done.stderr

    return start


def with_a_hole(content):
    """In machine code, this still unpickles."""
    at = max(content.find(b"\x7fELF"), len(content) // 20)
    return content[:at] + bytes(64) + content[at + 64 :]


DAMAGE = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "garbage": lambda content: content[::-1],
    "a hole": with_a_hole,
}


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_damaged_file_is_compiled_again_and_replaced(start, tmp_path, files):
    assert start() == (COMPILED, "")
    for kind, damage in DAMAGE.items():
        file = max(tmp_path.rglob(files))
        file.write_bytes(damage(file.read_bytes()))

        assert start() == (COMPILED, ""), kind
    assert start() == (LOADED, "")


def test_one_signatures_code_is_never_run_for_another(start, tmp_path):
    start()
    one, other = sorted(tmp_path.rglob("*.nbc"))
    one.write_bytes(other.read_bytes())

    assert start() == (COMPILED, "")


def test_a_file_that_can_be_neither_read_nor_replaced_is_named(start, tmp_path):
    start()
    [index] = tmp_path.rglob("*.nbi")
    index.unlink(), index.mkdir()
    printed, warning = start()

    assert printed == COMPILED
    assert index.name in warning
    assert REMEDY in warning


@pytest.mark.parametrize("room", [0, 3000], ids=["for nothing", "for the index alone"])
def test_on_a_full_disk_it_runs_and_names_the_remedy_once(start, room):
    resource = pytest.importorskip("resource")
    printed, warning = start(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))

    assert printed == COMPILED
    assert (warning.count("\n"), warning.count(REMEDY)) == (1, 1)
    assert [start(), start()] == [(COMPILED, ""), (LOADED, "")]


def test_a_cache_folder_that_cannot_be_made_gives_way_to_the_usual_one(start, tmp_path):
    starts = [start(NUMBA_CACHE_DIR=tmp_path / "script.py") for _ in range(2)]

    assert starts == [(COMPILED, ""), (LOADED, "")]


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves Numba's last resort.")
def test_with_nowhere_to_write_it_runs_and_names_the_remedy(start, tmp_path):
    for folder in "cache", "__pycache__", "home":  # Files in their way stop even root.
        (tmp_path / folder).touch()
    printed, warning = start()

    assert printed == COMPILED
    assert (warning.count("\n"), warning.count(REMEDY)) == (1, 1)


def test_a_users_own_timeout_is_not_blamed_on_the_cache():
    @kernel
    def late():
        raise TimeoutError("as from an alarm's handler")

    with pytest.raises(TimeoutError, match="alarm"):
        late()
