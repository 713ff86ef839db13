import numpy as np
import pytest

from streamnb import Classifier, Settings
from streamnb.model.stories import stories
from streamnb.text import Featurizer

FOOTER = "（本文由本站编辑整理，转载请注明出处，更多精彩内容请关注本站官方账号并下载客户端）"


def grouped(texts, labels=None):
    return stories(Featurizer(Settings()).features(texts), labels)


def test_reposts_join_their_original_and_other_headlines_stay_apart(sample):
    texts, labels = sample[:2]
    copies = [
        f"{text}//@读者{i}:转发了" if i % 2 else f"【快讯】{text[:-1]}" for i, text in enumerate(texts[:100])
    ]
    story = grouped(texts + copies, labels + labels[:100])
    assert np.mean(story[len(texts) :] == story[:100]) > 0.95
    assert len(set(story[: len(texts)].tolist())) > 0.98 * len(texts)


def test_a_shared_footer_does_not_chain_stories_together(sample):
    texts, labels = sample[:2]
    assert len(set(grouped([text + FOOTER for text in texts], labels).tolist())) > 0.95 * len(texts)


def test_titles_that_each_overlap_the_next_do_not_chain_into_one_story():
    chance = np.random.default_rng(0)
    characters = "".join(map(chr, 0x4E00 + chance.permutation(3000)))
    titles = [characters[start : start + 12] for start in chance.permutation(np.arange(0, 2988, 4))]
    story = grouped(titles * 2, chance.integers(0, 2, len(titles)).tolist() * 2)
    assert np.bincount(story).max() <= 2 * 12
    assert story[: len(titles)].tolist() == story[len(titles) :].tolist()


def test_with_no_classes_a_much_copied_post_is_one_story(sample):
    texts = sample[0]
    story = grouped(texts + [f"{texts[0]} 转{i}" for i in range(200)])
    assert np.mean(story[len(texts) :] == 0) > 0.95
    assert len(set(grouped([f"{texts[0]} 转{i}" for i in range(30)]).tolist())) == 1


def test_no_messages_have_no_stories():
    assert grouped([]).tolist() == []


def test_reposts_do_not_flatter_the_held_out_scores(sample):
    texts = sample[0][:300]
    labels = np.random.default_rng(0).integers(0, 2, len(texts)).tolist()
    model = Classifier()
    model.learn([text + suffix for suffix in ("", "！", "转发", " 关注") for text in texts], labels * 4)
    model.refit()
    held = model.held_out
    assert len(held.truth) < 320
    assert np.mean(held.scores.argmax(axis=1) == held.truth) < 0.6


@pytest.mark.parametrize(("alpha", "copies"), [(0.2, 3000), (1e-6, 30)])
def test_a_story_of_many_copies_leaves_nothing_of_itself_in_its_held_out_score(alpha, copies):
    texts = ["".join(chr(0x4E00 + 12 * story + k) for k in range(12)) + "的" for story in range(8)]
    model = Classifier(Settings(model={"alpha": alpha, "correction": False}))
    model.learn(texts * copies, [0, 1] * 4 * copies, ids=range(8 * copies))
    model.refit()
    held = model.held_out
    assert len(held.truth) == 8
    assert np.ptp(held.scores, axis=1).max() < 0.1
