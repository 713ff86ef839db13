import json
import random

import pytest

from streamnb.evaluation.dataset import Dataset
from streamnb.messages import Records
from streamnb.messages.labels import LabelReader
from streamnb.settings import Settings


@pytest.fixture(scope="session")
def dataset():
    def dataset(train, test=(), **values):
        settings = Settings(**values)
        files = (Records.of([json.dumps(row).encode() for row in rows], start=1) for rows in (train, test))
        return Dataset(settings, *([LabelReader(settings).read(records)] for records in files))

    return dataset


@pytest.fixture(scope="session")
def posts():
    """Seeded texts, of whose characters the share `signal` is peculiar to the class."""

    def posts(sizes, signal=0.3, seed=0):
        draw, rows = random.Random(seed), []
        for number, (label, size) in enumerate(sizes.items(), 1):
            for _ in range(size):
                codes = (
                    0x4E00 + 3000 + 60 * number + draw.randrange(60)
                    if draw.random() < signal
                    else 0x4E00 + draw.randrange(3000)
                    for _ in range(24)
                )
                rows.append({"text": "".join(map(chr, codes)), "label": label})
        draw.shuffle(rows)
        return rows

    return posts


@pytest.fixture(scope="session")
def reposted():
    def reposted(rows, copies):
        return [row | {"text": f"{row['text']} 转{copy}"} for row in rows for copy in range(copies)]

    return reposted
