import numpy as np
import pytest

from streamnb.errors import InputError
from streamnb.evaluation.splits import Plan

DAY = 1_800_000_000


def test_folds_test_each_label_once_and_share_out_each_class(dataset, posts):
    examples = dataset(posts({"甲": 200, "乙": 53, "丙": 5})).examples("")
    splits = Plan().splits(examples)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(258))
    for split in splits:
        assert sorted([*split.learn, *split.test]) == list(range(258))
        assert np.abs(np.bincount(examples.truth[split.test]) - np.bincount(examples.truth) / 5).max() < 1


def test_folds_depend_on_the_seed_and_not_on_the_order_of_the_rows(dataset, posts):
    def first_fold(rows, seed):
        return {rows[index]["text"] for index in Plan(seed=seed).splits(dataset(rows).examples(""))[0].test}

    rows = posts({"甲": 50, "乙": 50})
    assert first_fold(rows, 0) == first_fold(rows[::-1], 0) != first_fold(rows, 1)


@pytest.mark.parametrize("method", ["k_fold", "time", "test_then_train"])
def test_no_story_straddles_a_split(dataset, posts, reposted, method):
    rows = reposted(posts({"甲": 150, "乙": 150}), 3)
    delays = np.random.default_rng(0).integers(0, 200, len(rows)).tolist()
    rows = [row | {"time": DAY + index + delays[index]} for index, row in enumerate(rows)]
    learned, tested = set(), 0
    for split in Plan(method).splits(dataset(rows).examples("")):
        learned = (learned if split.continues else set()) | set(split.learn // 3)
        assert learned.isdisjoint(split.test // 3)
        tested += len(split.test)
    assert tested > 50


def test_a_split_by_time_tests_the_newest_and_never_cuts_a_moment(dataset, posts):
    rows = [row | {"time": DAY - index // 7} for index, row in enumerate(posts({"甲": 50, "乙": 50}))]
    (split,) = Plan("time", test_share=0.3).splits(dataset(rows).examples(""))
    assert (split.test.tolist(), split.learn.tolist()) == (list(range(28)), list(range(28, 100)))


def test_test_then_train_follows_the_times_and_tests_each_label_before_it_is_learned(dataset, posts):
    rows = [row | {"time": DAY - index} for index, row in enumerate(posts({"甲": 50, "乙": 50}))]
    splits = Plan("test_then_train").splits(dataset(rows).examples(""))
    assert np.concatenate([splits[0].learn, *(split.test for split in splits)]).tolist() == [
        *range(99, -1, -1)
    ]
    assert all(split.test.max() < split.learn.min() for split in splits)


@pytest.mark.parametrize(
    ("method", "cause"),
    [("k_fold", "5 folds need 5 different stories"), ("time", "--time-column"), ("test_then_train", "more")],
)
def test_labels_that_cannot_be_split_are_refused_with_the_cause(dataset, posts, method, cause):
    with pytest.raises(InputError, match=cause):
        Plan(method).splits(dataset(posts({"甲": 2, "乙": 2})).examples(""))
