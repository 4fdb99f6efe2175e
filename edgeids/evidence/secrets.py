"""Finds passwords, and hashes from which one can be cracked, in one direction of a conversation.

It covers every login that `protocols/` reads, on any port. It does not follow a session as those parsers do, since
evidence may begin anywhere in one; in doubt, it finds too much.
"""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_NAME = rb"(?:pass(?:word|wd|phrase)?|pwd|\bpw|\bpin)\d?(?:\]|%5d)?[\"']?\s{0,8}"
_REQUEST = rb"(?-i:(?:GET|POST|PUT|HEAD) /| HTTP/1)"  # follows a body, or a query, with no separator
# In each, the last group that matched is the secret.
TEXTS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rb"authorization:[ \t]*(?:\w+[ \t]+(?=\S))?([^\r\n]+)",
        _NAME + rb"""(?:[=:]\s{0,8}"((?:\\.|[^"\\\r\n])*)|:\s{0,8}'((?:\\.|[^'\\\r\n])*)"""
        rb"|(?:=\s?|:[ \t]{0,8})((?:(?!" + _REQUEST + rb")[^&\r\n])+))",
        rb'name="[^"\r\n]{0,64}(?:pass|pwd)[^"\r\n]{0,64}"\r\n(?:[^\r\n]{1,200}\r\n){0,4}\r\n([^\r\n]+)',
        rb"<[\w:]{0,32}passw(?:or)?d[^<>]{0,200}>([^<]+)",
        rb"://[^/:@\s]{1,64}:([^/@\s]{1,128})@",
        rb"^(?:pass|apop \S+|auth [\w-]+|(?!\d{3} )\S{1,32} (?:login|authenticate) \S{1,256}) ([^\r\n]+)",
    )
]
MAIL_PORTS = (25, 110, 143, 587)
MAIL_LOGIN = re.compile(rb"^(?:auth|\S{1,32} authenticate) [\w-]+|^\S{1,32} login .{0,256}\{\d+\+?\}", re.I | re.M)
MAIL_ANSWER = re.compile(rb"^(?!(?:quit|data|rset|noop|stat|list|capa|starttls)\r)([^ \r\n]+)\r?$", re.I | re.M)
TYPED = re.compile(rb"\xff[\xfb-\xfe].|\xff\xfa.{0,256}?\xff\xf0|\xff.|([\x20-\xfe]+)", re.DOTALL)
MQTT_CONNECT = re.compile(rb"\0(?:\x04MQTT|\x06MQIsdp)(.)(.)..", re.DOTALL | re.IGNORECASE)
MYSQL_LOGIN = re.compile(rb"..\0\x01.{9}\0{19}.{4}[^\0]{0,128}\0", re.DOTALL)
POSTGRES_PASSWORD = re.compile(rb"p\0\0([\0-\x0f].)", re.DOTALL)
NTLM = re.compile(rb"NTLMSSP\0\x03\0\0\0")
SMB1_LOGIN = re.compile(rb"\xffSMB(?:s.{27}\x0d.{14}(..)(..).{10}|u.{27}\x04.{6}(..)..)", re.DOTALL)
KERBEROS_TIMESTAMP = re.compile(rb"\xa1\x03\x02\x01\x02\xa2([\x10-\x7f])\x04.\x30.\xa0\x03\x02\x01.", re.DOTALL)


def _number(data: bytes, at: int, size: int, big: bool = False) -> int:
    return int.from_bytes(data[at : at + size], "big" if big else "little")


def _groups(pattern: re.Pattern[bytes], data: bytes) -> Iterator[Span]:
    return (match.span(match.lastindex) for match in pattern.finditer(data) if match.lastindex)


def _mqtt(data: bytes) -> Iterator[Span]:
    def after_string(at: int) -> int:
        return at + 2 + _number(data, at, 2, big=True)

    def after_properties(at: int) -> int:
        size = 0
        for place, digit in enumerate(data[at : at + 4]):
            size |= (digit & 0x7F) << 7 * place
            if digit < 0x80:
                return at + place + 1 + size
        return at

    for match in MQTT_CONNECT.finditer(data):
        is_five, flags, at = match[1][0] & 0x7F == 5, match[2][0], match.end()
        at = after_string(after_properties(at) if is_five else at)
        if flags & 0x04:  # a will
            at = after_string(after_string(after_properties(at) if is_five else at))
        if flags & 0x80:  # a user
            at = after_string(at)
        if flags & 0x40:
            yield at + 2, after_string(at)


def _databases(data: bytes, port: int) -> Iterator[Span]:
    if login := MYSQL_LOGIN.match(data):
        at = 4 + _number(data, 0, 3)
        yield login.end(), at
        while at + 4 <= len(data) and data[at + 3]:  # the first query is packet 0 again
            yield at + 4, (at := at + 4 + _number(data, at, 3))
    elif port == 3306 and data[2:4] in (b"\0\x03", b"\0\x05"):
        yield 4, 4 + _number(data, 0, 3)
    if port == 5432 or (b"\0\x03\0" in data[:16] and b"user\0" in data[:512]):
        for match in POSTGRES_PASSWORD.finditer(data):
            yield match.end(), match.start() + 1 + _number(match[1], 0, 2, big=True)


def _windows(data: bytes) -> Iterator[Span]:
    for match in NTLM.finditer(data):
        for field in (match.end(), match.end() + 8):  # the LM and NT responses, each as a length and an offset
            start = match.start() + _number(data, field + 4, 4)
            yield start, start + _number(data, field, 2)
    for match in SMB1_LOGIN.finditer(data):
        yield match.end(), match.end() + sum(_number(size, 0, 2) for size in match.groups() if size)
    for match in KERBEROS_TIMESTAMP.finditer(data):
        yield match.end() + 4, match.end(1) + match[1][0]


def secrets_in(data: bytes, port: int, is_typed: bool) -> Iterator[Span]:
    """`port` is the receiver's. Spans may overlap, and reach past the end.

    All that `is_typed` into Telnet is secret: only the server knows which line is a password, and it echoes the rest.
    """
    if is_typed:
        yield from _groups(TYPED, data)
    for pattern in TEXTS:
        yield from _groups(pattern, data)
    if port in MAIL_PORTS or MAIL_LOGIN.search(data):
        yield from _groups(MAIL_ANSWER, data)
    yield from _mqtt(data)
    yield from _databases(data, port)
    yield from _windows(data)
