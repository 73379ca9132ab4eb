"""No flight may depend on memory that was never written, or that has been freed."""

import platform

import pytest
from helpers import python

FLIGHTS = """
import zlib, tracking
for rules, level in ("classic", "crowd"), ("wild", "hide"), ("field", "terraces"):
    for noisy in False, True:
        test = {"level": level, "noisy": noisy, "episodes": 4, "steps": 60}
        result = tracking.evaluate("pretrained", rules, **test)
        print([zlib.crc32(flight.tobytes()) for flight in result.flights])
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It needs glibc's allocator.")
def test_flights_are_the_same_whatever_fills_new_and_freed_memory(monkeypatch):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")  # That skips the filling.
    flights = []
    for byte in 0xFF, 0xBF, 0x100:  # Freed memory gets this, and new memory its complement.
        monkeypatch.setenv("MALLOC_PERTURB_", str(byte))
        done = python("-c", FLIGHTS)
        assert done.returncode == 0, done.stderr
        flights.append(done.stdout)

    assert flights[0].count("\n") == 6
    assert flights[0] == flights[1] == flights[2]
