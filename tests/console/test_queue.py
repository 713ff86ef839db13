from streamnb.console.queue import Filter, Item, Queue
from streamnb.settings.console import ConsoleSettings

ALL = Filter()


def item(key, text="", **more):
    return Item(key, b"{}", text, {}, None, 0.0, **{"priority": -key, "draw": -key} | more)


def queue_of(items, clock=lambda: 0, **settings):
    queue = Queue(ConsoleSettings(**settings), clock)
    queue.random.seed(0)
    queue.update(add=items)
    return queue


def test_analysts_get_different_items_by_priority_and_keep_them():
    queue = queue_of(map(item, (3, 1, 2)))
    assert [queue.take(name, ALL).key for name in "abab"] == [1, 2, 1, 2]
    assert queue.take("c", ALL).key == 3
    assert queue.take("d", ALL) is None


def test_a_lease_runs_out_unless_it_is_renewed():
    now = 0
    queue = queue_of(map(item, (1, 2)), lambda: now, lease=10)
    queue.take("a", ALL), queue.take("b", ALL)
    now = 9
    queue.take("a", ALL)
    now = 11
    assert queue.take("c", ALL).key == 2
    assert queue.claim("b", 2) is None


def test_an_analyst_back_from_lunch_keeps_an_item_that_nobody_took():
    now = 0
    queue = queue_of([item(1)], lambda: now, lease=10)
    queue.take("a", ALL)
    now = 3600
    assert queue.claim("a", 1).key == 1
    assert queue.take("b", ALL) is None


def test_what_an_analyst_holds_is_not_dropped():
    items = [item(1), item(2)]
    queue = queue_of(items)
    queue.take("a", ALL)
    queue.update(drop=items)
    assert queue.items() == items[:1]


def test_a_skipped_review_goes_to_others_only():
    queue = queue_of([item(1)])
    queue.skip("a", queue.take("a", ALL))
    assert queue.take("a", ALL) is None
    assert queue.take("b", ALL).key == 1


def test_search_needs_every_keyword_and_folds_both_sides():
    queue = queue_of([item(1, "台湾地震"), item(2, "台灣 ＡＰＰ 地震预警"), item(3, "app")])
    assert queue.take("a", Filter("App　台湾")).key == 2
    assert queue.take("a", Filter("海啸")) is None
    assert queue.take("a", Filter("\u200b")) is None


def test_no_filter_finds_an_audit():
    queue = queue_of([item(1, "地震", audit=True, flags=("灾害",))], audit_share=1)
    assert queue.take("a", Filter("地震")) is None
    assert queue.take("a", Filter(flagged=True)) is None
    assert queue.take("a", ALL).audit


def test_audits_are_mixed_in_at_their_share():
    queue = queue_of([item(key, audit=key % 2 == 0) for key in range(1200)], audit_share=0.2)
    audits = 0
    for _ in range(500):
        taken = queue.take("a", ALL)
        audits += taken.audit
        queue.finish(taken)
    assert 75 <= audits <= 125


def test_a_quarter_of_the_reviews_are_drawn_when_there_is_no_audit():
    queue = queue_of(item(key, draw=key) for key in range(1000))
    drawn = 0
    for _ in range(400):
        taken = queue.take("a", ALL)
        drawn += taken.key >= 500
        queue.finish(taken)
    assert 75 <= drawn <= 125


def test_an_audit_that_was_skipped_or_searched_away_comes_back_before_newer_ones():
    queue = queue_of([item(5, audit=True)], audit_share=1)
    queue.skip("a", queue.take("a", ALL))
    queue.update(add=[item(1, audit=True)])
    assert queue.take("a", ALL).key == 5
    queue.take("a", Filter("别的"))
    assert queue.take("b", ALL).key == 5


def test_a_message_that_waits_as_review_and_as_audit_goes_to_one_analyst():
    queue = queue_of([item(1), item(1, audit=True)])
    taken = queue.take("a", ALL)
    assert queue.take("b", ALL) is None
    queue.finish(taken)
    assert queue.items() == []
