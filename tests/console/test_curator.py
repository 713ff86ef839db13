import random
import time

import numpy as np

from streamnb.messages import Records
from tests.console.desk import LINES, TASKS, Desk, audit, prediction, unlabelled

STORY = "某市地铁三号线今晨突发信号故障，大量乘客滞留站台，运营方已致歉"


def noise(count, length=20, seed=0):
    chance = random.Random(seed)
    return [
        {"id": f"{seed}-{at}", "text": "".join(chr(chance.randint(0x4E00, 0x6E00)) for _ in range(length))}
        for at in range(count)
    ]


def reposts(count, start=0):
    return [{"id": f"r{at}", "text": f"{STORY} 转发{at}"} for at in range(start, start + count)]


def test_with_no_model_the_unlabelled_messages_fill_the_queue():
    desk = Desk(watchlist={"交通": {"any": ["地铁"]}})
    desk.deliver([*unlabelled(noise(3)), {"text": STORY}, {"text": " "}, {"id": "no text"}])
    assert len(desk.texts) == 4
    assert desk.take(flagged=True)["flags"] == ["交通"]


def test_reposts_collapse_into_one_item_that_goes_first():
    desk = Desk()
    desk.deliver(noise(20) + reposts(30))
    desk.deliver(reposts(10, start=30))
    assert len(desk.texts) == 21
    assert desk.take()["copies"] == 40


def test_a_sample_that_comes_again_as_a_prediction_is_counted_once():
    desk = Desk()
    desk.deliver(reposts(5))
    desk.predicted(map(prediction, reposts(5)))
    item = desk.take()
    desk.label(item, "社会")
    assert (item["copies"], desk.log[0]["decision"]) == (5, "review")


def test_a_flag_on_any_copy_survives_the_collapse():
    desk = Desk()
    first, second = reposts(2)
    desk.predicted([prediction(first), prediction(second, flags=["敏感"])])
    assert desk.take(flagged=True)["copies"] == 2


def test_labelled_messages_and_their_reposts_are_not_offered():
    desk = Desk()
    others = noise(2)
    desk.predicted(map(prediction, others))
    desk.learn([reposts(1)[0] | {"label": "社会"}, others[0] | {"label": "社会"}])
    desk.predicted(map(prediction, reposts(5)))
    assert desk.texts == [others[1]["text"]]


def test_a_retracted_label_no_longer_hides_its_story():
    desk = Desk()
    desk.learn([reposts(1)[0] | {"label": "社会"}, reposts(1)[0] | {"retract": True}])
    desk.predicted(map(prediction, reposts(2)))
    assert len(desk.texts) == 1


def test_a_message_with_one_task_answered_still_waits_for_the_other():
    desk = Desk(tasks=TASKS)
    desk.learn([reposts(1)[0] | {"labels": {"topic": "社会"}}])
    desk.deliver(reposts(1))
    assert [task["standing"] for task in desk.take()["tasks"]] == ["社会", None]


def test_the_doubtful_go_before_the_sure():
    desk = Desk()
    desk.learn(LINES[:600])
    desk.predicted(map(prediction, unlabelled(LINES[600:])))
    ranked = sorted(desk.hub.queue.items(), key=lambda item: -item.priority)
    confidence = desk.hub.pipeline.classifiers[""].predict([item.text for item in ranked]).confidence
    assert confidence[:10].mean() < 0.75 < 0.99 < confidence[-10:].mean()


def test_a_full_queue_keeps_sure_messages_too_or_no_threshold_could_be_set():
    desk = Desk(console={"queue_size": 20})
    desk.learn(LINES[:600])
    desk.predicted(map(prediction, unlabelled(LINES[600:])))
    confidence = desk.hub.pipeline.classifiers[""].predict(desk.texts).confidence
    assert len(confidence) == 20
    assert 1 <= sum(confidence > 0.99) <= 3


def test_the_queue_is_bounded_and_keeps_flagged_messages_and_audits():
    desk = Desk(console={"queue_size": 100})
    desk.predicted(prediction(message, flags=["敏感"]) for message in noise(20))
    for seed in range(1, 6):
        desk.predicted([*map(prediction, noise(500, seed=seed)), *map(audit, noise(50, seed=-seed - 9))])
    items = desk.hub.queue.items()
    assert len(items) == 100
    assert (sum(bool(item.flags) for item in items), sum(item.audit for item in items)) == (20, 10)


def test_the_queue_is_bounded_in_bytes_too(monkeypatch):
    monkeypatch.setattr("streamnb.console.curator._BYTES", 100_000)
    desk = Desk()
    desk.predicted(map(prediction, noise(100, length=1000)))
    assert 50_000 < sum(len(item.record) for item in desk.hub.queue.items()) <= 100_000


def test_last_weeks_messages_give_way_to_todays():
    desk = Desk(console={"queue_size": 10})
    desk.deliver(noise(10), at=time.time() - 7 * 86_400)
    desk.deliver(today := noise(10, seed=1))
    assert sorted(desk.texts) == sorted(message["text"] for message in today)


def test_audits_are_a_fair_sample_with_every_repost_counted():
    desk = Desk(console={"queue_size": 2000})
    messages = reposts(500) + noise(500)
    for start in range(0, 1000, 100):
        desk.predicted(map(audit, messages[start : start + 100]))
    ranked = sorted(desk.hub.queue.items(), key=lambda item: -item.priority)
    copies = np.array([STORY in item.text for item in ranked])
    assert len(copies) == 200
    assert 0.35 < copies[:100].mean() < 0.65
    assert 0.35 < copies[100:].mean() < 0.65


def test_records_that_cannot_be_labelled_are_passed_over():
    desk = Desk()
    desk.hub.on_predictions(Records.of([b"\xff", None, b"[]", b"{}"]))
    cut = prediction({"text": STORY}, truncated=True)
    desk.predicted([cut, prediction({"id": 1}), prediction({"text": STORY}, decision="maybe") | {"input": 3}])
    assert desk.texts == []
    assert sum(desk.client.get("/api/watch").json["decisions"]["review"]) == 2
