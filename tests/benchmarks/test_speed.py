import subprocess
import sys

import pytest

if sys.platform != "linux":
    pytest.skip("the speed benchmark runs only on Linux", allow_module_level=True)

from benchmarks.corpora import Split
from benchmarks.speed import inputs, measure
from benchmarks.speed.report import Report, Target, figure
from benchmarks.units import all_spaced, spaced


def test_the_peers_two_tokenizers_give_the_same_units():
    texts = ["iPhone17发布\r\n涨价 5%", "", "abc", "def\0g　😀好"]
    assert [text.split() for text in all_spaced(texts)] == [spaced(text).split() for text in texts]
    assert spaced(texts[0]) == "iphone17 发 布 涨 价 5 %"


def test_trials_take_turns_in_alternating_order():
    ticks = iter(range(6))
    assert measure.interleaved({"a": ticks.__next__, "b": ticks.__next__}, 3) == {
        "a": [0, 3, 4],
        "b": [1, 2, 5],
    }


def test_a_figure_is_its_median_with_half_its_range():
    assert figure([900, 1234, 1394]) == "1,230 ±20%"
    assert figure([0.5], "×") == "0.5×"


@pytest.mark.parametrize(
    ("target", "ratios", "verdict"),
    [
        (Target(5, 10), [4, 4.9, 20], "**missed**"),
        (Target(5, 10), [5], "floor met"),
        (Target(5, 10), [10], "goal met"),
        (Target(2, 1.25, at_most=True), [2.1], "**missed**"),
        (Target(2, 1.25, at_most=True), [1.5], "floor met"),
        (Target(2, 1.25, at_most=True), [1], "goal met"),
    ],
)
def test_a_target_is_judged_by_the_median(target, ratios, verdict):
    report = Report()
    report.target("work", "peer", ratios, target)
    assert str(report).endswith(f"| {verdict} |")


def test_made_up_texts_hold_only_their_own_classs_characters():
    texts, labels = inputs.made_up(
        Split(["甲乙丙丁戊己", "abcdefg", "庚辛壬癸"], ["中", "en", "中"], []), 200
    )
    assert {len(text) for text in texts} == {20}
    assert [text.isascii() for text in texts] == [label == "en" for label in labels]


def test_a_command_that_fails_gives_no_figure():
    with pytest.raises(subprocess.CalledProcessError):
        measure.run(sys.executable, "-c", "raise SystemExit(1)")
