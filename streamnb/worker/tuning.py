"""What a worker asks of the system and of Python, for speed and memory alone."""

import ctypes
import gc
import os
import platform
import sys
from contextlib import suppress

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_MXFAST = 1


def take_turns() -> None:
    """Let this thread, and those that it starts, wait for a busy core in place of interrupting it.

    The clients' threads wake a thousand times a second, and each switch costs the scoring its cache.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def keep_heap_whole() -> None:
    """Have glibc merge small blocks with their neighbours as soon as they are freed.

    confluent-kafka allocates a small block beside each record. Kept apart for reuse, those would break the
    heap into holes, and the next batch's records would lie scattered.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_MXFAST, 0)


def give_back_memory() -> None:
    """glibc keeps what a thread has freed for that thread alone, so the peaks of all would add up."""
    if _GLIBC:
        _GLIBC.malloc_trim(ctypes.c_size_t(0))


def collect_seldom() -> None:
    """By default the collector would walk every batch many times over, and all that was loaded too."""
    gc.freeze()
    gc.set_threshold(200_000)
