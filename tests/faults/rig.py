"""Two models on one broker, one for each Kafka client, and every fault that can strike them."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

from streamnb.settings.root import merged
from tests.faults import processes, stores, topics
from tests.faults.fleet import CLIENTS, SHORT_TIMEOUTS, Fleet
from tests.faults.tap import Api, TappedBroker, kafka_request

_PLACES = 3
# A replay of the labels then takes several fetches.
_BROKER = {"fetch.max.bytes": 400_000}


@contextmanager
def _taken_away(rig, end):
    """For the block. The broker ends while every worker has a transaction open, and none is being completed.

    Kafka writes no markers for a transaction that it completes while the partitions have no leader, as with
    one replica they have not, and that transaction then holds back every reader for good.
    """
    with ExitStack() as outage:
        with ExitStack() as held:
            for fleet in rig.fleets:
                commits = kafka_request(Api.END_TXN)
                traps = [held.enter_context(worker.kafka.trap(commits)) for worker in fleet.running]
                fleet.wait(lambda traps=traps: all(trap.sprung.is_set() for trap in traps), "every commit")
                outage.enter_context(fleet.traffic.held_back())
            end()
        yield
        rig.broker.start()


def the_broker_is_restarted(rig):
    with _taken_away(rig, rig.broker.stop):
        pass


def the_broker_is_killed(rig):
    with _taken_away(rig, rig.broker.kill):
        pass


def the_broker_is_down_past_every_timeout(rig):
    with _taken_away(rig, rig.broker.stop):
        time.sleep(2 * max(SHORT_TIMEOUTS["kafka"].values()))
        for fleet in rig.fleets:
            fleet.wait(
                lambda fleet=fleet: not any(worker.status()["ready"] for worker in fleet.running),
                "the workers to say that they are not ready",
            )


BROKER_FAULTS = (the_broker_is_restarted, the_broker_is_killed, the_broker_is_down_past_every_timeout)
FLEET_FAULTS = (*processes.FAULTS, *stores.FAULTS, *topics.FAULTS)


class Rig:
    def __init__(self, broker, fleets):
        self.broker, self.fleets = broker, fleets

    def on_each(self, action):
        """Both at once, as most of a fault is waiting."""
        with ThreadPoolExecutor() as pool:
            return list(pool.map(action, self.fleets))

    def strike(self, fault):
        if fault in BROKER_FAULTS:
            fault(self)
        else:
            self.on_each(fault)
        self.on_each(Fleet.settle)


@contextmanager
def started_rig(folder, seed, values=SHORT_TIMEOUTS, properties=_BROKER, *, workers=2):
    with ExitStack() as stack:
        broker = TappedBroker(folder, _PLACES * len(CLIENTS), properties=properties)
        rig = Rig(stack.enter_context(broker), [])
        for number, client in enumerate(CLIENTS):
            own = merged(values, {"name": client, "kafka": {"client": client}})
            taps = broker.taps[number :: len(CLIENTS)]
            fleet = Fleet(folder / client, broker, taps, own, seed=2 * seed + number)
            rig.fleets.append(stack.enter_context(closing(fleet)))
        rig.on_each(lambda fleet: fleet.start(workers))
        yield rig
