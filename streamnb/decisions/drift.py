"""Whether the stream has moved."""

from collections.abc import Mapping, Sequence
from typing import Any

from streamnb.decisions.result import Result


class Drift:
    """The interface only: no test is run yet."""

    def observe(self, texts: Sequence[str], results: Mapping[str, Result]) -> None:
        pass

    def observe_labels(
        self, task: str, predicted: Sequence[str | None], labels: Sequence[str | None]
    ) -> None:
        pass

    def status(self) -> dict[str, Any]:
        return {"alarm": False, "signals": [], "terms": []}
