"""MQTT 3.1, 3.1.1 and 5.0 (the OASIS standards).

A session joined under way has no known version, so only what all versions share is read from it.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.octets import begins, byte, digest
from edgeids.decode.packet import SECOND
from edgeids.protocols import mqttwire as wire
from edgeids.protocols.base import LOST, MAX_MESSAGE, Observer, Parser, Protocol
from edgeids.protocols.facts import Ends, Publication
from edgeids.protocols.mqttwire import after_string

MAX_ALIAS_BYTES: Final = 256 << 10  # of topics, for one connection
ALIAS_OVERHEAD: Final = 100
MAX_CLIENT_ID: Final = 128


def _is_wanted(out: Observer, data: bytes, start: i64, end: i64) -> bool:
    for pattern in out.topic_filters:  # noqa: SIM110, since `any` would allocate
        if wire.matches(pattern, data, start, end):
            return True
    return False


@final
@mypyc_attr(acyclic=True)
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

    def held(self) -> i64:
        return self.alias_bytes

    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        self.unbroken = self.unbroken and not from_client
        if from_client:  # an alias may have been given to another topic meanwhile
            self.aliases, self.alias_bytes = None, 0
        return wire.is_message_run(data, start, end)

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        first, length = byte(data, start), wire.variable(data, start + 1, end)
        kind = first >> 4
        if length == wire.INCOMPLETE:
            return start
        if length == wire.TOO_LONG or not wire.has_valid_flags(first, self.version <= wire.VERSION_3_1):
            self._report(out, "a reserved type, reserved flags or an endless length", from_client)
            return LOST
        body = start + 1 + (length & 7)
        after = body + (length >> 3)
        needed = min(after, after_string(data, body, end)) if kind == wire.PUBLISH else after
        if needed <= end < after <= start + MAX_MESSAGE and from_client and self._awaits(out, data, body, needed):
            return start
        if needed > end:
            if needed - start <= MAX_MESSAGE:
                return start
            if kind != wire.PUBLISH:
                self._report(out, "a control message of over 64 KiB", from_client)
            return after
        fields: dict[str, int | str] | None = {"type": kind, "length": after - body} if out.transcribing else None
        self.fields = fields
        fault = ""
        if kind == wire.PUBLISH:
            fault = self._publish(out, first, data, body, min(after, end), after - body, from_client)
            if from_client and not fault and (out.watching or out.topic_filters):
                self._follow(out, first, data, body, min(after, end), after <= end)
        elif kind == wire.CONNECT:
            fault = self._connect(out, data, body, after)
        elif kind in (wire.SUBSCRIBE, wire.UNSUBSCRIBE):
            fault = self._subscribe(out, kind, data, body, after)
        elif from_client:
            fault = self._other_fault(kind, after - body)
        elif kind == wire.CONNACK and after - body >= 2:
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
        if kind in (wire.CONNACK, wire.SUBACK, wire.UNSUBACK, wire.PINGRESP):
            return "a message that only a broker may send"
        if (kind == wire.PINGREQ and size) or (wire.PUBACK <= kind <= wire.PUBCOMP and size < 2):
            return "a message of the wrong length"
        return ""

    def _after_properties(self, data: bytes, at: i64, end: i64) -> i64:
        if self.version != wire.VERSION_5:
            return at
        length = wire.variable(data, at, end)
        return at + (length & 7) + (length >> 3) if length >= 0 else end + 1

    def _publish(self, out: Observer, first: i64, data: bytes, at: i64, end: i64, size: i64, from_client: bool) -> str:
        if from_client:
            out.count(catalogue.MQTT_PUBLISHES)
            out.count(catalogue.MQTT_BYTES, float(size))
        after_topic = after_string(data, at, end)
        if after_topic + (2 if first & 6 else 0) > at + size:
            return "a topic longer than its message"
        if self.fields is not None:
            self.fields["topic"] = wire.text(data, at + 2, after_topic)
        if not from_client:
            return ""
        if after_topic == at + 2 and 0 < self.version < wire.VERSION_5:  # version 5 may send an alias instead
            return "an empty topic"
        topic = digest(out.secret, data, at, after_topic)
        if topic == self.last_topic:
            return ""
        if out.count_if_new(catalogue.MQTT_TOPICS, topic) and begins(data, at + 2, after_topic, b"$sys/"):
            out.count(catalogue.MQTT_SYSTEM)
        fault = wire.topic_fault(data, at + 2, after_topic, False)
        self.last_topic = i64(-1) if fault else topic
        return fault

    def _awaits(self, out: Observer, data: bytes, at: i64, after_topic: i64) -> bool:
        """Whether to wait for the rest of a PUBLISH, for its payload or its alias."""
        if not out.topic_filters:
            return False
        return self.version == wire.VERSION_5 or after_topic == at + 2 or _is_wanted(out, data, at + 2, after_topic)

    def _follow(self, out: Observer, first: i64, data: bytes, at: i64, end: i64, is_whole: bool) -> None:
        """Tell of a client's PUBLISH. In a session joined under way, what reads as properties is taken for them."""
        topic, start, after_topic = data, at + 2, after_string(data, at, end)
        payload = after_topic + (2 if first & 6 else 0)
        if self.version in (0, wire.VERSION_5):
            length = wire.variable(data, payload, end)
            after = payload + (length & 7) + (length >> 3)
            alias = wire.alias_in(data, payload + (length & 7), after) if length >= 0 and after <= end else -1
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
            name = wire.text(topic, start, after_topic)
            out.state(Publication(out.packet.time / SECOND, ends, name, data[payload:end], first & 1 == 1))

    def _set_alias(self, alias: i64, topic: bytes) -> None:
        if self.aliases is None:
            self.aliases = {}
        if alias in self.aliases:
            self.alias_bytes -= len(self.aliases.pop(alias)) + ALIAS_OVERHEAD
        if self.alias_bytes + len(topic) + ALIAS_OVERHEAD <= MAX_ALIAS_BYTES:
            self.aliases[alias] = topic
            self.alias_bytes += len(topic) + ALIAS_OVERHEAD

    def _connect(self, out: Observer, data: bytes, at: i64, end: i64) -> str:
        out.count(catalogue.MQTT_CONNECTS)
        if self.version:
            return "a second CONNECT"
        after_name = after_string(data, at, end)
        if not wire.is_connect(data, at, end) or after_name + 4 > end:
            return "a CONNECT without the protocol's name"
        self.version = byte(data, after_name) & 0x7F  # bridges set the top bit
        flags = byte(data, after_name + 1)
        if not wire.VERSION_3_1 <= self.version <= wire.VERSION_5 or flags & 1 or flags & 0x18 == 0x18:
            return "a CONNECT with an unknown version or reserved flags"
        client = self._after_properties(data, after_name + 4, end)
        at = after_client = after_string(data, client, end)
        if flags & wire.HAS_WILL:
            at = after_string(data, after_string(data, self._after_properties(data, at, end), end), end)
        credentials = at
        for present in (flags & wire.HAS_USER, flags & wire.HAS_PASSWORD):
            if present and (at < end or self.version > wire.VERSION_3_1):  # 3.1 may set a flag and leave the string out
                at = after_string(data, at, end)
        if at > end:
            return "a CONNECT whose fields are longer than it is"
        out.count_if_new(catalogue.MQTT_CLIENTS, digest(out.secret, data, client, after_client))
        if out.watching:
            self.client_id = data[client + 2 : min(after_client, client + 2 + MAX_CLIENT_ID)]
        if at > credentials:
            out.credential(digest(out.secret, data, credentials, at))
        if self.fields is not None:
            self.fields["version"] = self.version
            self.fields["client"] = wire.text(data, client + 2, after_client)
        return ""

    def _subscribe(self, out: Observer, kind: i64, data: bytes, at: i64, end: i64) -> str:
        out.count(catalogue.MQTT_SUBSCRIBES)
        if not self.version:
            return ""
        at = self._after_properties(data, at + 2, end)
        if at >= end:
            return "a subscription to nothing"
        while at < end:
            after_topic = after_string(data, at, end)
            after = after_topic + (1 if kind == wire.SUBSCRIBE else 0)
            if after > end or after_topic == at + 2:
                return "a topic filter that is empty or longer than its message"
            if kind == wire.SUBSCRIBE and byte(data, after_topic) & 3 == 3:
                return "a quality of service of 3"
            fault = wire.topic_fault(data, at + 2, after_topic, True)
            if fault:
                return fault
            if out.watching and kind == wire.SUBSCRIBE and wire.topic_fault(data, at + 2, after_topic, False):
                out.topic(data, at + 2, after_topic, False, self.client_id)  # only a wildcard can be at fault here
            if self.fields is not None:
                self.fields["topic"] = f"{self.fields.get('topic', '')}{wire.text(data, at + 2, after_topic)}\0"
            at = after
        return ""


@final
class Mqtt(Protocol):
    def __init__(self) -> None:
        super().__init__("mqtt", (1883,), exclusive=True)

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        length = wire.variable(data, start + 1, end)
        if length < 0:
            return None
        first, body = byte(data, start), start + 1 + (length & 7)
        if first == wire.CONNECT << 4 and from_client and wire.is_connect(data, body, end):
            return MqttParser()
        # Elsewhere, a session under way shows in a whole PUBLISH with a topic of several levels.
        is_publish = first >> 4 == wire.PUBLISH and body + (length >> 3) == end
        if not on_port and not (is_publish and b"/" in data[body + 2 : min(after_string(data, body, end), end)]):
            return None
        return MqttParser() if wire.is_message_run(data, start, end) else None
