"""Publishes records at QoS 1. A message is held, and sent again, until the broker says that it has taken it."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue
from time import monotonic
from typing import NamedTuple

import msgspec

from edgeids.alerts.eve import Record
from edgeids.broker import IN_FLIGHT, TIMEOUT_S, Broker, BrokerError, Connection, Link
from edgeids.config import Settings
from edgeids.text import counted

REFUSED_RETRY_S = 60.0
BACKLOG = 1000  # records that a replay may be ahead of the broker


class Message(NamedTuple):
    key: Hashable
    topic: str
    payload: bytes


class Publisher:
    """Its methods never wait for the network."""

    def __init__(self, broker: Broker, will: tuple[str, bytes] | None = None) -> None:
        self.delivered: SimpleQueue[Hashable] = SimpleQueue()  # the keys of the messages that the broker has taken
        self.status: Message | None = None  # retained; sent when it changes, and on each connection
        self.status_taken: Message | None = None
        self._refusals: dict[str, tuple[str, float]] = {}  # by topic: why, and when to try again
        self._parked: deque[Message] = deque()  # for topics that were refused
        self._waiting: deque[Message] = deque()
        self._url = broker.url
        self.link = Link(broker, self._serve, will)

    def send(self, message: Message) -> None:
        self._waiting.append(message)

    @property
    def problem(self) -> str | None:
        refusals = (text for text, _ in self._refusals.copy().values())
        return "; ".join(filter(None, [self.link.problem, *refusals])) or None

    def close(self) -> None:
        self.link.close()

    def _serve(self, connection: Connection) -> None:
        """Some brokers hang up after a refusal, so a topic is tried with one message alone before it gets more."""
        flying: list[Message] = []
        proven: set[str] = set()
        status = None

        def done(message: Message, refusal: str | None) -> None:
            flying.remove(message)
            if self._note(message.topic, refusal):
                proven.add(message.topic)
                self.delivered.put(message.key)
            else:
                self._parked.append(message)

        def status_done(message: Message, refusal: str | None) -> None:
            self._note(message.topic, refusal)
            self.status_taken = message

        try:
            while True:
                if (latest := self.status) and latest is not status and not self._is_barred(latest):
                    status = latest
                    connection.publish(latest.topic, latest.payload, partial(status_done, latest), retain=True)
                while self._parked and not self._is_barred(self._parked[0]):
                    self._waiting.append(self._parked.popleft())
                while self._waiting and len(flying) < IN_FLIGHT:
                    if flying and not {flying[0].topic, self._waiting[0].topic} <= proven:
                        break
                    if self._is_barred(message := self._waiting.popleft()):
                        self._parked.append(message)
                    else:
                        flying.append(message)
                        connection.publish(message.topic, message.payload, partial(done, message))
                connection.pump(0.05)
        finally:
            self._waiting.extendleft(reversed(flying))

    def _is_barred(self, message: Message) -> bool:
        return message.topic in self._refusals and monotonic() < self._refusals[message.topic][1]

    def _note(self, topic: str, refusal: str | None) -> bool:
        if refusal:
            text = f"{self._url} refuses messages on {topic} ({refusal}); check its access rules"
            self._refusals[topic] = text, monotonic() + REFUSED_RETRY_S
        else:
            self._refusals.pop(topic, None)
        return not refusal


@contextmanager
def publishing(settings: Settings, url: str | None = None) -> Iterator[Callable[[Record], None]]:
    """Gives a function that publishes an alert or a notice, and on leaving waits until the broker has them all.

    Nothing is stored or retained. Raises InputError if the broker cannot be reached, or stops taking records.
    """
    mqtt = settings.mqtt.at(url)
    keys, unconfirmed = count(), set[Hashable]()
    with closing(Publisher(Broker(mqtt, "replay"))) as publisher:

        def wait(most: int) -> None:
            while len(unconfirmed) > most:
                try:
                    unconfirmed.discard(publisher.delivered.get(timeout=2 * TIMEOUT_S))
                except Empty:
                    cause = publisher.problem or f"{mqtt.url} does not answer"
                    raise BrokerError(f"{counted(len(unconfirmed), 'record')} not published: {cause}") from None

        def publish(record: Record) -> None:
            topic = mqtt.topics.for_event(record["event_type"]).of(settings.sensor)
            unconfirmed.add(key := next(keys))
            publisher.send(Message(key, topic, msgspec.json.encode(record)))
            wait(BACKLOG)

        publisher.link.tried.wait()
        if publisher.link.problem:
            raise BrokerError(publisher.link.problem)
        yield publish
        wait(0)
