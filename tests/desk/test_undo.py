import json
import random
import time
from datetime import UTC, datetime
from urllib.request import urlopen

import pytest

from streamnb.desk import corrections
from streamnb.sample import headlines
from tests.support import free_port

HOUR = 3600
TASKS = {"tasks": {"topic": {}, "sentiment": {}}}


def label(number, name, source, **more):
    answer = {"retract": True} if name is None else {"labels" if isinstance(name, dict) else "label": name}
    return {"id": str(number), "text": f"第{number}条新闻", "source": source} | answer | more


def ago(hours):
    return time.time() - hours * HOUR


def fingerprint_at(worker, port, offset):
    """Of a running worker's model, once it has learned this many records."""

    def learned():
        with urlopen(f"http://127.0.0.1:{port}/status?fingerprint=1") as response:
            status = json.load(response)
        return status["labels"]["offset"] == offset and status["fingerprint"]

    worker.wait_for(lambda: "listening" in worker.log(), "the worker to listen", 120)
    return worker.wait_for(learned, f"the offset {offset}", 120)


def test_500_bad_corrections_are_undone_and_the_model_is_what_it_was(desk):
    good = [line | {"source": "desk", "weight": 1 + number % 3} for number, line in enumerate(headlines())]
    desk.run("setup")
    desk.publish(good, at=ago(48))
    before, port = desk.model(), free_port()
    worker = desk.command.configured({"http": {"port": port}}).start("run")
    wrong = {"source": "intern", "weight": 1}
    desk.publish(
        [line | wrong | {"label": "体育" if line["label"] == "财经" else "财经"} for line in good[:500]]
    )
    assert fingerprint_at(worker, port, len(good) + 500) != before.fingerprint()

    done = desk.run("labels", "undo", "--source", "intern", "--since", "1h")

    assert "Published 500 corrections" in done.stderr
    after, texts = desk.model(), [line["text"] for line in good]
    assert fingerprint_at(worker, port, len(good) + 1000) == before.fingerprint()
    one, other = (model.classifiers[""].predict(texts) for model in (before, after))
    assert (one.probabilities == other.probabilities).all()
    assert one.decisions == other.decisions


@pytest.mark.parametrize("client", ["confluent", "kafka-python"])
def test_each_label_gets_what_it_needs(desk, client):
    desk = desk.configured({"kafka": {"client": client}})
    desk.publish([label(n, "good", "desk") for n in (1, 2, 3, 6)] + [label(5, "old", "intern")], at=ago(9))
    desk.publish([label(n, "bad", "intern") for n in (1, 1, 2, 4, 5)] + [label(3, None, "intern")], at=ago(2))
    desk.publish([label(2, "better", "editor"), label(6, "late", "intern")], at=ago(0.5))

    done = desk.run("labels", "undo", "--source", "intern", "--since", "3h", "--until", "1h")

    assert desk.standing() == {"1": "good", "2": "better", "3": "good", "5": "old", "6": "late"}
    assert "Left 1 alone" in done.stderr
    assert {line["id"]: line["source"] for line in desk.exported()}["1"] == "desk"


def test_the_span_is_of_labelling_time_and_not_of_the_news(desk):
    desk.publish([label(1, "bad", "intern", time="2020-01-01")], at=ago(1))
    desk.publish([label(2, "kept", "intern", time=time.time())], at=ago(30))
    desk.run(
        "labels", "undo", "--source", "intern", "--since", datetime.fromtimestamp(ago(2), UTC).isoformat()
    )
    assert desk.standing() == {"2": "kept"}


def test_a_second_run_publishes_nothing_even_where_the_source_got_its_own_label_back(desk):
    desk.publish([label(1, "good", "intern"), label(2, "good", None)], at=ago(9))
    desk.publish([label(1, "bad", "intern"), label(2, "bad", None), label(3, "bad", None)])
    for source in ("intern", ""):
        desk.run("labels", "undo", "--source", source, "--since", "1h")
        size = desk.size
        assert "Nothing to publish" in desk.run("labels", "undo", "--source", source, "--since", "1h").stderr
        assert desk.size == size
    assert desk.standing() == {"1": "good", "2": "good"}


def test_a_later_undo_never_brings_back_what_an_earlier_one_took(desk):
    desk.publish([label(1, "first", "a"), label(1, "second", "b"), label(1, "third", "c")])
    desk.publish([label(2, "first", "a"), label(2, "second", "b")])
    desk.run("labels", "undo", "--source", "b", "--since", "1h")
    desk.run("labels", "undo", "--source", "c", "--since", "1h")
    assert desk.standing() == {"1": "first", "2": "first"}
    desk.run("labels", "undo", "--source", "a", "--since", "1h")
    assert desk.standing() == {}


def test_a_dry_run_says_what_would_change_and_publishes_nothing(desk):
    desk.publish([label(1, "good", "desk"), label(1, "bad", "intern"), label(2, "bad", "intern")])
    done = desk.run("labels", "undo", "--source", "intern", "--since", "1h", "--dry-run")
    assert sorted(map(str.strip, done.stdout.splitlines())) == ["1  bad -> (no label)", "1  bad -> good"]
    assert desk.size == 3


