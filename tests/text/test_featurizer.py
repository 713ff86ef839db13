import re
import tempfile
from collections import Counter

import numpy as np
import pytest

from streamnb import InputError, Settings, SettingsError
from streamnb.sample import headlines
from streamnb.settings import load_settings
from streamnb.text import Featurizer, fold, segmenting
from streamnb.text.features import ONCE, TALLY, TALLY_BITS


def featurizer(fields=None, **text):
    return Featurizer(Settings(text=text, fields=fields or {}))


def tallies(text, **settings):
    values = featurizer(**settings).features([text]).values
    return dict(zip((values >> TALLY_BITS).tolist(), ((values & TALLY) / ONCE).tolist(), strict=True))


def units(text, **settings):
    trace = featurizer(ngrams=(1, 1), **settings).trace(text)
    return [text[start:end] for start, end in zip(trace.starts, trace.ends, strict=True)]


def test_a_unit_is_a_chinese_character_a_latin_word_or_a_symbol():
    assert units("央行 cut 0.5％，iPhone15😀后文") == [*"央行", "cut", *"0.5％，", "iPhone15", *"😀后文"]


@pytest.mark.parametrize("ngrams", [(1, 1), (1, 2), (2, 3), (1, 5)])
def test_the_kernel_counts_the_ngrams_that_plain_python_does(ngrams):
    texts = ["哈哈哈哈 ha ha", "哈", *(line["text"] for line in headlines()[:20])]
    # Short texts and long ones are tallied in different ways.
    texts += [(texts[0] + texts[2] * 20)[:length] for length in range(35, 60)]
    features = featurizer(ngrams=ngrams, term_frequency="counts", hash_bits=21).features(texts)
    for i, text in enumerate(fold(texts)):
        pieces = re.findall(r"[a-z0-9]+|\S", text)
        grams = Counter(
            tuple(pieces[at : at + n])
            for n in range(ngrams[0], ngrams[1] + 1)
            for at in range(len(pieces) - n + 1)
        )
        assert sorted((features.take([i]).values & TALLY) // ONCE) == sorted(grams.values())


def test_the_hash_is_the_one_that_saved_models_were_learned_with():
    features = featurizer().features(["央行 cut"], ids=["n1"], identify=True)
    assert (features.values >> TALLY_BITS).tolist() == [431865, 653454, 636724, 472913, 959987]
    assert features.identities.tolist() == [13426921422947329246]


def test_colliding_tokens_add_up():
    small = {"hash_bits": 8, "ngrams": (1, 1), "term_frequency": "counts"}
    buckets = featurizer(**small).features([chr(0x4E00 + i) for i in range(100)]).values >> TALLY_BITS
    bucket = np.bincount(buckets).argmax()
    first, second = np.flatnonzero(buckets == bucket)[:2]
    assert tallies(chr(0x4E00 + first) + chr(0x4E00 + second), **small) == {bucket: 2}


def test_presence_counts_a_repeat_once():
    assert set(tallies("好好好", term_frequency="presence").values()) == {1}


@pytest.mark.parametrize("tokenizer", ["chars", "words", "both"])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("２０１２年", "2012年"),
        ("降准", "降准\n"),
        ("降准", "降准\r\n"),
        ("國際", "国际"),
        ("好\ud83d", "好"),
    ],
)
def test_spellings_of_one_text_have_one_set_of_features(tokenizer, one, other):
    assert tallies(one, tokenizer=tokenizer) == tallies(other, tokenizer=tokenizer) != {}


@pytest.mark.parametrize("tokenizer", ["chars", "words", "both"])
def test_features_do_not_depend_on_the_batch(tokenizer):
    texts = ["abc", "def央", "行", "", " ", "不", "好但是", "差" * 5000]
    maker = featurizer(tokenizer=tokenizer, join_negations=True, contrast_weight=2, remove_stop_words=True)
    together = maker.features(texts, identify=True)
    for i, text in enumerate(texts):
        alone = maker.features([text], identify=True)
        assert together.take([i]).values.tolist() == alone.values.tolist()
        assert together.identities[i] == alone.identities[0]


def test_an_identity_is_the_id_with_the_folded_text_and_fields():
    maker = featurizer({"categorical": ["site"], "numeric": ["reposts"]})
    rows = [
        ("1", "国际", "a", 0),
        ("1", " 國際\n", "A", -0.0),
        ("2", "国际", "a", 0),
        (None, "国际", "a", 0),
        ("1", "国内", "a", 0),
        ("1", "国际", "b", 0),
        ("1", "国际", "a", 1),
        ("1", "国际", "a", None),
    ]
    ids, texts, sites, reposts = zip(*rows, strict=True)
    identities = maker.features(texts, {"site": sites, "reposts": reposts}, ids, identify=True).identities
    assert identities[0] == identities[1]
    assert len(set(identities.tolist())) == len(rows) - 1


def test_words_come_from_jieba():
    assert units("央行宣布降低利率ABC基金", tokenizer="words") == ["央行", "宣布", "降低利率", "ABC", "基金"]


