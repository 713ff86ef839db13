"""Labels that repeat each other, as crawled ones do."""

import random
from collections.abc import Callable

from benchmarks.corpora import Split
from benchmarks.decisions.harness import Data, figure, served, take, trained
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


def reposts(data: Data) -> str:
    """4,000 stories, each labelled 1 to 20 times, at a target of 0.95: precision / coverage."""
    chance, names, columns = random.Random(0), ("thucnews", "waimai", "hotel"), []
    copies = [chance.randint(1, 20) for _ in range(_STORIES)]
    cases = {"none": ([1] * _STORIES, _CHANGES["exact copies"])}
    cases |= {case: (copies, change) for case, change in _CHANGES.items()}
    cases["ten stories 2,000 times"] = ([2000] * 10 + [1] * (_STORIES - 10), _CHANGES["comments"])
    for name in names:
        train, test = data.splits(name)
        stories = take(train, chance.sample(range(len(train)), _STORIES))
        outcomes = [
            served(trained(_reposted(stories, *case), precision=0.95), test) for case in cases.values()
        ]
        columns.append([f"{figure(outcome.precision)} / {outcome.coverage:.2f}" for outcome in outcomes])
    return markdown(["Reposts", *names], zip(cases, *columns, strict=True))
