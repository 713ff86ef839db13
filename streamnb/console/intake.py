"""From the records of the topics to items for the queue."""

from collections import Counter
from collections.abc import Iterable, Sequence

from streamnb.console.queue import Item
from streamnb.console.traffic import STEP, Counts
from streamnb.messages import Records
from streamnb.messages.labels import as_input, message_in
from streamnb.messages.outputs import Prediction, read_prediction
from streamnb.messages.reading import MessageReader, Messages
from streamnb.pipeline.watchlist import Watchlist
from streamnb.settings import Settings
from streamnb.text import Features, Featurizer


class Intake:
    def __init__(self, settings: Settings, featurizer: Featurizer) -> None:
        self._reader = MessageReader(settings)
        self._featurizer = featurizer
        self._watchlist = Watchlist(settings.watchlist) if settings.watchlist else None
        self._fields = (*settings.fields.categorical, *settings.fields.numeric)

    def samples(self, records: Records, now: float) -> list[Item]:
        """Unlabelled messages as they are. The watchlist needs no model, so it already flags them."""
        items = list(self._items(records.values, _times(records, now)).values())
        flags = self._watchlist.flags([item.text for item in items]) if self._watchlist else {}
        for at, item in enumerate(items):
            item.sampled, item.flags = True, tuple(flags.get(at, ()))
        return items

    def predictions(self, records: Records, now: float) -> tuple[list[Item], Counts]:
        """The predictions that a person should see, and the counts of them all."""
        counts: Counts = Counter()
        shown: list[tuple[Prediction, bytes, float]] = []
        for value, time in zip(records.values, _times(records, now), strict=True):
            try:
                prediction = read_prediction(value)
            except ValueError:
                continue
            for task, answer in prediction.answers.items():
                counts[time - time % STEP, task, answer.prediction, answer.decision] += 1
            # A label on a text that was cut down would belong to another message.
            if value and prediction.input and not prediction.truncated:
                shown.append((prediction, value, time))
        inputs = self._items([prediction.input for prediction, _, _ in shown], [time for *_, time in shown])
        return [own for row, item in inputs.items() for own in _served(item, *shown[row][:2])], counts

    def features(self, items: Sequence[Item]) -> Features:
        fields = {name: [item.fields.get(name) for item in items] for name in self._fields}
        return self._featurizer.features([item.text for item in items], fields or None)

    def keys(self, messages: Messages) -> list[int]:
        features = self._featurizer.features(messages.texts, messages.fields, messages.ids, identify=True)
        keys: list[int] = features.identities.tolist()
        return keys

    def items(self, messages: Messages, times: Iterable[float]) -> list[Item]:
        fields = messages.fields or {}
        columns = zip(self.keys(messages), messages.values, messages.texts, messages.ids, times, strict=True)
        return [
            Item(key, value, text, {name: column[at] for name, column in fields.items()}, id_, time)
            for at, (key, value, text, id_, time) in enumerate(columns)
        ]

    def kept(self, item: Item) -> list[tuple[str, str]]:
        """The fields that help a person judge the item: `fields.keep` and the model's own."""
        kept = self._reader.read(Records.of([message_in(item.record)])).kept
        values = {name: column[0] for name, column in kept.items() if column} | item.fields
        return [(name, str(value)[:300]) for name, value in values.items() if value is not None]

    def _items(self, values: Sequence[bytes | None], times: Sequence[float]) -> dict[int, Item]:
        """By their rows, without the malformed and the blank."""
        messages = self._reader.read(Records.of(values))
        items = self.items(messages, [times[row] for row in messages.rows])
        for item in items:
            item.record = as_input(item.record)
        return {row: item for row, item in zip(messages.rows, items, strict=True) if item.text.strip()}


def _times(records: Records, now: float) -> list[float]:
    """A record from the future would stay first in the queue until then."""
    times = records.times
    return [now] * len(records) if times is None else [min(now, times[row]) for row in range(len(records))]


def _served(item: Item, prediction: Prediction, record: bytes) -> list[Item]:
    item.flags = tuple(dict.fromkeys(prediction.flags))
    if not any(answer.audit for answer in prediction.answers.values()):
        item.record = record
        return [item]
    audit = Item(item.key, record, item.text, item.fields, item.id, item.time, audit=True)
    # A flagged audit can be looked for too, as the bare message: found that way it is no audit.
    return [audit, item] if item.flags else [audit]
