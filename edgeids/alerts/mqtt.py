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

REFUSED_RETRY_S = 10.0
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
        self._refusals: dict[str, str] = {}  # by topic
        self._waiting: deque[Message] = deque()
        self._url = broker.url
        self.link = Link(broker, self._serve, will)

    def send(self, message: Message) -> None:
        self._waiting.append(message)

    @property
    def problem(self) -> str | None:
        return self.link.problem or next(iter(self._refusals.copy().values()), None)

    def close(self) -> None:
        self.link.close()

    def _serve(self, connection: Connection) -> None:
        flying: list[Message] = []
        refused: list[Message] = []
        status, retry_at = None, monotonic() + REFUSED_RETRY_S

        def done(message: Message, refusal: str | None) -> None:
            flying.remove(message)
            self._note(message.topic, refusal)
            if refusal:
                refused.append(message)
            else:
                self.delivered.put(message.key)

        def status_done(message: Message, refusal: str | None) -> None:
            self._note(message.topic, refusal)
            self.status_taken = message

        try:
            while True:
                if (latest := self.status) and latest is not status:
                    status = latest
                    connection.publish(latest.topic, latest.payload, partial(status_done, latest), retain=True)
                if monotonic() > retry_at:
                    self._waiting.extend(refused)
                    refused.clear()
                    retry_at = monotonic() + REFUSED_RETRY_S
                while self._waiting and len(flying) < IN_FLIGHT:
                    flying.append(message := self._waiting.popleft())
                    connection.publish(message.topic, message.payload, partial(done, message))
                connection.pump(0.05)
        finally:
            self._waiting.extendleft(reversed(refused + flying))

    def _note(self, topic: str, refusal: str | None) -> None:
        if refusal:
            self._refusals[topic] = f"{self._url} refuses messages on {topic} ({refusal}); check its access rules"
        else:
            self._refusals.pop(topic, None)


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
