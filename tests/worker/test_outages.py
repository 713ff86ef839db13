from contextlib import closing

from streamnb.kafka import Refused
from tests.support import free_port
from tests.worker.deployment import LABELS, Deployment, messages

QUICK = {"kafka": {"timeout": 2, "session_timeout": 2, "transaction_timeout": 2}}


def test_a_broker_gone_for_longer_than_every_time_out_is_reported_and_ridden_out(streamnb, own_kafka, caplog):
    settings = streamnb.configured({"kafka": {"bootstrap_servers": own_kafka.servers}}).settings
    with closing(Deployment(settings)) as model:
        model.create(partitions=2)
        model.teach()
        clients = ("confluent", "kafka-python")
        workers = [model.start(QUICK, {"kafka": {"client": client}}).reach("serving") for client in clients]
        model.send(messages(50))
        model.outputs(50)
        own_kafka.stop()
        for worker in workers:
            errors = worker.reach("reconnecting").metric("kafka_errors_total")
            worker.wait_for(
                lambda w=worker, e=errors: w.metric("kafka_errors_total") >= e + 2, "more time-outs"
            )
            assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (200, 503)
            worker.wait_for(lambda w=worker: w.metric("kafka_up") == 0, "the gauge")
        assert own_kafka.servers in caplog.text
        own_kafka.start()
        for worker in workers:
            worker.reach("serving")
        model.send(messages(50, 50))
        model.teach(LABELS[:5])
        assert sorted(int(output["id"]) for output in model.outputs(100)) == list(range(100))
        for worker in workers:
            worker.wait_for(lambda w=worker: w.metric("label_offset") == len(LABELS) + 5, "the new labels")


def test_with_no_broker_at_the_start_it_says_so_and_keeps_trying(bare, caplog):
    address = f"127.0.0.1:{free_port()}"
    worker = bare.start({"kafka": {"bootstrap_servers": address, "timeout": 1}})
    worker.wait_for(lambda: address in caplog.text, "the report")
    assert worker.get("/readyz") == (503, "starting\n")
    worker.stop()


def test_scoring_and_rebalancing_go_on_while_redis_hangs(model, own_redis):
    hanging = {"redis": {"url": own_redis.url, "timeout": 600}, "snapshots": {"interval": "50ms"}}
    first = model.start(hanging).reach("serving")
    own_redis.pause()
    try:
        second = model.start({"redis": {"url": ""}})
        second.wait_for(
            lambda: len(first.status()["partitions"]) == len(second.status()["partitions"]) == 1, "both"
        )
        second.stop()
        model.send(messages(20))
        model.outputs(20)
    finally:
        own_redis.resume()


def test_it_needs_only_the_rights_that_setup_lists_and_stops_on_a_wrong_password(
    streamnb, secure_kafka, client
):
    settings = streamnb.configured({"kafka": {"bootstrap_servers": secure_kafka.servers}}).settings
    kafka = {"bootstrap_servers": secure_kafka.listeners["SASL_SSL"], "tls": True, "username": "worker"}
    kafka |= {"ca_file": secure_kafka.certificates.ca, "sasl_mechanism": "SCRAM-SHA-256"}
    with closing(Deployment(settings)) as model:
        model.create()
        secure_kafka.allow(settings.name)
        model.teach()
        model.send(messages(5))
        refused = model.start(client, {"kafka": kafka | {"password": "wrong", "timeout": 2}})
        model.start(client, {"kafka": kafka | {"password": secure_kafka.PASSWORDS["worker"]}})
        model.outputs(5)
        assert isinstance(refused.failure(), Refused)
