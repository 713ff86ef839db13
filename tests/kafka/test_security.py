"""SASL and TLS, spelt once for both clients, against a broker that checks them."""

import pytest

from streamnb.kafka import BrokerError, Forbidden, Refused
from streamnb.kafka.group import new_producer
from tests.kafka.helpers import make, publish, read
from tests.support import free_port


def sasl(broker, mechanism="PLAIN", user="admin"):
    return {"sasl_mechanism": mechanism, "username": user, "password": broker.PASSWORDS[user]}


def tls(broker):
    return {"tls": True, "ca_file": broker.certificates.ca}


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [
        ("SASL_PLAINTEXT", "PLAIN"),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256"),
        ("SASL_SSL", "SCRAM-SHA-512"),
        ("SSL", None),
    ],
)
def test_records_go_both_ways(connect, secure_kafka, name, protocol, mechanism):
    own = {"cert_file": secure_kafka.certificates.certificate, "key_file": secure_kafka.certificates.key}
    settings = sasl(secure_kafka, mechanism) if mechanism else own
    cluster = connect(
        secure_kafka.listeners[protocol], **settings, **(tls(secure_kafka) if "SSL" in protocol else {})
    )
    publish(cluster, make(cluster, name), [b"one"])
    assert read(cluster, name) == [b"one"]


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_named_as_the_cause_and_not_repeated(connect, secure_kafka, name, mechanism):
    wrong = sasl(secure_kafka, mechanism) | {"password": "not-the-secret"}
    with pytest.raises(Refused, match=r"(?i)authentication") as raised:
        connect(secure_kafka.listeners["SASL_PLAINTEXT"], timeout=2, **wrong).topic(name)
    assert "not-the-secret" not in str(raised.value)


def test_a_broker_whose_certificate_is_not_trusted_is_refused(connect, secure_kafka, name):
    with pytest.raises(Refused, match="certificate"):
        connect(secure_kafka.listeners["SASL_SSL"], timeout=2, tls=True, **sasl(secure_kafka)).topic(name)


def test_missing_rights_are_told_from_an_outage_and_name_the_other_delivery(connect, secure_kafka, name):
    cluster = connect(secure_kafka.listeners["SASL_PLAINTEXT"], **sasl(secure_kafka, user="worker"))
    with pytest.raises(Forbidden):
        cluster.create(name)
    with pytest.raises(Forbidden):
        cluster.topic(name)
    with pytest.raises(Forbidden, match="at_least_once"):
        new_producer(cluster, 1_000_000)


def test_no_broker_is_an_error_that_names_the_address_and_may_pass(connect, name):
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(BrokerError, match=address) as raised:
        connect(address, timeout=1).topic(name)
    assert not isinstance(raised.value, Refused)