def test_both_is_characters_and_words():
    text = "央行宣布降息"
    assert tallies(text, tokenizer="both") == tallies(text) | tallies(text, tokenizer="words")


def test_jieba_and_rjieba_agree_and_leave_no_temporary_file(monkeypatch, tmp_path, capfd):
    texts = [line["text"] for line in headlines()]
    fast = featurizer(tokenizer="words").features(texts)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    cut = segmenting.python_jieba()
    monkeypatch.setattr(segmenting, "_segmenter", lambda: cut)
    assert featurizer(tokenizer="words").features(texts).values.tolist() == fast.values.tolist()
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("opening", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_dictionary_entries_stay_whole_even_with_spaces(tmp_path, opening, newline):
    path = tmp_path / "words.txt"
    lines = ["行宣 10 n", "", "Edu Trust认证 2000", "Ａ股 nz", "iPhone 15 3"]
    path.write_bytes((opening + newline.join(lines)).encode())
    text = "央行宣布EDU trust认证a股iPhone 15与iPhone 150"
    found = units(text, tokenizer="words", dictionary=str(path))
    assert {"行宣", "EDU trust认证", "a股", "iPhone 15", "150"} <= set(found)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("好词\n降准,10,n\n".encode(), "words.txt, line 2"),
        ("好词\n\n降准 1.5 n\n".encode(), "words.txt, line 3"),
        (("长" * 40).encode(), "words.txt, line 1"),
        ("降准\n".encode("gb18030"), "words.txt is not UTF-8"),
        (None, "cannot read"),
    ],
)
def test_a_bad_dictionary_is_refused_by_name_and_line(tmp_path, content, message):
    path = tmp_path / "words.txt"
    if content:
        path.write_bytes(content)
    with pytest.raises(SettingsError, match=message):
        load_settings(overrides={"text": {"tokenizer": "words", "dictionary": str(path)}})


def test_stop_words_go():
    assert units("我们的房间在二楼", tokenizer="words", remove_stop_words=True) == ["房间", "二楼"]


@pytest.mark.parametrize("tokenizer", ["chars", "words"])
def test_no_list_of_stop_words_drops_a_negation_or_a_degree_word(tokenizer):
    listed = ["的", "不", "没有", "很", "非常", "并没有", "常"]
    kept = units(
        "的，不，没有，很，非常，并没有", tokenizer=tokenizer, remove_stop_words=True, stop_words=listed
    )
    assert "".join(kept) == "，不，没有，很，非常，并没有"


@pytest.mark.parametrize("tokenizer", ["chars", "words"])
def test_a_negation_is_joined_to_what_it_negates(tokenizer):
    def shares_plain(text, word):
        settings = {"tokenizer": tokenizer, "ngrams": (1, 1), "join_negations": True}
        return set(tallies(word, **settings)) <= set(tallies(text, **settings))

    assert not shares_plain("不干净", "干净")
    assert not shares_plain("不是很干净", "干净")
    assert shares_plain("不，干净", "干净")
    assert shares_plain("非常干净", "干净")
    assert shares_plain("不仅干净", "干净")


def test_what_follows_a_contrast_weighs_more_until_the_sentence_ends():
    settings = {"ngrams": (1, 1), "contrast_weight": 2.5, "term_frequency": "presence"}
    weights = tallies("好但是贵，远。近", **settings)
    assert [weights[min(tallies(unit, **settings))] for unit in "好贵远近"] == [1, 2.5, 2.5, 1]


def test_a_missing_field_adds_nothing_and_a_category_is_not_its_word():
    maker = featurizer({"categorical": ["site", "channel"]})
    features = maker.features(["a"] * 4, {"site": [None, "", "a", None], "channel": [None, None, None, "a"]})
    assert np.diff(features.bounds).tolist() == [1, 1, 2, 2]
    assert len(set((features.values >> TALLY_BITS).tolist())) == 3


@pytest.mark.parametrize("number", ["3", float("nan"), float("inf"), 10**400, True, [1]])
def test_a_numeric_field_takes_only_finite_numbers(number):
    with pytest.raises(InputError, match="'reposts' must hold numbers"):
        featurizer({"numeric": ["reposts"]}).features(["a", "b"], {"reposts": [1, number]})


def test_a_log_scale_keeps_the_sign():
    maker = featurizer({"numeric": ["x"], "log_scale": ["x"]})
    numbers = maker.features(["a"] * 3, {"x": [np.e - 1, 1 - np.e, 0]}).numbers
    assert numbers.ravel() == pytest.approx([1, -1, 0])


def test_a_text_past_the_limit_or_of_another_type_is_refused():
    maker = Featurizer(Settings(limits={"text_length": 5}))
    assert len(maker.features(["一二三四五"] * 3)) == 3
    with pytest.raises(InputError, match=r"limits\.text_length"):
        maker.features(["一", "一二三四五六"])
    with pytest.raises(InputError, match="text 1 must be a string, got NoneType"):
        maker.features(["一", None])
