"""The checker can fail."""

import json
from contextlib import closing

import pytest
from confluent_kafka import Producer

from streamnb.settings.root import merged
from tests.faults.checker import Checker
from tests.faults.fleet import SHORT_TIMEOUTS
from tests.faults.processes import kill_at
from tests.faults.rig import started_rig
from tests.faults.tap import Api, kafka_request


def test_without_transactions_a_kill_before_the_commit_repeats_outputs_and_loses_none(tmp_path):
    def kill_and_check(fleet):
        worker = fleet.victim()
        kill_at(fleet, worker, worker.kafka, kafka_request(Api.PRODUCE), kafka_request(Api.OFFSET_COMMIT))
        worker.start()
        fleet.serves_every_partition()
        with pytest.raises(AssertionError, match=r"records: \d+ repeated, such as [^;]*$"):
            fleet.settle()

    values = merged(SHORT_TIMEOUTS, {"kafka": {"delivery": "at_least_once"}})
    with started_rig(tmp_path, 1, values, workers=1) as rig:
        rig.on_each(kill_and_check)


def test_a_missing_aborted_repeated_or_misplaced_output_is_found(streamnb, kafka, name):
    streamnb.run("setup", "--partitions", 1)
    topics = streamnb.settings.topic_names
    producer = Producer({"bootstrap.servers": kafka.servers, "transactional.id": name})
    producer.init_transactions(60)

    def predict(serial, offset):
        prediction = {"id": str(serial), "origin": f"{topics.unlabelled[0]}:0:{offset}"}
        producer.produce(topics.predictions, json.dumps(prediction), str(serial))

    producer.begin_transaction()
    for serial in range(5):
        producer.produce(topics.unlabelled[0], b'{"text": "..."}', str(serial))
    for serial, offset in ((0, 0), (3, 3), (3, 3), (4, 0)):
        predict(serial, offset)
    producer.commit_transaction(60)
    producer.begin_transaction()
    predict(2, 2)
    producer.flush()
    producer.abort_transaction(60)

    with closing(Checker(kafka.servers, topics)) as checker:
        faults = r"2 lost, such as \[1 2\]; 1 repeated, such as \[3\]; 1 wrong, such as \[4\]"
        checker.read_to_end()
        with pytest.raises(AssertionError, match=faults):
            checker.verify(5)
