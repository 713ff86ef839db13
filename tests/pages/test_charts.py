from xml.etree import ElementTree

import pytest

from streamnb.pages import Series, bar_chart, line_chart, percent

MARKUP = '"><script>alert(1)</script>'


def test_stacked_bars_stand_on_each_other_in_proportion():
    chart = ElementTree.fromstring(bar_chart("Volume", ["Mon"], {"甲": [10], "乙": [30]}))
    low, high = ({key: float(bar.get(key)) for key in ("y", "height")} for bar in chart.iter("rect"))
    assert high["height"] == pytest.approx(3 * low["height"], abs=0.3)
    assert high["y"] + high["height"] == pytest.approx(low["y"], abs=0.1)


def test_a_point_lies_on_the_rule_of_its_value():
    chart = ElementTree.fromstring(line_chart("t", [Series("a", [0, 5, 9], [0.5, 0.8, 1])], y_tick=percent))
    values = [text.text for text in chart.iter("text")]
    rules = {value: rule.get("y1") for value, rule in zip(values, chart.iter("line"), strict=False)}
    assert [point.get("cy") for point in chart.iter("circle")] == [rules[percent(y)] for y in (0.5, 0.8, 1)]


def test_names_stay_text():
    for chart in (
        bar_chart(MARKUP, [MARKUP], {MARKUP: [1], "b": [2]}),
        line_chart(MARKUP, [Series(MARKUP, [1], [1]), Series("b", [1], [1])], x_title=MARKUP),
    ):
        parsed = ElementTree.fromstring(chart)
        assert not list(parsed.iter("script"))
        assert parsed.findtext("figcaption") == MARKUP


def test_nothing_to_draw_gives_empty_axes():
    for chart in (bar_chart("t", [], {}), bar_chart("t", ["a"], {"b": [0]}), line_chart("t", [])):
        assert {part.tag for part in ElementTree.fromstring(chart).find("svg")} == {"line", "text"}
