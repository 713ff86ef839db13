import pytest

from streamnb.sample import headlines

TASKS = {"tasks": {"topic": {}, "sentiment": {}}}


def audited(line, prediction):
    message = {"id": line["id"], "text": line["text"]}
    served = {"prediction": prediction, "confidence": 0.97, "decision": "accept", "audit": 0.02}
    return served | {"input": message, "label": line["label"], "source": "desk"}


@pytest.mark.parametrize("new", ["文娱", "体育"], ids=["rename", "merge"])
def test_the_model_is_that_of_labels_that_always_had_the_new_name(desk, new):
    def given(names):
        lines = [line | {"label": names.get(line["label"], line["label"])} for line in headlines()[:300]]
        return lines[:200] + [audited(line, names.get("娱乐", "娱乐")) for line in lines[200:]]

    desk.publish(given({}))
    desk.run("labels", "rename", "娱乐", new)
    other = desk.another()
    other.publish(given({"娱乐": new}))
    assert "娱乐" not in desk.model().classifiers[""].label_counts
    assert desk.model().fingerprint() == other.model().fingerprint()
    assert sorted(desk.exported(), key=lambda line: line["id"]) == other.exported()


def test_a_dry_run_and_a_second_run_publish_nothing(desk):
    desk.publish([{"text": "甲", "label": "old"}, {"text": "乙", "label": "other"}])
    assert desk.run("labels", "rename", "old", "new", "--dry-run").stdout.split() == ["1", "old", "->", "new"]
    assert desk.size == 2
    desk.run("labels", "rename", "old", "new")
    assert "Nothing to publish" in desk.run("labels", "rename", "old", "new").stderr
    assert desk.size == 3


def test_other_answers_survive_when_classes_drops_the_old_name(desk):
    desk = desk.configured(TASKS).configured({"tasks": {"topic": {"classes": ["经济", "体育"]}}})
    desk.publish(
        [{"id": n, "text": "降准", "labels": {"topic": "财经", "sentiment": "正面"}} for n in (1, 2)]
    )
    desk.publish([{"id": 2, "text": "降准", "labels": {"topic": "体育"}}])
    desk.run("labels", "rename", "财经", "经济")
    assert desk.model().classifiers["topic"].label_counts == {"经济": 1, "体育": 1}
    assert desk.model().classifiers["sentiment"].label_counts == {"正面": 2}


def test_an_undo_restores_a_label_under_its_new_name(desk):
    desk.publish([{"id": n, "text": "降准", "label": "财经", "source": "desk"} for n in (1, 2)])
    desk.publish([{"id": 1, "text": "降准", "label": "体育", "source": "intern"}])
    desk.run("labels", "rename", "财经", "经济")
    desk = desk.configured({"classes": ["经济", "体育"]})
    desk.run("labels", "undo", "--source", "intern", "--since", "1h")
    assert desk.standing() == {"1": "经济", "2": "经济"}


def test_a_class_of_two_tasks_needs_the_task_named(desk):
    desk = desk.configured(TASKS)
    desk.publish([{"id": 1, "text": "降准", "labels": {"topic": "其他", "sentiment": "其他"}}])
    assert "--task" in desk.run("labels", "rename", "其他", "中性", code=2).stderr
    desk.run("labels", "rename", "其他", "中性", "--task", "sentiment")
    assert [line["labels"] for line in desk.exported()] == [{"topic": "其他"}, {"sentiment": "中性"}]


def test_wrong_names_are_refused_before_anything_is_published(desk):
    desk.publish([{"text": "降准", "label": "财经"}])
    assert "the classes are: 财经" in desk.run("labels", "rename", "财径", "经济", code=1).stderr
    assert "two different names" in desk.run("labels", "rename", "财经", " ", code=2).stderr
    listed = desk.configured({"classes": ["财经", "体育"]})
    assert "is not in classes" in listed.run("labels", "rename", "财经", "经济", code=2).stderr
    assert desk.size == 1


def test_a_target_left_on_the_old_name_is_pointed_out(desk):
    desk = desk.configured({"decisions": {"classes": {"财经": {"precision": 0.99}}}})
    desk.publish([{"text": "降准", "label": "财经"}])
    assert "move it to '经济'" in desk.run("labels", "rename", "财经", "经济").stderr
