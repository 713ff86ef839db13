"""Chinese news headlines for the demo, the docs and the tests.

A language model wrote and labelled them. They report no real event, and they are tidier than real traffic,
so an accuracy measured on them says nothing about yours.
"""

import json
from importlib.resources import files


def headlines() -> list[dict[str, str]]:
    """Every headline, in one fixed shuffled order, with its `id`, `text`, topic (`label`) and `sentiment`."""
    lines = files(__name__).joinpath("headlines.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]