def test_only_the_tasks_that_the_source_answered_change(desk):
    desk = desk.configured(TASKS)
    desk.publish([label(n, {"topic": "财经", "sentiment": "正面"}, "desk") for n in (1, 2)])
    desk.publish([label(n, {"topic": "体育", "sentiment": "负面"}, "intern") for n in (1, 2)])
    desk.publish([label(2, {"sentiment": "中性"}, "editor")])
    desk.run("labels", "undo", "--source", "intern", "--since", "1h", "--task", "topic")
    assert desk.model().classifiers["topic"].label_counts == {"财经": 2}
    assert desk.model().classifiers["sentiment"].label_counts == {"负面": 1, "中性": 1}
    desk.run("labels", "undo", "--source", "intern", "--since", "1h")
    assert desk.model().classifiers["sentiment"].label_counts == {"正面": 1, "中性": 1}


def test_a_label_is_known_by_its_folded_text_as_the_model_knows_it(desk):
    desk.publish([{"text": "央行ＡＩ監管", "label": "good"}])
    before = desk.model().fingerprint()
    desk.publish([{"text": "<b>央行ai监管</b>", "label": "bad", "source": "intern"}])
    desk.run("labels", "undo", "--source", "intern", "--since", "1h")
    assert desk.model().fingerprint() == before


def test_a_restored_label_keeps_its_age(desk):
    desk = desk.configured({"model": {"half_life": "1d"}})
    desk.publish([label(1, "good", "desk"), label(2, "other", "desk")], at=[ago(72), ago(1)])
    before = desk.model().fingerprint()
    desk.publish([label(1, "bad", "intern")])
    desk.run("labels", "undo", "--source", "intern", "--since", "1h")
    assert desk.model().fingerprint() == before


def test_self_training_is_removed_without_touching_what_people_said(desk):
    desk.publish([label(1, "person", "desk"), *(label(n, "guess", "self-training") for n in (1, 2))])
    desk.run("labels", "undo", "--source", "self-training", "--since", "1h")
    assert desk.model().classifiers[""].label_counts == {"person": 1}


def test_a_label_given_while_the_undo_runs_is_left_alone(desk, monkeypatch):
    desk.publish([label(1, "bad", "intern"), label(2, "bad", "intern")])
    publish = corrections.publish

    def overtaken(*arguments):
        desk.publish([label(2, "better", "editor")])
        return publish(*arguments)

    monkeypatch.setattr(corrections, "publish", overtaken)
    assert "while this ran" in desk.run("labels", "undo", "--source", "intern", "--since", "1h").stderr
    assert desk.standing() == {"2": "better"}


def test_a_correction_too_large_for_the_topic_is_named_and_the_others_go(desk):
    small = desk.create(f"{desk.settings.name}.small", 1, {"max.message.bytes": "2000"})
    desk = desk.configured({"topics": {"labelled": small}})
    desk.publish([label(1, "bad", "intern", text="a" * 1700)])
    desk.publish([label(2, "bad", "intern")])
    assert (
        "first for offset 0"
        in desk.run("labels", "undo", "--source", "intern", "--since", "1h", code=1).stderr
    )
    assert desk.standing() == {"1": "bad"}


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        (["--source", "intren", "--since", "1h"], 1, "the sources are: intern"),
        (["--source", "intern", "--since", "7"], 2, "--since: expected a duration"),
        (["--source", "intern", "--since", "1h", "--until", "2h"], 2, "must be before --until"),
        (["--source", "intern", "--since", "1h", "--task", "topic"], 2, "tasks"),
    ],
)
def test_a_wrong_call_names_its_cause(desk, options, code, cause):
    desk.publish([label(1, "bad", "intern")])
    assert cause in desk.run("labels", "undo", *options, code=code).stderr
    assert desk.size == 1


@pytest.mark.parametrize("seed", range(2))
def test_undos_and_renames_give_the_model_of_a_log_that_never_had_the_mistakes(desk, seed):
    desk, draw = desk.configured(TASKS), random.Random(seed)
    clean, sources = [], ["a", "b", "c", "self-training"]
    for old, new in (("x", "y"), ("z", "w"), ("w", "x")):
        given = []
        for _ in range(150):
            tasks = draw.sample(["topic", "sentiment"], draw.randint(1, 2))
            one = label(
                draw.randrange(60), {task: draw.choice("xyz") for task in tasks}, draw.choice(sources)
            )
            given.append(one | {"weight": draw.randint(1, 3), "retract": draw.random() < 0.1})
        # Guesses only add, as the worker's do.
        given = [one | {"retract": False} if one["source"] == "self-training" else one for one in given]
        desk.publish(given)
        clean += json.loads(json.dumps(given))
        desk.run("labels", "rename", old, new, "--task", "topic")
        for one in clean:
            if one["labels"].get("topic") == old:
                one["labels"]["topic"] = new
        desk.run("labels", "undo", "--source", source := draw.choice(sources), "--since", "1h")
        clean = [one for one in clean if one["source"] != source]
    other = desk.another()
    other.publish(clean)
    assert desk.model().fingerprint() == other.model().fingerprint()
