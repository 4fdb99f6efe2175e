"""Telemetry straight from a broker. A thread keeps the subscription up; the daemon collects what has come."""

from collections import deque
from collections.abc import Iterator, Sequence
from time import time

from msgspec.structs import replace
from paho.mqtt.client import MQTTMessage

from edgeids.broker import Broker, Connection, Link
from edgeids.config.alerts import Mqtt
from edgeids.sources.recordings import Message
from edgeids.telemetry.payloads import MAX_PAYLOAD
from edgeids.topics import matcher

MAX_WAITING = 100_000
MAX_WAITING_BYTES = 32 << 20


class Subscription:
    def __init__(self, mqtt: Mqtt, topics: Sequence[str], most_waiting: int = MAX_WAITING) -> None:
        self.received = 0
        self.dropped = 0  # too large, or no room
        self._topics = list(dict.fromkeys(topics))
        self._most_waiting = most_waiting
        self._waiting: deque[Message] = deque()
        self._bytes_in = self._bytes_out = 0  # each is written by one thread only
        self._subscribed = False
        self._overflowed = False
        if mqtt.version == "auto":  # it needs nothing of version 5, whose messages cost paho twice the time
            mqtt = replace(mqtt, version="3.1.1")
        self.link = Link(Broker(mqtt, "sub"), self._serve)

    @property
    def listening(self) -> bool:
        """Whether a signal that seems silent really is: subscribed, and not losing messages."""
        return self._subscribed and not self._overflowed

    @property
    def problem(self) -> str | None:
        return self.link.problem

    def take(self, most: int = 5000) -> Iterator[Message]:
        """The oldest messages that are waiting. It never waits."""
        if not self._waiting:
            self._overflowed = False
        for _ in range(min(most, len(self._waiting))):
            message = self._waiting.popleft()
            self._bytes_out += len(message.topic) + len(message.payload)
            yield message

    def caught_up_to(self) -> float:
        """The time for a tick: no message from before it is still to be taken."""
        now = time()
        return self._waiting[0].time if self._waiting else now

    def close(self) -> None:
        self.link.close()

    def _serve(self, connection: Connection) -> None:
        # A broker may send a copy for each filter that matches, which would look like a doubled rate.
        topics = [one for one in self._topics if not any(_covers(other, one) for other in self._topics)]
        try:
            connection.subscribe(topics, self._receive, qos=0)
            self._subscribed = True
            while True:
                connection.pump()
        finally:
            self._subscribed = False

    def _receive(self, message: MQTTMessage) -> None:
        self.received += 1
        topic, payload = message.topic, bytes(message.payload)
        if len(payload) > MAX_PAYLOAD:
            self.dropped += 1
        elif len(self._waiting) >= self._most_waiting or self._bytes_in - self._bytes_out > MAX_WAITING_BYTES:
            self.dropped += 1
            self._overflowed = True
        else:
            self._bytes_in += len(topic) + len(payload)
            self._waiting.append(Message(time(), topic, payload, bool(message.retain)))


def _covers(wide: str, narrow: str) -> bool:
    return wide != narrow and matcher([wide])(narrow) and (wide.endswith("#") or not narrow.endswith("#"))
