import pytest

from streamnb.worker import refitting


class Clock:
    """Stands for the clocks, the stop event and a pipeline that is always due, so that no time passes."""

    refit_due = True

    def __init__(self):
        self.now = self.cpu = 0.0

    def monotonic(self):
        return self.now

    def thread_time(self):
        return self.cpu

    def wait(self, seconds):
        self.now += seconds
        return self.now > 1000

    def refit(self, force):
        self.now += 2
        self.cpu += 2


@pytest.mark.parametrize(("busy", "share"), [(True, refitting.BUSY_SHARE), (False, refitting.IDLE_SHARE)])
def test_refits_that_are_always_due_take_their_share_of_the_cpu_and_no_more(busy, share, monkeypatch):
    clock, refitter = Clock(), refitting.Refitter()
    monkeypatch.setattr(refitting, "time", clock)
    refitter.busy = lambda: busy
    refitter.run(clock, clock)
    assert clock.cpu / clock.now == pytest.approx(share, rel=0.05)
