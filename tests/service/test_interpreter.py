"""Each in a process of its own, because these settings cannot be undone."""

import platform
import subprocess
import sys

import pytest

FREED_BELOW_A_SURVIVOR = """
import resource
def resident_mib():
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() >> 20
larger = b"x" * (8 << 20)
del larger
blocks = [bytes([n]) * (1 << 20) for n in range(101)]
peak = resident_mib()
del blocks[:-1]
print(peak - resident_mib())
"""
FULL_COLLECTIONS = """
import gc
before = gc.get_stats()[2]["collections"]
kept = [[] for _ in range(1_000_000)]
print(gc.get_stats()[2]["collections"] - before)
"""


def printed(script, setting=""):
    preamble = f"from dashboard.service.interpreter import {setting}; {setting}()" if setting else ""
    return int(subprocess.check_output([sys.executable, "-c", preamble + script]))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It sets glibc's allocator")
def test_a_hundred_freed_blocks_go_back_to_the_system():
    assert printed(FREED_BELOW_A_SURVIVOR) < 10
    assert printed(FREED_BELOW_A_SURVIVOR, "limit_fragmentation") >= 99


def test_a_million_new_objects_cause_no_full_collection():
    assert printed(FULL_COLLECTIONS, "shorten_pauses") == 0
