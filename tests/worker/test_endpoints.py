import json
import logging
import re
import socket
from pathlib import Path

import pytest

from streamnb.errors import SettingsError
from streamnb.kafka.port import Member
from streamnb.pipeline import Pipeline
from streamnb.settings.kafka import HttpSettings
from streamnb.worker import addresses
from streamnb.worker.endpoints import listen
from streamnb.worker.logs import JsonFormatter
from tests.kafka import helpers
from tests.worker.deployment import ROWS, encoded, messages

OPERATIONS = Path(__file__).parents[2] / "docs" / "operations.md"


def test_the_metrics_count_what_was_published_and_are_all_documented(model):
    hostile = 'a"b\\c\nd'
    model.teach(encoded([{"text": "一个奇怪的类", "label": hostile}]))
    model.send([*messages(50), b"{", b""])
    worker = model.start({"watchlist": {"watched": {"any": [ROWS[700]["text"][:6]]}}})
    outputs = model.outputs(50)
    worker.wait_for(lambda: worker.metric("messages_total", topic=model.inbox) == 52, "the count")
    worker.wait_for(
        lambda: worker.metric("flagged_total") and worker.metric("dead_letters_total") == 2, "the rest"
    )
    for decision in ("accept", "review"):
        expected = sum(output["decision"] == decision for output in outputs)
        assert (worker.metric("decisions_total", decision=decision) or 0) == expected
    assert worker.metric("flagged_total") == sum("flags" in output for output in outputs) > 0
    assert worker.metric("dead_letters_total", cause="not_json") == 1
    assert worker.metric("class_labels", **{"class": hostile}) == 1
    assert worker.metric("latency_seconds_count") > 0
    assert worker.metric("state", state="serving") == worker.metric("ready") == 1
    assert 0 < worker.metric("model_age_seconds") < 300
    worker.wait_for(lambda: worker.metric("snapshot_lag_records") == 0, "a snapshot")
    assert worker.metric("snapshots_total", store="redis", outcome="written") == 1
    exposed = set(re.findall(r"^# TYPE streamnb_(\w+)", worker.get("/metrics")[1], re.MULTILINE))
    assert {name for name in exposed if f"`{name}`" not in OPERATIONS.read_text(encoding="utf-8")} == set()


def test_lag_is_shown_in_records_and_seconds_while_scoring_is_held_up(model, monkeypatch):
    worker = model.start()
    worker.wait_for(lambda: worker.metric("lag_records") == worker.metric("lag_seconds") == 0, "no lag")
    score = Pipeline.score

    def held_up(*arguments, **options):
        worker.wait_for(lambda: worker.metric("lag_records") == 7 and worker.metric("lag_seconds") > 0, "lag")
        monkeypatch.undo()
        return score(*arguments, **options)

    monkeypatch.setattr(Pipeline, "score", held_up)
    helpers.write(model.cluster, model.inbox, messages(7))
    model.outputs(7)
    worker.wait_for(lambda: worker.metric("lag_records") == worker.metric("lag_seconds") == 0, "no lag")


def test_the_status_is_kept_from_a_page_that_points_its_name_at_loopback(bare):
    bare.create()
    worker = bare.start()
    assert worker.get("/status", Host="evil.example")[0] == 403
    assert worker.get("/status", Host="localhost:1")[0] == 200
    assert worker.get("/other")[0] == 404


def test_a_port_that_was_set_and_is_taken_is_an_error_and_a_default_one_gives_way():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SettingsError, match=f"port {port}"):
            listen(HttpSettings(port=port), None, None)
        with listen(HttpSettings.model_construct(set(), port=port), None, None) as server:
            assert server.port not in (0, port)


@pytest.mark.parametrize(
    ("bound", "url"),
    [("127.0.0.1", "http://127.0.0.1:80"), ("0.0.0.0", "http://192.0.2.7:80"), ("::1", "http://[::1]:80")],
)
def test_a_workers_client_id_tells_its_address(bound, url):
    assert addresses.url(Member(addresses.client_id(bound, 80), "192.0.2.7")) == url
    assert addresses.url(Member("rdkafka", "192.0.2.7")) is None


def test_a_log_line_is_one_json_object_without_an_exceptions_words():
    error = ValueError("the text of a message")
    values = {"msg": "two\nlines", "levelname": "ERROR", "offset": 7, "exc_info": (ValueError, error, None)}
    line = JsonFormatter().format(logging.makeLogRecord(values))
    assert json.loads(line).items() >= {"message": "two\nlines", "offset": 7, "error": "ValueError"}.items()
    assert "\n" not in line
    assert "text of" not in line
