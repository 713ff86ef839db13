"""The commonest words of each class, from a draw of its messages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from streamnb.desk.log import only
from streamnb.desk.volumes import Drawn
from streamnb.files.progress import progress
from streamnb.kafka import Cluster
from streamnb.messages import Records
from streamnb.messages.reading import MessageReader
from streamnb.messages.values import as_id
from streamnb.settings import Settings
from streamnb.text.folding import fold_packed
from streamnb.text.packing import pack
from streamnb.text.segmenting import word_starts
from streamnb.text.wordlists import CONTRASTS, DEGREE_WORDS, NEGATIONS, STOP_WORDS

_OPENING = 300
"""The characters of a text that count. They say what it is about, and bound what a draw holds."""

_FUNCTION_WORDS = frozenset((*STOP_WORDS, *NEGATIONS, *DEGREE_WORDS, *CONTRASTS))
_WORD = re.compile(r"[^\W\d_]\w{1,19}|\d{1,2}[a-z]\w{0,9}")
"""Not a single character, which says little, nor a bare number, which may be a telephone's."""


def texts_of(drawn: Mapping[str, Drawn], settings: Settings, cluster: Cluster) -> dict[str, str]:
    """The opening of each message, by its origin. One that has left its topic is missing.

    An accepted prediction does not carry its text, so that is fetched from the unlabelled topic.
    """
    reader = MessageReader(settings)
    carrying = [one for one in drawn.values() if one.input]
    carried = reader.read(Records.of([one.input for one in carrying]))
    texts = {
        carrying[row].origin: text[:_OPENING] for row, text in zip(carried.rows, carried.texts, strict=True)
    }
    for records in _records_at([origin for origin in drawn if origin not in texts], settings, cluster):
        messages = reader.read(records)
        for row, id_, text in zip(messages.rows, messages.ids, messages.texts, strict=True):
            origin = f"{records.topic}:{records.partition}:{records.offsets[row]}"
            # In a topic that was made again, another message has this offset.
            if id_ == as_id(drawn[origin].id):
                texts[origin] = text[:_OPENING]
    return texts


def _records_at(origins: Sequence[str], settings: Settings, cluster: Cluster) -> Iterator[Records]:
    wanted: dict[str, set[int]] = defaultdict(set)
    for place, _, offset in (origin.rpartition(":") for origin in origins):
        if offset.isdecimal():
            wanted[place].add(int(offset))
    for name, topic in cluster.existing(settings.topic_names.unlabelled).items():
        starts, ends = {}, {}
        for partition, (start, end) in cluster.bounds(topic.partitions).items():
            held = [offset for offset in wanted[f"{name}:{partition.number}"] if start <= offset < end]
            starts[partition.number], ends[partition.number] = (
                min(held, default=end),
                max(held, default=-1) + 1,
            )
        total = sum(max(0, ends[number] - start) for number, start in starts.items())
        with cluster.reader(name, starts) as reader, progress("Fetching texts", total) as show:
            while left := sum(max(0, end - reader.positions[number]) for number, end in ends.items()):
                for records in reader.poll(0.1):
                    found = wanted[f"{name}:{records.partition}"].intersection(records.offsets)
                    yield only(records, np.searchsorted(records.offsets, sorted(found)).tolist())
                show(total - left, "")


def word_counts(texts: Sequence[str]) -> Counter[str]:
    """How many of the texts hold each word."""
    folded = fold_packed(pack(texts))
    starts = word_starts(folded)
    counts: Counter[str] = Counter()
    for text, (start, end) in zip(folded.strings(), pairwise(folded.bounds.tolist()), strict=True):
        cuts = np.flatnonzero(starts[start : end + 1]).tolist()
        counts.update({text[left:right] for left, right in pairwise(cuts)})
    return Counter(
        {word: n for word, n in counts.items() if word not in _FUNCTION_WORDS and _WORD.fullmatch(word)}
    )
