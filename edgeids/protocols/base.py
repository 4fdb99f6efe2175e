"""The contract between the flow table and a protocol.

A `Protocol` recognises a connection and makes a `Parser` for it. The parser is given the bytes of each direction in
order, and tells an `Observer` what they say. It works on offsets, and reads nothing at or past `end`.
"""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.bounded import Recent
from edgeids.decode.packet import Packet
from edgeids.protocols.facts import Ends, Place

# What `Parser.parse` may return instead of an offset.
LOST: Final = -1  # this direction is out of step; `Parser.resumes` will be asked about each later segment
DONE: Final = -2  # nothing more can be learned from this connection

MAX_MESSAGE: Final = 64 << 10  # the most that a parser may wait for
MAX_QUESTIONS: Final = 4096


class Observer:
    """Takes what parsers find. Counts go to the client of the flow in hand, whichever side spoke."""

    def __init__(self, packet: Packet, secret: i64) -> None:
        self.packet = packet
        self.secret = secret  # start hashes from this
        self.transcribing = False  # whether `message` is wanted
        self.watching = False  # whether `topic` is wanted, and every operation
        self.topic_filters: list[bytes] = []  # MQTT messages on these topics are stated whole
        self.questions: Recent[int, object] = Recent(MAX_QUESTIONS)  # that parsers of datagrams await answers to

    def count(self, counter: i64, amount: float = 1.0) -> None:
        raise NotImplementedError

    def is_new(self, counter: i64, key: i64) -> bool:
        """Whether the client has not used this key lately. Each counter has its own keys."""
        raise NotImplementedError

    def is_new_here(self, counter: i64, key: i64) -> bool:
        """The same, kept apart for each server."""
        raise NotImplementedError

    def follows(self, key: i64) -> bool:
        """Whether the client's previous call had the same key."""
        raise NotImplementedError

    def ends(self) -> Ends:
        raise NotImplementedError

    def state(self, fact: object) -> None:
        raise NotImplementedError

    def malformed(self, counter: i64, protocol: str, fault: str) -> None:
        raise NotImplementedError

    def message(self, protocol: str, from_client: bool, fields: dict[str, int | str]) -> None:
        raise NotImplementedError

    def is_news(self, protocol: str, operation: i64, from_client: bool, key: i64) -> bool:
        """Count a request, and say whether to call `command` for it. The key stands for its function and place."""
        raise NotImplementedError

    def command(self, protocol: str, operation: i64, from_client: bool, function: str, place: Place | None) -> None:
        raise NotImplementedError

    def topic(self, data: bytes, start: i64, end: i64, publishes: bool, client_id: bytes) -> None:
        """The client publishes to this topic, or subscribes to this filter with a wildcard."""
        raise NotImplementedError

    def count_if_new(self, counter: i64, key: i64) -> bool:
        new = self.is_new(counter, key)
        if new:
            self.count(counter)
        return new

    def credential(self, key: i64) -> None:
        """A login was tried. Only a keyed hash of the user and password comes this far."""
        new = self.is_new(catalogue.NEW_CREDENTIALS, key)
        self.count(catalogue.NEW_CREDENTIALS if new else catalogue.OLD_CREDENTIALS)

    def login(self, accepted: bool) -> None:
        self.count(catalogue.LOGIN_SUCCESSES if accepted else catalogue.LOGIN_FAILURES)


@mypyc_attr(acyclic=True)
class Parser:
    """The state of one connection."""

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        """Read one message, and return the offset after it, which may lie past `end` to skip bytes yet to come.

        Return `start` to be called again with more bytes. A UDP parser gets one datagram, and its result is ignored.
        """
        raise NotImplementedError

    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        """Bytes were missed, or never seen. Whether this segment begins a message, so that parsing can go on."""
        return True

    def miss(self, out: Observer, from_client: bool) -> None:
        """Bytes were sent that the capture lacks."""

    def close(self, out: Observer) -> None:
        """The connection has ended."""

    def held(self) -> i64:
        """About how many bytes it keeps that the traffic could make more of. They count against one shared budget."""
        return 0


class Protocol:
    def __init__(self, name: str, ports: tuple[int, ...], login: bool = False, exclusive: bool = False) -> None:
        self.name = name
        self.ports = ports
        self.login = login  # every connection logs in
        self.exclusive = exclusive  # nothing else has a reason to be on its ports

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        """A parser, if these bytes are this protocol. Away from its own ports, demand more proof."""
        raise NotImplementedError
