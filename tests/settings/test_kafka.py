from datetime import UTC, datetime

import pytest

from streamnb.errors import SettingsError
from streamnb.settings.root import validated


@pytest.mark.parametrize(
    "start", ["2027-01-04T09:30:00+08:00", datetime(2027, 1, 4, 1, 30, tzinfo=UTC), 1799026200]
)
def test_a_start_time_is_read_as_epoch_seconds_and_survives_a_change(start):
    assert validated({"kafka": {"start": start}}).changed({"name": "other"}).kafka.start == 1799026200


def test_servers_may_be_a_list():
    kafka = validated({"kafka": {"bootstrap_servers": ["a:1", " [::1]:9092"]}}).kafka
    assert kafka.bootstrap_servers == "a:1,[::1]:9092"


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"kafka": {"start": "2027-01-04T09:30:00"}}, "with its zone"),
        ({"kafka": {"start": "newest"}}, "kafka.start"),
        ({"kafka": {"bootstrap_servers": ""}}, "kafka.bootstrap_servers"),
        ({"kafka": {"bootstrap_servers": "kafka:99999"}}, "kafka.bootstrap_servers"),
        ({"kafka": {"bootstrap_servers": "user:hush@kafka:9092"}}, "kafka.bootstrap_servers"),
        ({"kafka": {"username": "a", "password": "hush"}}, "sasl_mechanism"),
        ({"kafka": {"ca_file": __file__}}, "tls = true"),
        ({"kafka": {"tls": True, "ca_file": "missing.pem"}}, "kafka.ca_file"),
        ({"kafka": {"tls": True, "cert_file": __file__}}, "key_file"),
        ({"topics": {"unlabelled": ["a", "新闻"]}}, "topics.unlabelled"),
    ],
)
def test_a_senseless_setting_is_named_and_no_secret_is(values, named):
    with pytest.raises(SettingsError, match=named) as raised:
        validated(values)
    assert "hush" not in str(raised.value)


def test_a_worker_cannot_be_made_to_read_its_own_predictions():
    with pytest.raises(SettingsError, match="predictions is named twice"):
        validated({"topics": {"unlabelled": "news.predictions"}}).topics.named("news")


def test_passwords_are_not_printed():
    settings = validated({"kafka": {"sasl_mechanism": "PLAIN", "username": "a", "password": "hush"}})
    assert "hush" not in repr(settings) + settings.model_dump_json() + str(settings.saved())
