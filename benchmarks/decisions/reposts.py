"""Labels that repeat each other, as crawled ones do."""

import random
from collections.abc import Callable

from benchmarks.corpora import Split
from benchmarks.decisions.harness import Data, Outcome, figure, served, take, trained
from benchmarks.table import markdown

_STORIES = 4000
_COMMENTS = (
    "转发微博",
    "真的假的",
    "关注一下",
    "说得太对了",
    "看看再说吧",
    "这也行？",
    "马住，回头看",
    "哈哈哈哈",
)
_FOOTER = "（本文来源于网络，版权归原作者所有，更多精彩内容请关注我们的公众号）"


def _edited(text: str, chance: random.Random) -> str:
    for _ in range(1 + len(text) // 40):
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice("的了是在也就都") + text[at + 1 :]
    return text


_CHANGES: dict[str, Callable[[str, random.Random], str]] = {
    "exact copies": lambda text, _: text,
    "suffixes": lambda text, chance: (
        f"{text}_{chance.choice(['新浪', '网易', '搜狐'])}{chance.randrange(999)}"
    ),
    "comments": lambda text, chance: f"{chance.choice(_COMMENTS)}//@用户{chance.randrange(9999)}:{text}",
    "edits": _edited,
    "a shared footer": lambda text, chance: _edited(text, chance) + _FOOTER,
}


def _reposted(stories: Split, copies: list[int], change: Callable[[str, random.Random], str]) -> Split:
    chance = random.Random(0)
    repeated = take(stories, [row for row, count in enumerate(copies) for _ in range(count)])
    texts = [change(text, chance) for text in repeated.texts]
    return Split(texts, repeated.labels, [str(row) for row in range(len(texts))])


def _draw(train: Split, test: Split, seed: int) -> dict[str, Outcome]:
    chance = random.Random(seed)
    copies = [chance.randint(1, 20) for _ in range(_STORIES)]
    cases = {"none": ([1] * _STORIES, _CHANGES["exact copies"])}
    cases |= {case: (copies, change) for case, change in _CHANGES.items()}
    cases["ten stories 2,000 times"] = ([2000] * 10 + [1] * (_STORIES - 10), _CHANGES["comments"])
    stories = take(train, chance.sample(range(len(train)), _STORIES))
    return {
        name: served(trained(_reposted(stories, *case), precision=0.95), test) for name, case in cases.items()
    }


def _cell(outcomes: list[Outcome]) -> str:
    pooled, lowest = Outcome.pooled(outcomes), min(outcome.precision for outcome in outcomes)
    return f"{figure(pooled.precision)} (lowest {figure(lowest)}) / {pooled.coverage:.2f}"


def reposts(data: Data) -> str:
    """Draws of 4,000 stories, each labelled 1 to 20 times, at a target of 0.95: precision / coverage."""
    names, rows = ("thucnews", "waimai", "hotel"), {}
    for name in names:
        draws = [_draw(*data.splits(name), seed) for seed in range(max(data.draws // 2, 1))]
        for case in draws[0]:
            rows.setdefault(case, [case]).append(_cell([draw[case] for draw in draws]))
    return markdown(["Reposts", *names], rows.values())
