"""Faults of a worker's process. Each takes a fleet that is at work, and leaves it to settle."""

import time

from tests.faults.tap import Api, kafka_request, redis_command

_OPENS_A_TRANSACTION = (Api.ADD_PARTITIONS_TO_TXN, Api.ADD_OFFSETS_TO_TXN, Api.PRODUCE)


def kill_at(fleet, worker, tap, *steps, deliver=False):
    with tap.trap(*steps) as trap:
        fleet.wait(trap.sprung.is_set, "the request to kill at")
        worker.kill()
        trap.deliver = deliver


def _kill_at_kafka_request(fleet, api, *, deliver=False):
    worker = fleet.victim()
    kill_at(fleet, worker, worker.kafka, kafka_request(api), deliver=deliver)
    worker.start()


def kill_at_a_random_moment(fleet):
    worker = fleet.victim()
    time.sleep(fleet.random.uniform(0, 0.5))
    worker.kill()
    worker.start()


def kill_between_outputs_and_offsets(fleet):
    _kill_at_kafka_request(fleet, Api.TXN_OFFSET_COMMIT)


def kill_before_the_commit_arrives(fleet):
    _kill_at_kafka_request(fleet, Api.END_TXN)


def kill_before_the_commit_is_answered(fleet):
    _kill_at_kafka_request(fleet, Api.END_TXN, deliver=True)


def kill_in_a_snapshot(fleet):
    """Its chunks are written, and the pointer is not. Only a worker that runs alone is sure to write."""
    worker = fleet.victim()
    others = [other for other in fleet.running if other is not worker]
    for other in others:
        other.stop()
    kill_at(fleet, worker, worker.redis, redis_command(b"HSET"), redis_command(b"EVAL"))
    for each in (worker, *others):
        each.start()


def kill_in_a_replay(fleet):
    worker = fleet.victim()
    worker.stop()
    fleet.redis.kill()
    with worker.kafka.trap(*[kafka_request(Api.FETCH)] * 3) as trap:
        worker.start()
        fleet.wait(trap.sprung.is_set, "the third fetch of labels")
        fleet.wait(lambda: worker.status()["labels"]["offset"] > 0, "some labels to be learned")
        assert worker.status()["state"] == "replaying"
        worker.kill()
    fleet.redis.start()
    worker.start()


def _freeze_at(fleet, *steps):
    """SIGCONT comes once the others have served its partitions, which is past its session."""
    worker = fleet.victim()
    with worker.kafka.trap(*steps) as trap:
        if steps:
            fleet.wait(trap.sprung.is_set, "the request to freeze at")
        worker.process.pause()
        fleet.serves_every_partition()
        worker.process.resume()


def freeze_at_a_random_moment(fleet):
    _freeze_at(fleet)


def freeze_before_a_transaction(fleet):
    """It has scored a batch, and the broker has heard nothing of it."""
    _freeze_at(fleet, kafka_request(Api.END_TXN), kafka_request(*_OPENS_A_TRANSACTION))


def freeze_between_outputs_and_offsets(fleet):
    _freeze_at(fleet, kafka_request(Api.TXN_OFFSET_COMMIT))


def freeze_before_the_commit_arrives(fleet):
    _freeze_at(fleet, kafka_request(Api.END_TXN))


def a_worker_joins_and_another_leaves(fleet):
    leaving = fleet.victim()
    next(worker for worker in fleet.workers if not worker.wanted).start()
    fleet.settle()
    leaving.stop()


FAULTS = (
    kill_at_a_random_moment,
    kill_between_outputs_and_offsets,
    kill_before_the_commit_arrives,
    kill_before_the_commit_is_answered,
    kill_in_a_snapshot,
    kill_in_a_replay,
    freeze_at_a_random_moment,
    freeze_before_a_transaction,
    freeze_between_outputs_and_offsets,
    freeze_before_the_commit_arrives,
    a_worker_joins_and_another_leaves,
)
