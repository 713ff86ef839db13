"""The state of a deployment, from Kafka and the newest snapshot, and from the workers that answer."""

import json
import time
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPException
from typing import Any

from streamnb.errors import StreamnbError
from streamnb.kafka import BrokerError, Cluster
from streamnb.pipeline import Pipeline
from streamnb.settings import Settings
from streamnb.worker import addresses
from streamnb.worker.replica import Replica

_ASK_SECONDS = 2.0
_LONGEST_ANSWER = 64 << 20

Survey = dict[str, Any]


def model_status(pipeline: Pipeline) -> Survey:
    status = pipeline.status()
    return {"offset": pipeline.offset, "ready": pipeline.ready} | {
        key: status[key] for key in ("refused", "tasks")
    }


def survey(settings: Settings, urls: Sequence[str] = ()) -> Survey:
    """What can be found out. Whatever stood in the way of the rest is in "problems"."""
    found: Survey = {"name": settings.name, "problems": [], "model": None, "lag": None, "workers": []}
    with closing(Replica(settings)) as replica:
        try:
            found["lag"] = _lag(replica.cluster, settings)
            found["workers"] = [{"url": addresses.url(member)} for member in replica.cluster.members()]
            found["model"] = model_status(replica.catch_up())
        except StreamnbError as error:
            found["problems"].append(str(error))
            if isinstance(error, BrokerError) and (snapshot := replica.snapshots.load()):
                pipeline = Pipeline(settings, snapshot, drift=False)
                pipeline.refit(force=True)
                found["model"] = model_status(pipeline)
        listing = replica.snapshots.list()
    newest = next((entry for entry in listing.entries if replica.topic_id in (None, entry.topic_id)), None)
    found["snapshot"] = newest and {
        "store": newest.store,
        "offset": newest.offset,
        "age": time.time() - newest.created,
    }
    found["stores_failed"] = listing.failed
    if urls:
        found["workers"] = [{"url": url} for url in urls]
    _add_workers(found)
    return found


def _lag(cluster: Cluster, settings: Settings) -> list[Survey]:
    partitions = cluster.partitions(settings.topic_names.unlabelled)
    committed, lags = cluster.committed(partitions), []
    for partition, bounds in cluster.bounds(partitions).items():
        offset = committed.get(partition, bounds.start)
        counts = {"records": bounds.lag(offset), "expired": max(0, bounds.start - offset)}
        lags.append({"topic": partition.topic, "partition": partition.number, "offset": offset} | counts)
    return lags


def _add_workers(found: Survey) -> None:
    """Drift is in the traffic, so only a worker has it. One that raises an alarm speaks for all."""
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda worker: _ask(worker["url"], found["name"]), found["workers"]))
    for worker, answer in zip(found["workers"], answers, strict=True):
        worker["state"] = answer["state"] if answer else None
    models = [answer["model"] for answer in answers if answer and answer["model"]]
    found["drift"] = max((model["drift"] for model in models), key=lambda drift: drift["alarm"], default=None)
    if found["model"] and models:
        # A worker's thresholds follow its traffic, and it has seen the labels refused before the snapshot.
        found["model"]["refused"] = max(model["refused"] for model in (found["model"], *models))
        current = (model for model in models if model["offset"] == found["model"]["offset"])
        for name, task in next(current, found["model"])["tasks"].items():
            if name in found["model"]["tasks"] and task["policy"]["mix_shifted"]:
                found["model"]["tasks"][name] = task


def _ask(url: str | None, name: str) -> Survey | None:
    if url is None:
        return None
    # Only plain requests to that address: no proxy from the environment, and no redirect.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    try:
        with opener.open(f"{url.rstrip('/')}/status", timeout=_ASK_SECONDS) as response:
            answer = json.loads(response.read(_LONGEST_ANSWER))
    except OSError, ValueError, HTTPException:
        return None
    return answer if isinstance(answer, dict) and answer.get("name") == name else None
