"""The pieces of an MQTT message: types, lengths, strings, topics and properties. Nothing here has state."""

from typing import Final

from mypy_extensions import i64

from edgeids.decode.octets import be16, begins, byte, find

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


def variable(data: bytes, at: i64, end: i64) -> i64:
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


def after_string(data: bytes, at: i64, end: i64) -> i64:
    """Past `end` if the string does not fit."""
    return at + 2 + be16(data, at) if at + 2 <= end else end + 1


def has_valid_flags(first: i64, lenient: bool) -> bool:
    kind, flags = first >> 4, first & 0xF
    if kind == PUBLISH:
        return flags & 6 != 6
    if kind in (PUBREL, SUBSCRIBE, UNSUBSCRIBE):
        return flags == 2 or (lenient and flags == 10)  # 3.1 marks these as duplicates when it sends them again
    return kind != 0 and (flags == 0 or lenient)


def topic_fault(data: bytes, start: i64, end: i64, is_filter: bool) -> str:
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


def matches(pattern: bytes, data: bytes, at: i64, end: i64) -> bool:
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


def alias_in(data: bytes, at: i64, end: i64) -> i64:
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
            at = after_string(data, at, end)
        elif name == 0x26:  # the user's own
            at = after_string(data, after_string(data, at, end), end)
        else:
            return -1
    return alias if at == end else -1


def text(data: bytes, start: i64, end: i64) -> str:
    return data[start:end].decode(errors="replace")


def is_connect(data: bytes, at: i64, end: i64) -> bool:
    return begins(data, at, end, b"\0\x04mqtt") or begins(data, at, end, b"\0\x06mqisdp")


def is_message_run(data: bytes, at: i64, end: i64) -> bool:
    """Whether these bytes are whole messages, or end in a PUBLISH that shows a sound topic."""
    while at < end:
        first, length = byte(data, at), variable(data, at + 1, end)
        if length < 0 or not has_valid_flags(first, False):
            return False
        body = at + 1 + (length & 7)
        at = body + (length >> 3)
        if first >> 4 == PUBLISH:
            after_topic = after_string(data, body, end)
            if after_topic > min(at, end) or topic_fault(data, body + 2, after_topic, False):
                return False
        elif at > end:
            return False
    return True
