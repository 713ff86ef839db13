import re
import time

import pytest

from streamnb.decisions import DECISIONS, REASONS
from streamnb.decisions.drift.signals import KINDS
from tests.console.desk import LINES, TASKS, Desk, unlabelled


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b'{"analyst": "\xff"}', 400),
        (b'{"analyst": " "}', 400),
        (b'{"analyst": "a\\nb", "key": "1"}', 400),
        (b'{"analyst": "self-training", "key": "1"}', 400),
        (b'{"analyst": "amy", "key": "one"}', 400),
        (b'{"analyst": "amy", "key": "99999999999999999999"}', 409),
        pytest.param(b'{"x":' + b"[" * 100_000, 400, id="deep"),
        pytest.param(b" " * (2 << 20), 413, id="large"),
    ],
)
def test_a_bad_request_gets_its_cause(body, status):
    response = Desk().client.post("/api/undo", data=body, content_type="application/json")
    assert response.status_code == status
    assert response.json["error"]


def test_a_form_cannot_post():
    response = Desk().client.post("/api/next", data='{"analyst": "amy"}', content_type="text/plain")
    assert response.status_code == 415


def test_every_answer_forbids_other_hosts_and_frames():
    client = Desk().client
    for path in ("/", "/api/state", "/missing"):
        policy = client.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy


def test_trying_a_text_explains_every_task_and_changes_nothing():
    desk = Desk(tasks=TASKS, limits={"text_length": 100})
    assert desk.post("try", text="国足大胜")["tasks"][0]["reason"] == "no_model"
    desk.learn(line | {"topic": line["label"]} for line in LINES)
    before = desk.hub.pipeline.fingerprint()
    topic, sentiment = desk.post("try", text="球队夺冠，球迷欢呼")["tasks"]
    assert (topic["leading"], sentiment["leading"]) == ("体育", "正面")
    assert topic["strongest"][0][1] > 0
    assert desk.post("try", text="")["tasks"][0]["reason"] == "empty_text"
    assert "limits.text_length" in desk.post("try", status=400, text="长" * 101)["error"]
    assert desk.hub.pipeline.fingerprint() == before


def test_watch_counts_each_prediction_in_the_spans_that_reach_it():
    desk = Desk()
    desk.learn(LINES[:600])
    desk.deliver(unlabelled(LINES[600:700]), at=time.time() - 7200)
    desk.deliver(unlabelled(LINES[700:750]))
    desk.deliver(unlabelled(LINES[750:760]), at=time.time() + 9999)
    for span, total in {"1h": 60, "24h": 160}.items():
        watched = desk.client.get(f"/api/watch?span={span}").json
        assert sum(map(sum, watched["decisions"].values())) == total
        assert sum(sum(counts) for _, counts in watched["classes"]) == total - sum(
            watched["decisions"]["abstain"]
        )
    assert sum(own["labels"] for own in watched["policy"]["classes"].values()) == 600


def test_every_reason_decision_and_signal_has_words_in_both_languages():
    words = Desk().client.get("/static/words.js").text
    known = set(re.findall(r'^  (\w+): \["[^"]+", "[^"]*[一-龥][^"]*"\],$', words, re.MULTILINE))
    needed = [
        *filter(None, REASONS),
        *(f"decided_{own}" for own in DECISIONS),
        *map("signal_{}".format, KINDS),
    ]
    assert set(needed) <= known
