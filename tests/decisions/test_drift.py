import itertools
import json
import random
import re
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, ks_2samp

from streamnb.decisions import Drift
from streamnb.decisions.drift.statistics import kolmogorov_smirnov, rises
from streamnb.decisions.drift.tally import Tally
from streamnb.decisions.drift.terms import count_terms
from streamnb.decisions.result import Legend, Result
from streamnb.text.folding import fold_packed
from streamnb.text.packing import Packed, Texts, pack
from tests.decisions.scores import decided, draw, policy_for

POLICY = policy_for(*draw(2000))
ALPHABET = [chr(code) for code in range(0x4E00, 0x4F00)]


def slow():
    return Drift(clock=itertools.count(0, 60).__next__)


def feed(drift, count, seed, event="", unseen=0.1, **scores):
    chance = random.Random(seed)
    texts = [
        "".join(chance.choices(ALPHABET, k=6)) + event * (chance.random() < 0.2) + chance.choice(ALPHABET)
        for _ in range(count)
    ]
    shares = np.random.default_rng(seed).binomial(20, unseen, count) / 20
    drift.observe(texts, {"topic": decided(POLICY, draw(count, seed=seed, **scores)[0], unseen=shares)})


def ringing(drift):
    return {signal["signal"] for signal in drift.status()["signals"] if signal["alarm"]}


def test_a_stream_that_does_not_change_raises_no_alarm():
    drift, chance = slow(), random.Random(0)
    for seed in range(100):
        feed(drift, 300, seed)
        drift.observe_labels("topic", chance.choices("ab", [9, 1], k=300), ["a"] * 300)
    status = json.loads(json.dumps(drift.status(), allow_nan=False))
    assert [signal["alarms"] for signal in status["signals"]] == [0] * 5
    assert not status["alarm"]


@pytest.mark.parametrize(
    ("signal", "change"),
    [
        ("confidence", {"lead": 1.6}),
        ("unseen", {"unseen": 0.2}),
        ("class_mix", {"mix": (3, 1, 1, 1)}),
        ("features", {"event": "地震"}),
    ],
)
def test_each_kind_of_change_rings_its_own_alarm_within_500_messages(signal, change):
    drift = slow()
    feed(drift, 3000, 0)
    for seed in range(1, 11):
        feed(drift, 50, seed, **change)
    assert ringing(drift) == {signal}
    feed(drift, 1000, 11)
    assert not ringing(drift)


def test_a_model_that_gets_surer_is_no_drift():
    drift = slow()
    feed(drift, 3000, 0)
    feed(drift, 1000, 1, lead=4, unseen=0.01)
    assert not ringing(drift)


def test_a_rising_error_rate_on_new_labels_rings():
    drift = slow()
    drift.observe_labels("topic", ["b", *"a" * 9] * 100, ["a"] * 1000)
    drift.observe_labels("topic", [None, "a"] * 200, ["a", None] * 200)
    assert not ringing(drift)
    for predicted in "aab" * 70:
        drift.observe_labels("topic", [predicted], ["a"])
    assert ringing(drift) == {"error_rate"}


def test_surging_terms_are_whole_folded_phrases_in_status_and_in_one_log_line(caplog):
    drift = slow()
    feed(drift, 3000, 0)
    feed(drift, 1500, 1, event="颱風登陸 ＩＰｈｏｎｅ 13800138000")
    terms = drift.status()["terms"]
    assert {entry["term"] for entry in terms} == {"台风登陆", "iphone"}
    assert terms[0]["recent"] == pytest.approx(0.2, abs=0.05)
    (line,) = caplog.messages
    assert "台风登陆" in line


def test_a_lasting_change_becomes_the_reference():
    drift = slow()
    feed(drift, 1000, 0)
    feed(drift, 2000, 1, mix=(2, 1, 1, 1))
    assert ringing(drift) == {"class_mix"}
    for seed in range(2, 8):
        feed(drift, 3000, seed, mix=(2, 1, 1, 1))
    assert not ringing(drift)


