"""The console on the bundled headlines, in one process with no Kafka or Redis."""

import random
import time
from itertools import count

import msgspec

from streamnb.console.hub import Hub
from streamnb.console.memory import MemoryStream
from streamnb.console.server import Server
from streamnb.sample import headlines
from streamnb.settings import Settings
from streamnb.settings.root import validated

_SETTINGS = {
    "name": "demo",
    "tasks": {"主题": {}, "情感": {"classes": ["正面", "中性", "负面"]}},
    "decisions": {"audit_rate": 0.05},
    "watchlist": {"风险": {"any": ["处罚", "召回", "泄露", "造假"]}},
}
_LEARNED = 600
"""The other headlines make the traffic, over and over."""
_PAST_SECONDS = 600
_A_SECOND = 6
_EVENT, _EVENT_SECONDS = "决赛", 150
"""Headlines with this word began to surge that long before the start, so that there is drift to see."""


class _Crawler:
    def __init__(self, lines: list[dict[str, str]]) -> None:
        self._texts = [line["text"] for line in lines]
        self._event = [text for text in self._texts if _EVENT in text]
        self._chance, self._ids = random.Random(0), count(1)

    def messages(self, seconds: int, ago: float = 0) -> list[bytes]:
        usual = round(seconds * _A_SECOND * self._chance.uniform(0.7, 1.3))
        texts = self._chance.choices(self._texts, k=usual)
        if ago < _EVENT_SECONDS:
            texts += self._chance.choices(self._event, k=usual // 2)
        return [msgspec.json.encode({"id": f"n{next(self._ids)}", "text": text}) for text in texts]


def serve_demo(settings: Settings) -> None:
    """Run until SIGTERM or Ctrl-C. Only `settings.console` is used, and nothing is kept."""
    with Server(settings.console) as server:
        stream = MemoryStream(validated(_SETTINGS | {"console": settings.console.model_dump()}))
        hub = Hub(stream, span="10m")
        lines = headlines()
        stream.publish([_labelled(line) for line in lines[:_LEARNED]])
        stream.pipeline.refit(force=True)
        crawler, now = _Crawler(lines[_LEARNED:]), time.time()
        for ago in range(_PAST_SECONDS, 0, -5):
            stream.deliver(hub, crawler.messages(5, ago), now - ago)
        hub.lag = 0
        hub.curator.arrange()
        server.repeat(lambda: stream.deliver(hub, crawler.messages(1)), 1.0)
        server.repeat(stream.pipeline.refit, 0.5)
        server.serve(hub)


def _labelled(line: dict[str, str]) -> bytes:
    labels = {"主题": line["label"], "情感": line["sentiment"]}
    return msgspec.json.encode({"id": line["id"], "text": line["text"], "labels": labels})
