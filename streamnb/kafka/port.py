"""What streamnb asks of a Kafka client, and the errors that an adapter may raise."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from streamnb.errors import StreamnbError
from streamnb.kafka.bounded import Meanwhile
from streamnb.messages import Records
from streamnb.settings.kafka import KafkaSettings

CLIENT_ID = "streamnb"

METADATA_AGE_MS = 5_000
"""How soon a client notices a new partition."""

Moment = Literal["earliest", "latest"] | float
"""A place in a log: one of its ends, or the first record at or after a time in epoch seconds."""


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.number}"


class Bounds(NamedTuple):
    """The first offset still held, and the one after the last that a `read_committed` reader can see."""

    start: int
    end: int

    def lag(self, committed: int | None) -> int:
        """The offsets still to be read. Those that have expired no longer wait."""
        return max(0, self.end - max(self.start, committed or 0))


class Member(NamedTuple):
    client_id: str
    host: str
    """As the broker sees it."""


@dataclass(frozen=True)
class Topic:
    name: str
    id: str | None
    """None on a broker that has no topic ids."""
    partitions: tuple[Partition, ...]


class BrokerError(StreamnbError):
    """A request that failed, and may succeed when it is tried again."""


class Refused(BrokerError):
    """The broker answered and said no: credentials, rights, or a feature that it lacks."""


class Forbidden(Refused):
    """A right that only the cluster's administrator can grant."""


class TooLarge(BrokerError):
    """A record that is larger than its topic takes."""


class MissingTopic(BrokerError):
    def __init__(self, name: str) -> None:
        super().__init__(f"the topic {name} does not exist: run `streamnb setup`")


class TopicReplaced(BrokerError):
    def __init__(self, name: str) -> None:
        super().__init__(f"the topic {name} was deleted and made again while it was being read")


class OutOfRange(BrokerError):
    def __init__(self, partition: Partition, offset: int, bounds: Bounds) -> None:
        super().__init__(
            f"expected offset {offset} of {partition}, but the log starts at {bounds.start} "
            f"and ends at {bounds.end}"
        )


def explained(settings: KafkaSettings, words: str, no_transactions: bool) -> str:
    """A client's own words for an error, with the way out if the broker may have no transactions."""
    cause = f"Kafka at {settings.bootstrap_servers}: {' '.join(words.split())}"
    if no_transactions and settings.transactional:
        return f'{cause}. Without transactions or idempotence, set kafka.delivery = "at_least_once"'
    return cause


@dataclass
class Polled:
    runs: list[Records] = field(default_factory=list)
    adrift: set[Partition] = field(default_factory=set)
    """Partitions with no committed offset, or one outside the log. They are not read any further."""
    membership: object = None
    """What the broker checks a commit of these records against. None outside a group."""


class Admin(Protocol):
    def __init__(self, settings: KafkaSettings) -> None: ...

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        """Those of the topics that exist."""

    def config(self, topic: str) -> dict[str, str]:
        """Empty where the broker does not tell."""

    def create(self, topic: str, partitions: int, replicas: int, config: Mapping[str, str]) -> None:
        """Does nothing if it exists. -1 replicas is the broker's default."""

    def offsets(self, partitions: Collection[Partition], at: Moment) -> dict[Partition, int]:
        """Negative for a time after the last record."""

    def committed(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Leaves out the partitions that have none."""

    def place(self, group: str, offsets: Mapping[Partition, int]) -> None:
        """Commit offsets for a group. Does nothing if it has members."""

    def members(self, group: str) -> list[Member]: ...

    def close(self) -> None: ...


class Consumer(Protocol):
    """Reads only committed records, and never commits or resets an offset by itself."""

    def __init__(self, settings: KafkaSettings, group: str, client_id: str = CLIENT_ID) -> None: ...

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        """Outside a group: read these partitions too, or from another offset."""

    def subscribe(self, topics: Sequence[str], sampled: Collection[str] = ()) -> None:
        """Of the `sampled` topics, a few records' timestamps will do."""

    def poll(self, most: int, timeout: float) -> Polled:
        """Returns as soon as there is one record."""

    def assignment(self) -> set[Partition]: ...

    def positions(self) -> dict[Partition, int]:
        """The next offset of each partition where it is known, past markers and aborted records."""

    def committed(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Waits for open transactions that hold offsets of these partitions."""

    def seek(self, partition: Partition, offset: int) -> None: ...

    def commit(self, offsets: Mapping[Partition, int]) -> None: ...

    def close(self) -> None: ...


class Producer(Protocol):
    """An adapter may take steps of `meanwhile`, if its consumer can be polled during a transaction."""

    def __init__(self, settings: KafkaSettings, batch_bytes: int, transactional_id: str | None) -> None: ...

    def send(self, topic: str, values: Sequence[bytes], keys: Sequence[bytes | None]) -> None: ...

    def flush(self, meanwhile: Meanwhile = ()) -> None:
        """Returns once every record is acknowledged, and raises if one was not."""

    def begin(self) -> None: ...

    def send_offsets(
        self, offsets: Mapping[Partition, int], membership: object, meanwhile: Meanwhile = ()
    ) -> None: ...

    def commit(self, meanwhile: Meanwhile = ()) -> None: ...

    def abort(self) -> None: ...

    def close(self) -> None:
        """Drops what is not yet acknowledged."""


class Client(NamedTuple):
    name: str
    admin: type[Admin]
    consumer: type[Consumer]
    producer: type[Producer]
