import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamnb.worker.tuning import take_turns


def on_a_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


@pytest.mark.skipif(sys.platform != "linux", reason="the policies are Linux's")
@pytest.mark.parametrize(("given", "taken"), [(None, "SCHED_BATCH"), ("SCHED_IDLE", "SCHED_IDLE")])
def test_working_threads_take_turns_unless_another_policy_was_chosen(given, taken):
    def work():
        os.sched_setscheduler(0, getattr(os, given or "SCHED_OTHER"), os.sched_param(0))
        take_turns()
        return on_a_thread(lambda: os.sched_getscheduler(0))

    own = os.sched_getscheduler(0)
    assert on_a_thread(work) == getattr(os, taken)
    assert os.sched_getscheduler(0) == own


SET_ASIDE = """
import ctypes
from streamnb.worker.tuning import keep_heap_whole

class Heap(ctypes.Structure):
    _fields_ = [("before", ctypes.c_int * 2), ("set_aside", ctypes.c_int), ("after", ctypes.c_int * 7)]

def set_aside():
    blocks = [libc.malloc(32) for _ in range(60)]
    for block in blocks[::2]:
        libc.free(block)
    return libc.mallinfo().set_aside

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes, libc.mallinfo.restype = ctypes.c_void_p, [ctypes.c_void_p], Heap
before = set_aside()
keep_heap_whole()
print(before > 0, set_aside())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_small_blocks_are_not_set_aside_once_they_are_freed():
    assert subprocess.check_output([sys.executable, "-c", SET_ASIDE], text=True) == "True 0\n"


GIVEN_BACK = """
from pathlib import Path
from streamnb.worker.tuning import give_back_memory

def resident():
    return int(Path("/proc/self/statm").read_text().split()[1])

blocks = [b"x" * 50_000 + bytes([number % 256]) for number in range(2000)]
blocks = blocks[::100]
before = resident()
give_back_memory()
print(resident() / before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the call is glibc's")
def test_freed_memory_between_live_blocks_goes_back_to_the_system():
    assert float(subprocess.check_output([sys.executable, "-c", GIVEN_BACK])) < 0.5
