import time
import tracemalloc
from collections import Counter
from datetime import UTC, datetime

import openpyxl
import pytest
from playwright.sync_api import sync_playwright

from streamnb.decisions import wilson
from streamnb.desk.volumes import Days, Volumes
from streamnb.messages import Records
from streamnb.messages.outputs import read_prediction
from streamnb.sample import headlines
from streamnb.settings import Settings
from tools.programs import require

MIDNIGHT = datetime.fromisoformat("2025-03-02T00:00:00+08:00").timestamp()
SPAN = ("--since", "2025-03-01", "--until", "2025-03-03")


def prediction(offset, name, decision="accept", **more):
    return {"prediction": name, "confidence": 0.9, "decision": decision, "origin": f"in:0:{offset}"} | more


def sheets(desk, tmp_path, *options):
    desk.run("report", *options, "--output", tmp_path / "report.xlsx")
    tables = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(tmp_path / "report.xlsx")}
    return {
        title: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for title, rows in tables.items()
    }


def by_class(rows):
    return {row["class"]: row for row in rows}


def serve(desk, messages):
    """Publish messages, and the predictions that a worker makes of them."""
    pipeline = desk.model()
    pipeline.refit(force=True)
    desk.publish(messages, topic=desk.topics.unlabelled[0])
    outputs = [
        value
        for records in desk.records(desk.topics.unlabelled[0])
        for value in pipeline.score(records).values
    ]
    desk.publish(outputs, topic=desk.topics.predictions)
    return list(map(read_prediction, outputs))


def test_a_prediction_counts_on_its_day_in_the_zone_and_only_within_the_span(desk, tmp_path):
    served = [
        prediction(0, "a"),
        prediction(1, "a"),
        prediction(2, "a"),
        prediction(3, "a", "review"),
        prediction(4, "a"),
    ]
    stamps = [MIDNIGHT + seconds for seconds in (-86401, -1, 0, 1, 86400)]
    desk.publish(served, at=stamps, topic=desk.topics.predictions)
    days = [
        (row["day"], row["messages"], row["undecided share"]) for row in sheets(desk, tmp_path, *SPAN)["Days"]
    ]
    assert days == [("2025-03-01", 1, 0), ("2025-03-02", 2, 0.5)]
    in_paris = sheets(desk, tmp_path, *SPAN, "--zone", "Europe/Paris")["Days"]
    assert [(row["day"], row["messages"]) for row in in_paris if row["messages"]] == [("2025-03-01", 3)]


def test_each_task_has_its_volumes_its_flags_and_the_terms_of_accepted_messages(desk, tmp_path):
    desk = desk.configured(
        {"tasks": {"topic": {}, "sentiment": {}}, "watchlist": {"医保": {"any": ["医保", "医院"]}}}
    )
    desk.publish([line | {"topic": line["label"]} for line in headlines()[:600]])
    served = serve(
        desk, [{"id": line["id"], "text": line["text"]} for line in headlines()[600:]] + [{"text": ""}]
    )
    report = sheets(desk, tmp_path)
    for task in ("topic", "sentiment"):
        answers = [one.answers[task] for one in served]
        rows = by_class(row for row in report["Classes"] if row["task"] == task)
        expected = Counter(answer.prediction or "(no class)" for answer in answers) + Counter(
            {"(all)": len(served)}
        )
        assert {name: row["messages"] for name, row in rows.items()} == expected
        assert rows["(all)"]["accepted"] == sum(answer.decision == "accept" for answer in answers)
    assert report["Flags"] == [{"flag": "医保", "messages": sum(bool(one.flags) for one in served)}]
    health = [
        line["text"]
        for line, one in zip(headlines()[600:], served, strict=False)
        if one.answers["topic"].prediction == "健康"
    ]
    top = next(row for row in report["Terms"] if row["class"] == "健康")
    assert (top["term"], top["texts drawn"]) == ("患者", len(health))
    # The segmenter takes a few of them for part of a longer word.
    assert 0.8 < top["share of messages"] * len(health) / sum("患者" in text for text in health) < 1.001


def test_precision_is_that_of_the_standing_audits_of_the_span(desk, tmp_path):
    def returned(number, name, decision="accept", audit=0.02):
        return prediction(number, "a", decision, audit=audit, input={"id": number, "text": "文"}, label=name)

    desk.publish([returned(99, "b")], at=time.time() - 9 * 86400)
    desk.publish([returned(number, "b") for number in range(4)])
    desk.publish([returned(number, "a") for number in range(2, 10)] + [returned(50, "b", "review", None)])
    row = by_class(sheets(desk, tmp_path, "--since", "7d")["Classes"])["a"]
    assert (row["audits"], row["audited precision"], row["precision target"]) == (10, 0.8, 0.9)
    assert (row["precision low"], row["precision high"]) == pytest.approx(wilson(0.8, 10), abs=1e-4)


def test_repeats_and_strange_records_are_left_out_and_said_so(desk, tmp_path):
    desk = desk.configured({"kafka": {"delivery": "at_least_once"}})
    served = [prediction(0, "a"), prediction(70_000, "a"), prediction(0, "a"), b"\xff", None, {"text": "文"}]
    desk.publish(served, topic=desk.topics.predictions)
    summary = [row["value"] for row in sheets(desk, tmp_path)["Summary"]]
    assert summary[3] == 2
    assert summary[4].startswith("1 predictions were delivered again")
    assert summary[5].startswith("3 records")
    assert "have left the unlabelled topic" in summary[6]


def test_the_page_fetches_nothing_and_shows_a_name_as_text(desk, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    served = [prediction(number, f"class {number}") for number in range(20)]
    served += [
        prediction(20 + number, name, "review", reason="few_labels", input={"text": "央行降准"})
        for number in range(3)
    ]
    desk.publish(served, topic=desk.topics.predictions)
    (tmp_path / "report.html").write_text(desk.run("report", "--since", "7d").stdout, encoding="utf-8")
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=require("chromium")).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert len(requests) == 1
        assert page.locator("img").count() == 0
        assert page.locator("svg").count() == 2
        assert page.locator(".tiles b").all_inner_texts() == ["23", "20", "13.0%", "–"]
        assert name in page.locator("td").all_inner_texts()
        assert "央行" in page.locator(".terms").first.inner_text()


def test_a_span_with_no_predictions_says_so(desk):
    assert "No message was classified" in desk.run("report").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--output", "report.pdf"], ".html or .xlsx"),
        (["--output", "no/report.html"], "no folder"),
        (["--zone", "Mars"], "--zone"),
    ],
)
def test_a_wrong_call_is_refused(desk, options, cause):
    assert cause in desk.run("report", *options, code=2).stderr


def test_memory_stops_growing_and_the_draw_stays_uniform(monkeypatch):
    monkeypatch.setattr("streamnb.desk.volumes.SAMPLED", 2000)
    volumes, held = Volumes(Settings(), Days(0, 10, UTC)), []
    tracemalloc.start()
    for start in range(0, 24_000, 500):
        values = [
            b'{"prediction":"a","decision":"accept","origin":"in:0:%d"}' % (start + n) for n in range(500)
        ]
        volumes.add(Records(values, [None] * 500, "out", 0, range(500), [1.0] * 500))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[24:]) < 1.2 * max(held[:24])
    volumes.samples[""].trim()
    offsets = [int(one.origin.rpartition(":")[2]) for _, one in volumes.samples[""].drawn["a"]]
    assert len(offsets) == 2000
    assert sum(offset < 12_000 for offset in offsets) / 2000 == pytest.approx(0.5, abs=0.04)
