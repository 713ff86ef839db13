import json
from typing import NamedTuple

import pytest

from streamnb.files.options import ReadOptions
from streamnb.files.reader import read
from streamnb.settings import Settings


class Contents(NamedTuple):
    messages: list
    rows: list
    faults: dict


@pytest.fixture
def saved(tmp_path):
    def saved(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved


@pytest.fixture
def contents():
    def contents(path, settings=None, labelled=True, **options):
        batches = list(read(path, Settings(**settings or {}), ReadOptions(**options), labelled=labelled))
        return Contents(
            [json.loads(value) for batch in batches for value in batch.records.values],
            [number for batch in batches for number in batch.records.offsets],
            {number: cause for batch in batches for number, cause in batch.faults.items()},
        )

    return contents
