"""MQTT 3.1, 3.1.1 and 5.0 (the OASIS standards).

A session joined under way has no known version, so only what all versions share is read from it.
"""

from typing import Final, final

from mypy_extensions import i64

from edgeids import catalogue
from edgeids.decode.octets import be16, begins, byte, digest, find
from edgeids.decode.packet import SECOND
from edgeids.protocols.base import LOST, MAX_MESSAGE, Observer, Parser, Protocol
from edgeids.protocols.facts import Ends, Publication

CONNECT: Final = 1
CONNACK: Final = 2
PUBLISH: Final = 3
PUBACK: Final = 4
PUBREL: Final = 6
PUBCOMP: Final = 7
SUBSCRIBE: Final = 8
SUBACK: Final = 9
UNSUBSCRIBE: Final = 10
UNSUBACK: Final = 11
PINGREQ: Final = 12
PINGRESP: Final = 13

VERSION_3_1: Final = 3
VERSION_5: Final = 5

HAS_WILL: Final = 0x04
HAS_PASSWORD: Final = 0x40
HAS_USER: Final = 0x80

INCOMPLETE: Final = -1
TOO_LONG: Final = -2

TOPIC_ALIAS: Final = 0x23
MAX_ALIAS_BYTES: Final = 64 << 10  # of topics, for one connection
MAX_CLIENT_ID: Final = 128


def _variable(data: bytes, at: i64, end: i64) -> i64:
    """A variable-length integer, as its value times 8 plus its size."""
    value: i64 = 0
    for size in range(i64(4)):
        if at + size >= end:
            return INCOMPLETE
        digit = byte(data, at + size)
        value |= (digit & 0x7F) << (7 * size)
        if digit < 0x80:
            return value << 3 | (size + 1)
    return TOO_LONG


def _after_string(data: bytes, at: i64, end: i64) -> i64:
    """Past `end` if the string does not fit."""
    return at + 2 + be16(data, at) if at + 2 <= end else end + 1


def _has_valid_flags(first: i64, lenient: bool) -> bool:
    kind, flags = first >> 4, first & 0xF
    if kind == PUBLISH:
        return flags & 6 != 6
    if kind in (PUBREL, SUBSCRIBE, UNSUBSCRIBE):
        return flags == 2 or (lenient and flags == 10)  # 3.1 marks these as duplicates when it sends them again
    return kind != 0 and (flags == 0 or lenient)


def _topic_fault(data: bytes, start: i64, end: i64, is_filter: bool) -> str:
    ascii_only = True
    for at in range(start, end):
        char = byte(data, at)
        if char == 0:
            return "a topic with a null character"
        if char in (35, 43):  # "#" and "+"
            if not is_filter:
                return "a wildcard in a published topic"
            alone = (at == start or byte(data, at - 1) == 47) and (at + 1 == end or byte(data, at + 1) == 47)
            if not alone or (char == 35 and at + 1 < end):
                return "a misplaced wildcard"
        ascii_only = ascii_only and char < 0x80
    if not ascii_only:
        try:
            data[start:end].decode()
        except UnicodeDecodeError:
            return "a topic that is not UTF-8"
    return ""


def _matches(pattern: bytes, data: bytes, at: i64, end: i64) -> bool:
    size = i64(len(pattern))
    if size and at < end and byte(data, at) == 36 and byte(pattern, 0) != 36:  # no wildcard stands for "$SYS"
        return False
    for index in range(size):
        char = byte(pattern, index)
        if char == 35 or (at == end and char == 47 and index + 2 == size and byte(pattern, index + 1) == 35):
            return True
        if char == 43:
            at = find(data, 47, at, end)
        elif at < end and byte(data, at) == char:
            at += 1
        else:
            return False
    return at == end


def _is_wanted(out: Observer, data: bytes, start: i64, end: i64) -> bool:
    for pattern in out.topic_filters:  # noqa: SIM110, since `any` would allocate
        if _matches(pattern, data, start, end):
            return True
    return False


def _alias(data: bytes, at: i64, end: i64) -> i64:
    """The topic alias among these properties of a PUBLISH; 0 if there is none, and -1 if they are no such thing."""
    alias: i64 = 0
    while at < end:
        name = byte(data, at)
        at += 1
        if name == TOPIC_ALIAS and at + 2 <= end:
            alias = be16(data, at)
            at += 2
        elif name in (1, 2):  # the payload's format, the expiry
            at += 1 if name == 1 else 4
        elif name in (3, 8, 9):  # content type, response topic, correlation data
            at = _after_string(data, at, end)
        elif name == 0x26:  # the user's own
            at = _after_string(data, _after_string(data, at, end), end)
        else:
            return -1
    return alias if at == end else -1


def _text(data: bytes, start: i64, end: i64) -> str:
    return data[start:end].decode(errors="replace")


def _is_connect(data: bytes, at: i64, end: i64) -> bool:
    return begins(data, at, end, b"\0\x04mqtt") or begins(data, at, end, b"\0\x06mqisdp")


