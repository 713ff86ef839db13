import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from streamnb.errors import SettingsError
from streamnb.pipeline.watchlist import Watchlist
from streamnb.settings.messages import WatchRule


def watchlist(**rules):
    return Watchlist({name: WatchRule(**rule) for name, rule in rules.items()})


def test_keywords_and_texts_are_both_folded():
    texts = ["<b>發生地\u200b震</b>", "ｉＰｈｏｎｅ　15 发布", "无关"]
    assert watchlist(a={"all": "发生地震"}, b={"any": "IPHONE 15 發佈"}).flags(texts) == {0: ["a"], 1: ["b"]}


def test_no_keyword_matches_across_two_texts():
    assert watchlist(a={"any": ["地震", "地 震", "地\n震"]}).flags(["某地", "震动"]) == {}


@pytest.mark.parametrize("keyword", [" ", "\u200b", "https://example.org/x", "a@example.org"])
def test_a_keyword_that_folding_destroys_is_refused(keyword):
    with pytest.raises(SettingsError, match=r"watchlist\.a"):
        watchlist(a={"any": [keyword]})


_WORDS = st.lists(st.text("甲乙😀", min_size=1, max_size=2), min_size=3, max_size=6, unique=True)


@given(st.lists(st.text("甲乙😀", max_size=6)), _WORDS)
@examples(derandomize=True, max_examples=100, deadline=None)
def test_rules_agree_with_a_plain_search_where_keywords_overlap(texts, words):
    rules = {"a": {"all": words[:2]}, "b": {"all": words[:1], "any": words[2:], "none": words[1:2]}}
    expected = {}
    for row, text in enumerate(texts):
        first, second, *others = (word in text for word in words)
        if names := ["a"] * (first and second) + ["b"] * (first and any(others) and not second):
            expected[row] = names
    assert watchlist(**rules).flags(texts) == expected
