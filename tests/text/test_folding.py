import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamnb.text import fold
from streamnb.text.characters import folding_table


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("２０１２ＡＢＣ，Ｄ！", "2012abc,d!"),
        ("iPhone ÉCOLE Привет", "iphone école привет"),
        ("臺灣與國際新聞", "台湾与国际新闻"),
        ("  央行\u3000\t降准\r\n", "央行 降准"),
        ("敏\u200b感\u200d词\ufeff\u00ad\u202e", "敏感词"),
        ("截断\ud83d的表情\ufffd", "截断的表情"),
        ("❤\ufe0f 😀好[微笑]", "❤ 😀好[微笑]"),
        ("#今日话题#好", "#今日话题#好"),
        ("同意//@小王_01:转发//@某某：原文", "同意🔁转发🔁原文"),
        ("看http://t.cn/A6x?b=1&c=2，好", "看🔗,好"),
        ("看 t.cn/A6x 和 WWW.Example.com。", "看 🔗 和 🔗。"),
        ("abchttps://example.com/a.", "abc🔗."),
        ("http://t.cn/A6x//@某某:好", "🔗🔁好"),
        ("写信给 a.b+c@example.com.", "写信给 📧."),
        ("涨3.5/5 and/or a@b 1.5.2", "涨3.5/5 and/or a@b 1.5.2"),
        ('<p class="a">甲<BR/>乙</p>', "甲 乙"),
        ("甲<script>if (a<b) x()</script>乙<!-- 注 -->丙<style>p{}</style>", "甲 乙 丙"),
        ("<script>没有结尾<!--也没有", "没有结尾<!--也没有"),
        ("<GTA5>与<流浪地球> a<b 且 c>d", "<gta5>与<流浪地球> a<b 且 c>d"),
        ("&lt;甲&gt;&nbsp;&amp;&#22283;&#x4E2D;&#128512;&#0;&nope;AT&T", "<甲> &国中😀&#0;&nope;at&t"),
        ("地<em>震</em>", "地震"),
        ("甲<br> 乙 丙 ab 丁www.x.cn 戊<p> <p>己.", "甲 乙 丙 ab 丁🔗 戊 己."),
        ("<br>", ""),
        ("<", "<"),
    ],
)
def test_folding(text, folded):
    assert fold([text]) == [folded]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(
        st.lists(st.sampled_from([*"<>/&#;@.: a1中\u200b", "http://", "<b", "<!--", "www."])).map("".join)
    )
)
def test_a_text_folds_the_same_whatever_is_beside_it(texts):
    assert fold(texts) == [fold([text])[0] for text in texts]


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "piece", ["<script>", "<!--", "<a b", "a.", "a-b@", "&a", "//@", "http://.", "a/", "a_"]
)
def test_a_megabyte_of_unfinished_markup_is_folded_in_one_pass(piece):
    text = piece * (1_000_000 // len(piece)) + "尾"
    assert fold([text])[0].endswith("尾")


def test_the_table_is_the_one_that_saved_models_were_learned_with():
    assert hashlib.sha256(folding_table().tobytes()).hexdigest()[:16] == "f2baa7ba674727fa"
