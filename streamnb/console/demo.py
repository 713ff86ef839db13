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
    "decisions": {"precision": 0.8, "audit_rate": 0.1},
    "watchlist": {"风险": {"any": ["处罚", "召回", "泄露", "造假"]}},
}
_LEARNED = 600
"""The other headlines make the traffic, over and over."""
_PAST_SECONDS = 600


def serve_demo(settings: Settings) -> None:
    """Run until SIGTERM or Ctrl-C. Only `settings.console` is used, and nothing is kept."""
    with Server(settings.console) as server:
        stream = MemoryStream(validated(_SETTINGS | {"console": settings.console.model_dump()}))
        hub = Hub(stream, span="10m")
        lines = headlines()
        stream.publish([_labelled(line) for line in lines[:_LEARNED]])
        stream.pipeline.refit(force=True)
        chance, ids = random.Random(0), count(1)

        def arrive(most: int, at: float | None = None) -> None:
            chosen = chance.choices(lines[_LEARNED:], k=chance.randint(most // 2, most))
            messages = [{"id": f"n{next(ids)}", "text": line["text"]} for line in chosen]
            stream.deliver(hub, list(map(msgspec.json.encode, messages)), at)

        now = time.time()
        for ago in range(_PAST_SECONDS, 0, -5):
            arrive(10, now - ago)
        hub.lag = 0
        hub.curator.arrange()
        server.repeat(lambda: arrive(2), 1.0)
        server.repeat(stream.pipeline.refit, 0.5)
        server.serve(hub)


def _labelled(line: dict[str, str]) -> bytes:
    labels = {"主题": line["label"], "情感": line["sentiment"]}
    return msgspec.json.encode({"id": line["id"], "text": line["text"], "labels": labels})
