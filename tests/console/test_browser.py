"""The page, in Chromium."""

import re
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from streamnb.errors import StreamnbError
from tests.console.desk import (
    LINES,
    PATIENCE,
    TASKS,
    Desk,
    Served,
    audit,
    prediction,
    publish,
    read,
    unlabelled,
)
from tests.support import Streamnb
from tools.programs import require

expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a page. A script error, a breach of the content policy or a foreign request fails the test."""
    faults = []

    def serve(desk):
        server = make_server("127.0.0.1", 0, desk.client.application, threaded=True)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        stack.callback(server.shutdown)
        return f"http://127.0.0.1:{server.port}/"

    def visit(console, analyst="amy", locale="en-US"):
        url = serve(console) if isinstance(console, Desk) else console.url
        page = stack.enter_context(browser.new_context(locale=locale)).new_page()
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(url)
        if analyst:
            answer(page, analyst)
        return page

    with ExitStack() as stack:
        yield visit
    assert faults == []


def answer(page, text):
    page.locator("#answer").fill(text)
    page.keyboard.press("Enter")


def press(page, *keys):
    expect(page.locator("#card:not([aria-busy=true])")).to_be_visible()
    for key in keys:
        page.keyboard.press(key)


def name_class(page, name):
    press(page, "n")
    page.keyboard.insert_text(name)
    page.keyboard.press("Enter")


def saved(page):
    return page.locator("#history .outcome")


def test_an_analyst_goes_from_no_labels_to_accepted_predictions(deployment, visit):
    command = deployment.configured({"decisions": {"precision": 0.7}})
    lines = [line for line in LINES if line["label"] in ("财经", "体育")]
    truth = {line["text"]: line["label"] for line in lines}
    publish(command, "unlabelled", unlabelled(lines[:220]))
    worker = command.start("run")
    page = visit(Served(command.start("console")), "小王")
    expect(page.locator("#model-state")).to_contain_text("needs more labels")
    expect(page.locator("#card")).to_be_visible()
    assert read(command, "predictions") == []

    keys = {}
    for _ in range(70):
        text = page.locator("#card:visible #text").text_content()
        if truth[text] in keys:
            press(page, keys[truth[text]])
        else:
            name_class(page, truth[text])
            keys[truth[text]] = str(len(keys) + 1)
        page.locator(f'#history li:first-child p[title="{text}"]').wait_for(state="attached")
    labels = read(command, "labelled")
    assert [(label["source"], label["label"]) for label in labels] == [
        ("小王", truth[label["input"]["text"]]) for label in labels
    ]
    assert len(labels) == 70
    expect(page.locator("#model-state")).to_have_text("Model ready · 70 labels")

    fresh = {line["id"]: line["label"] for line in lines[220:]}
    publish(command, "unlabelled", unlabelled(lines[220:]))
    outputs = worker.wait_for(lambda: len(own := read(command, "predictions")) == len(lines) and own)
    accepted = [own for own in outputs if own["id"] in fresh and own["decision"] == "accept"]
    assert len(accepted) >= len(fresh) / 3
    assert sum(own["prediction"] == fresh[own["id"]] for own in accepted) >= 0.7 * len(accepted)

    page.get_by_role("link", name="Watch").click()
    expect(page.locator("#figure-messages .figure")).to_have_text(str(len(lines)))
    expect(page.locator("#figure-lag .figure")).to_have_text("0")


def test_the_keyboard_answers_all_tasks_skips_and_undoes(visit):
    desk = Desk(tasks=TASKS)
    desk.learn(line | {"topic": line["label"]} for line in LINES[:600])
    desk.predicted(map(prediction, unlabelled(LINES[600:620])))
    page = visit(desk)
    expect(page.locator("#text mark.for").first).to_be_visible()
    first = page.locator("#text").text_content()
    topic = page.locator(".task.active .choice span").nth(1).text_content()
    press(page, "2", "3")
    expect(saved(page)).to_have_count(1)
    assert desk.log[-1]["labels"] == {"topic": topic, "sentiment": "负面"}

    press(page, "z")
    expect(page.locator("#text")).to_have_text(first)
    expect(saved(page)).to_have_count(0)
    suggested = page.locator(".suggested span").first.text_content()
    press(page, "ArrowDown", "Backspace", "Enter")
    expect(saved(page)).to_have_count(1)
    assert desk.log[-1]["labels"] == {"topic": suggested}

    second, published = page.locator("#text").text_content(), len(desk.log)
    press(page, "s")
    expect(page.locator("#text")).not_to_have_text(second)
    assert len(desk.log) == published


def test_a_new_class_takes_one_step_and_moves_no_key(visit):
    desk = Desk()
    desk.deliver(unlabelled(LINES[:5]))
    page = visit(desk)
    for count, name in enumerate(["财经", "体育"], 1):
        name_class(page, name)
        expect(saved(page)).to_have_count(count)
    press(page, "1")
    expect(saved(page)).to_have_count(3)
    assert [label["label"] for label in desk.log] == ["财经", "体育", "财经"]


def test_two_analysts_never_see_one_message_even_by_searching(visit):
    desk = Desk()
    desk.deliver([{"text": "沿海发生地震"}, *unlabelled(LINES[:5])])
    amy, bob = visit(desk, "amy"), visit(desk, "bob")
    for page in (bob, amy):
        press(page, "/")
        page.keyboard.insert_text("地震" if page is amy else "，")
    expect(amy.locator("#text")).to_have_text("沿海发生地震")
    bob.locator("#search").fill("地震")
    expect(bob.locator("#empty")).to_have_text("Nothing that is free to take matches.")


def test_a_failed_save_is_shown_and_keeps_the_message(visit, monkeypatch):
    def fail(values):
        raise StreamnbError("Kafka does not answer")

    desk = Desk(classes=["财经", "体育"])
    desk.predicted([audit({"text": "央行降准"})])
    page = visit(desk)
    with monkeypatch.context() as patch:
        patch.setattr(desk.stream, "publish", fail)
        press(page, "2")
        expect(page.locator("#refusal")).to_have_text("Not saved, try again: Kafka does not answer")
    expect(saved(page)).to_have_count(0)
    press(page, "Enter")
    expect(saved(page)).to_have_count(1)
    assert desk.log[0]["label"] == "体育"


def test_markup_in_messages_classes_and_names_stays_text(visit):
    markup = '<img src=x onerror="document.title=1"><b>粗</b>'
    desk = Desk(fields={"keep": "url"})
    desk.learn([*LINES[:100], {"text": "粗", "label": markup}])
    desk.predicted([prediction({"id": markup, "text": f"{markup}央行", "url": markup}, flags=[markup])])
    page = visit(desk, markup)
    expect(page.locator("#text")).to_have_text(f"{markup}央行")
    expect(page.locator("#facts")).to_contain_text(f"url: {markup}")
    page.locator(".choice", has_text=markup).click()
    expect(page.locator("#history .tag")).to_have_text(markup)
    page.get_by_role("link", name="Watch").click()
    expect(page.locator("#classes")).to_contain_text(markup)
    assert page.locator("b, img[src=x]").count() == 0


def test_the_page_asks_for_the_token(visit):
    desk = Desk(console={"token": "a-token-of-the-tests"})
    desk.deliver([{"text": "央行降准"}])
    page = visit(desk, analyst=None)
    answer(page, "错的")
    expect(page.locator("#question-note")).to_have_text("That token was not accepted.")
    answer(page, "a-token-of-the-tests")
    expect(page.locator("#question-title")).to_have_text("Your name")
    answer(page, "amy")
    expect(page.locator("#text")).to_have_text("央行降准")


def test_the_demo_shows_every_view_in_chinese_and_english(visit, tmp_path):
    with Streamnb(tmp_path, {"console": {"port": 0}}).start("demo", "--console") as process:
        page = visit(Served(process), "小王", "zh-CN")
        expect(page.locator(".task h3")).to_contain_text(["主题", "情感"])
        page.get_by_role("link", name="监测").click()
        expect(page.locator("#classes tr")).to_have_count(7)
        assert page.evaluate("Chart.getChart('mix').data.datasets.length") == 6
        assert page.evaluate("Chart.getChart('volume').data.datasets[1].data.some(Boolean)")
        page.get_by_role("button", name="English").click()
        page.get_by_role("link", name="Try a text").click()
        page.locator("#trial").fill("球队夺冠，球迷欢呼")
        expect(page.locator(".verdict h2").first).to_have_text(re.compile("主题体育Accepted"))
        expect(page.locator(".verdict mark.for").first).to_be_visible()
        assert process.stop() == 0
