from collections import Counter

from streamnb.console.traffic import Traffic

NOW = 1_800_000_000.0


def test_counts_fall_into_the_bar_of_their_time_and_task():
    traffic = Traffic()
    counts = {(NOW, "", "a", "accept"): 3, (NOW - 60, "", None, "abstain"): 2, (NOW, "x", "a", "accept"): 9}
    traffic.add(Counter(counts), NOW)
    series = traffic.series("1h", "", NOW)
    assert series["times"][-2:] == [NOW - 60, NOW]
    assert (series["decisions"]["accept"][-2:], series["decisions"]["abstain"][-2:]) == ([0, 3], [2, 0])
    assert series["classes"] == [("a", [0] * 59 + [3])]


def test_rare_classes_are_charted_together():
    traffic = Traffic()
    traffic.add(Counter({(NOW, "", f"c{size:02}", "accept"): size for size in range(1, 13)}), NOW)
    classes = {name: counts[-1] for name, counts in traffic.series("24h", "", NOW)["classes"]}
    assert classes == {f"c{size:02}": size for size in range(5, 13)} | {None: 1 + 2 + 3 + 4}


def test_what_no_chart_reaches_is_forgotten():
    traffic = Traffic()
    for hour in range(24 * 30):
        traffic.add(Counter({(NOW + 3600 * hour, "", "a", "accept"): 1}), NOW + 3600 * hour)
    lengths = {span: len(bars) for span, bars in traffic.bars().items()}
    assert lengths == {
        "10m": 1,
        "1h": 1,
        "24h": 24,
        "7d": 42,
    }
