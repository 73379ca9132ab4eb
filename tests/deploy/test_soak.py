"""A short form of benchmarks/soak.py."""

from pathlib import Path

from helpers import python

SOAK = Path(__file__).parents[2] / "benchmarks" / "soak.py"


def test_no_kernel_reads_or_writes_out_of_bounds(monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    done = python(SOAK, "--calls", "1400")

    assert done.stdout == "No fault in 1,400 calls.\n", done.stderr