def test_a_stream_too_fast_to_read_is_judged_by_its_latest_messages():
    drift = Drift(clock=lambda: 0)
    feed(drift, 20_000, 0)
    assert not ringing(drift)
    feed(drift, 20_000, 1, event="地震")
    assert ringing(drift) == {"features"}


def test_memory_stays_bounded_when_every_term_is_new_and_texts_are_long():
    drift, chance, result = slow(), np.random.default_rng(0), decided(POLICY, draw(250)[0])
    tracemalloc.start()
    for _ in range(14):
        codes = chance.integers(0x4E00, 0x9FA0, (250, 10_000), np.uint32)
        drift.observe(codes.view("U10000").ravel().tolist(), {"": result})
    del codes
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 35e6


def test_the_tests_agree_with_scipy():
    chance = np.random.default_rng(0)
    low, high = chance.normal(1000, 100, 2000).astype(int), chance.normal(1010, 100, 3000).astype(int)
    distance, p_value = kolmogorov_smirnov(Tally.of(low), Tally.of(high))
    expected = ks_2samp(low, high, alternative="greater", method="asymp")
    assert distance == pytest.approx(expected.statistic)
    assert p_value == pytest.approx(expected.pvalue, rel=0.15)
    (rise,) = rises(Tally.of(np.arange(500) < 40), Tally.of(np.arange(2000) < 99))
    expected = chi2_contingency([[40, 460], [100, 1900]], correction=False, lambda_="log-likelihood")
    assert rise.p_value == pytest.approx(expected.pvalue)  # One-sided, and one of two values.


@settings(derandomize=True, deadline=None)
@given(*[st.lists(st.integers(0, 30), max_size=40)] * 2)
def test_tallies_add_up_as_counters_do(these, those):
    total = Tally.of(np.array(these, int)).plus(Tally.of(np.array(those, int)))
    expected = Counter(these + those)
    assert total.keys.tolist() == sorted(expected)
    assert total.counts_of(np.arange(32)).tolist() == [expected[value] for value in range(32)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["地", "震", "の", "한", "a", "b" * 19, "1", "é", " ", "。"]))))
def test_a_term_is_two_cjk_characters_or_a_latin_word_and_counts_once_a_text(pieces):
    term = re.compile(r"(?=([地震の한]{2}|(?<![a-z0-9])[a-z][a-z0-9]{1,19}(?![a-z0-9])))")
    folded = fold_packed(pack(["".join(text) for text in pieces]))
    expected = Counter(each for text in folded.strings() for each in set(term.findall(text)))
    assert sorted(count_terms(folded).counts.tolist()) == sorted(expected.values())


def test_a_class_keeps_its_share_when_a_refit_adds_one_before_it():
    drift = slow()
    for classes in [("乙", "甲")] * 8 + [("丙", "乙", "甲")] * 3:
        verdicts = np.zeros((4, 250), np.float32)
        verdicts.view(np.int32)[0] = np.where(np.arange(250) < 200, classes.index("甲"), classes.index("乙"))
        drift.observe([""] * 250, {"": Result(Legend(classes, {}), verdicts.T, verdicts, verdicts[1])})
    assert not ringing(drift)


@pytest.mark.parametrize("padding", [0, 20_000])
def test_packed_texts_give_the_same_terms_and_only_their_openings_are_kept(padding):
    drifts, chance = (slow(), slow()), random.Random(0)
    tracemalloc.start()
    for event in ("", "", "", "", "突发地震", "突发地震", "突发地震"):
        texts = [event + "".join(chance.choices(ALPHABET, k=6)) + "。" * padding for _ in range(240)]
        for drift, shown in zip(drifts, (texts, Texts(Packed(*pack(texts)))), strict=True):
            drift.observe(shown, {"": decided(POLICY, draw(240)[0])})
    del texts, shown
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 10 << 20
    assert drifts[0].status() == drifts[1].status()
    assert drifts[1].status()["terms"][0]["term"] == "突发地震"
