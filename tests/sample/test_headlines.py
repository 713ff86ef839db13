from collections import Counter

from streamnb.sample import headlines


def test_every_headline_is_distinct_and_fully_labelled():
    sample = headlines()
    assert (
        len({line["id"] for line in sample}) == len({line["text"] for line in sample}) == len(sample) >= 900
    )
    assert {line["label"] for line in sample} == {"财经", "体育", "科技", "娱乐", "教育", "健康"}
    assert {line["sentiment"] for line in sample} == {"正面", "中性", "负面"}


def test_the_first_lines_already_hold_every_topic():
    topics = Counter(line["label"] for line in headlines()[:120])
    assert len(topics) == 6
    assert min(topics.values()) >= 10


def test_a_caller_cannot_change_the_sample_for_the_next():
    headlines()[0]["label"] = "changed"
    assert headlines()[0]["label"] != "changed"
