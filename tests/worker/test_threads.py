import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamnb.worker.threads import take_turns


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