def _is_message_run(data: bytes, at: i64, end: i64) -> bool:
    """Whether these bytes are whole messages, or end in a PUBLISH that shows a sound topic."""
    while at < end:
        first, length = byte(data, at), _variable(data, at + 1, end)
        if length < 0 or not _has_valid_flags(first, False):
            return False
        body = at + 1 + (length & 7)
        at = body + (length >> 3)
        if first >> 4 == PUBLISH:
            after_topic = _after_string(data, body, end)
            if after_topic > min(at, end) or _topic_fault(data, body + 2, after_topic, False):
                return False
        elif at > end:
            return False
    return True


@final
class MqttParser(Parser):
    def __init__(self) -> None:
        self.version: i64 = 0
        self.unbroken = True  # every byte from the client has been seen
        self.last_topic: i64 = -1
        self.fields: dict[str, int | str] | None = None
        self.client_id = b""
        self.ends: Ends | None = None
        self.aliases: dict[int, bytes] | None = None  # the client's
        self.alias_bytes: i64 = 0

    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        self.unbroken = self.unbroken and not from_client
        if from_client:  # an alias may have been given to another topic meanwhile
            self.aliases, self.alias_bytes = None, 0
        return _is_message_run(data, start, end)

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        first, length = byte(data, start), _variable(data, start + 1, end)
        kind = first >> 4
        if length == INCOMPLETE:
            return start
        if length == TOO_LONG or not _has_valid_flags(first, self.version <= VERSION_3_1):
            self._report(out, "a reserved type, reserved flags or an endless length", from_client)
            return LOST
        body = start + 1 + (length & 7)
        after = body + (length >> 3)
        needed = min(after, _after_string(data, body, end)) if kind == PUBLISH else after
        if needed <= end < after <= start + MAX_MESSAGE and from_client and self._awaits(out, data, body, needed):
            return start
        if needed > end:
            if needed - start <= MAX_MESSAGE:
                return start
            if kind != PUBLISH:
                self._report(out, "a control message of over 64 KiB", from_client)
            return after
        fields: dict[str, int | str] | None = {"type": kind, "length": after - body} if out.transcribing else None
        self.fields = fields
        fault = ""
        if kind == PUBLISH:
            fault = self._publish(out, first, data, body, min(after, end), after - body, from_client)
            if from_client and not fault and (out.watching or out.topic_filters):
                self._follow(out, first, data, body, min(after, end), after <= end)
        elif kind == CONNECT:
            fault = self._connect(out, data, body, after)
        elif kind in (SUBSCRIBE, UNSUBSCRIBE):
            fault = self._subscribe(out, kind, data, body, after)
        elif from_client:
            fault = self._other_fault(kind, after - body)
        elif kind == CONNACK and after - body >= 2:
            code = byte(data, body + 1)
            if code in (0, 4, 5, 0x86, 0x87):  # accepted; a bad user or password, or not authorised, in 3.x and 5
                out.login(code == 0)
        if fault:
            self._report(out, fault, from_client)
        if fields is not None:
            out.message("mqtt", from_client, fields)
        return after

    def _report(self, out: Observer, fault: str, from_client: bool) -> None:
        if from_client and self.unbroken:
            out.malformed(catalogue.MQTT_MALFORMED, "MQTT", fault)

    def _other_fault(self, kind: i64, size: i64) -> str:
        if kind in (CONNACK, SUBACK, UNSUBACK, PINGRESP):
            return "a message that only a broker may send"
        if (kind == PINGREQ and size) or (PUBACK <= kind <= PUBCOMP and size < 2):
            return "a message of the wrong length"
        return ""

    def _after_properties(self, data: bytes, at: i64, end: i64) -> i64:
        if self.version != VERSION_5:
            return at
        length = _variable(data, at, end)
        return at + (length & 7) + (length >> 3) if length >= 0 else end + 1

    def _publish(self, out: Observer, first: i64, data: bytes, at: i64, end: i64, size: i64, from_client: bool) -> str:
        if from_client:
            out.count(catalogue.MQTT_PUBLISHES)
            out.count(catalogue.MQTT_BYTES, float(size))
        after_topic = _after_string(data, at, end)
        if after_topic + (2 if first & 6 else 0) > at + size:
            return "a topic longer than its message"
        if self.fields is not None:
            self.fields["topic"] = _text(data, at + 2, after_topic)
        if not from_client:
            return ""
        if after_topic == at + 2 and 0 < self.version < VERSION_5:  # version 5 may send an alias instead
            return "an empty topic"
        topic = digest(out.secret, data, at, after_topic)
        if topic == self.last_topic:
            return ""
        if out.count_if_new(catalogue.MQTT_TOPICS, topic) and begins(data, at + 2, after_topic, b"$sys/"):
            out.count(catalogue.MQTT_SYSTEM)
        fault = _topic_fault(data, at + 2, after_topic, False)
        self.last_topic = -1 if fault else topic
        return fault

    def _awaits(self, out: Observer, data: bytes, at: i64, after_topic: i64) -> bool:
        """Whether to wait for the rest of a PUBLISH, for its payload or its alias."""
        if not out.topic_filters:
            return False
        return self.version == VERSION_5 or after_topic == at + 2 or _is_wanted(out, data, at + 2, after_topic)

    def _follow(self, out: Observer, first: i64, data: bytes, at: i64, end: i64, is_whole: bool) -> None:
        """Tell of a client's PUBLISH. In a session joined under way, what reads as properties is taken for them."""
        topic, start, after_topic = data, at + 2, _after_string(data, at, end)
        payload = after_topic + (2 if first & 6 else 0)
        if self.version in (0, VERSION_5):
            length = _variable(data, payload, end)
            after = payload + (length & 7) + (length >> 3)
            alias = _alias(data, payload + (length & 7), after) if length >= 0 and after <= end else -1
            if alias >= 0:
                payload = after
            elif self.version:
                is_whole = False
            if alias > 0 and start < after_topic:
                self._set_alias(alias, data[start:after_topic])
            elif alias > 0 and self.aliases is not None:
                topic = self.aliases.get(alias, b"")
                start, after_topic = 0, len(topic)
        if start == after_topic:
            return
        if out.watching:
            out.topic(topic, start, after_topic, True, self.client_id)
        if is_whole and _is_wanted(out, topic, start, after_topic):
            ends = self.ends = self.ends or out.ends()
            name = _text(topic, start, after_topic)
            out.state(Publication(out.packet.time / SECOND, ends, name, data[payload:end], first & 1 == 1))

    def _set_alias(self, alias: i64, topic: bytes) -> None:
        if self.aliases is None:
            self.aliases = {}
        self.alias_bytes -= len(self.aliases.pop(alias, b""))
        if self.alias_bytes + len(topic) <= MAX_ALIAS_BYTES:
            self.aliases[alias] = topic
            self.alias_bytes += len(topic)

    def _connect(self, out: Observer, data: bytes, at: i64, end: i64) -> str:
        out.count(catalogue.MQTT_CONNECTS)
        if self.version:
            return "a second CONNECT"
        after_name = _after_string(data, at, end)
        if not _is_connect(data, at, end) or after_name + 4 > end:
            return "a CONNECT without the protocol's name"
        self.version = byte(data, after_name) & 0x7F  # bridges set the top bit
        flags = byte(data, after_name + 1)
        if not VERSION_3_1 <= self.version <= VERSION_5 or flags & 1 or flags & 0x18 == 0x18:
            return "a CONNECT with an unknown version or reserved flags"
        client = self._after_properties(data, after_name + 4, end)
        at = after_client = _after_string(data, client, end)
        if flags & HAS_WILL:
            at = _after_string(data, _after_string(data, self._after_properties(data, at, end), end), end)
        credentials = at
        for present in (flags & HAS_USER, flags & HAS_PASSWORD):
            if present and (at < end or self.version > VERSION_3_1):  # 3.1 may set a flag and leave the string out
                at = _after_string(data, at, end)
        if at > end:
            return "a CONNECT whose fields are longer than it is"
        out.count_if_new(catalogue.MQTT_CLIENTS, digest(out.secret, data, client, after_client))
        if out.watching:
            self.client_id = data[client + 2 : min(after_client, client + 2 + MAX_CLIENT_ID)]
        if at > credentials:
            out.credential(digest(out.secret, data, credentials, at))
        if self.fields is not None:
            self.fields["version"] = self.version
            self.fields["client"] = _text(data, client + 2, after_client)
        return ""

    def _subscribe(self, out: Observer, kind: i64, data: bytes, at: i64, end: i64) -> str:
        out.count(catalogue.MQTT_SUBSCRIBES)
        if not self.version:
            return ""
        at = self._after_properties(data, at + 2, end)
        if at >= end:
            return "a subscription to nothing"
        while at < end:
            after_topic = _after_string(data, at, end)
            after = after_topic + (1 if kind == SUBSCRIBE else 0)
            if after > end or after_topic == at + 2:
                return "a topic filter that is empty or longer than its message"
            if kind == SUBSCRIBE and byte(data, after_topic) & 3 == 3:
                return "a quality of service of 3"
            fault = _topic_fault(data, at + 2, after_topic, True)
            if fault:
                return fault
            if out.watching and kind == SUBSCRIBE and _topic_fault(data, at + 2, after_topic, False):  # a wildcard
                out.topic(data, at + 2, after_topic, False, self.client_id)
            if self.fields is not None:
                self.fields.setdefault("topic", _text(data, at + 2, after_topic))
            at = after
        return ""


@final
class Mqtt(Protocol):
    def __init__(self) -> None:
        super().__init__("mqtt", (1883,), exclusive=True)

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        length = _variable(data, start + 1, end)
        if length < 0:
            return None
        first, body = byte(data, start), start + 1 + (length & 7)
        if first == CONNECT << 4 and from_client and _is_connect(data, body, end):
            return MqttParser()
        # Elsewhere, a session under way shows in a whole PUBLISH with a topic of several levels.
        is_publish = first >> 4 == PUBLISH and body + (length >> 3) == end
        if not on_port and not (is_publish and b"/" in data[body + 2 : min(_after_string(data, body, end), end)]):
            return None
        return MqttParser() if _is_message_run(data, start, end) else None
