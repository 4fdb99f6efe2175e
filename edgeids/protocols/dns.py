"""DNS over UDP (RFC 1035). Compression pointers are stepped over and never followed, so they cannot loop."""

from ipaddress import ip_address
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.addresses import mac_text
from edgeids.decode.octets import be16, byte, digest, mix
from edgeids.decode.packet import SECOND
from edgeids.protocols.base import Observer, Parser, Protocol
from edgeids.protocols.facts import DnsConflict

HEADER: Final = 12
RESPONSE: Final = 0x8000
TRUNCATED: Final = 0x0200
NO_SUCH_NAME: Final = 3

A: Final = 1
NULL: Final = 10
PTR: Final = 12
TXT: Final = 16
KEY: Final = 25
AAAA: Final = 28
PRIVATE: Final = 0xFF00

LONG_PREFIX: Final = 40  # bytes before the last two labels
MAX_ADDRESSES: Final = 32  # an answer with more is not compared
ANSWER_WITHIN: Final = 5 * SECOND


def _after_name(data: bytes, at: i64, end: i64) -> i64:
    """Past `end` if the name does not fit."""
    while at < end:
        size = byte(data, at)
        if size == 0 or size >= 0xC0:
            return at + (2 if size else 1)
        at += 1 + size
    return end + 1


def _name(data: bytes, at: i64, end: i64) -> str:
    labels = []
    while at < end and 0 < byte(data, at) < 0xC0:
        labels.append(data[at + 1 : at + 1 + byte(data, at)])
        at += 1 + byte(data, at)
    return b".".join(labels).decode(errors="replace")


def _addresses(data: bytes, at: i64, end: i64, records: i64) -> list[bytes] | None:
    """None if the answers are cut short, or too many."""
    found = []
    for _ in range(records):
        at = _after_name(data, at, end) + 10
        if at > end or at + be16(data, at - 2) > end:
            return None
        kind, size = be16(data, at - 10), be16(data, at - 2)
        if (kind == A and size == 4) or (kind == AAAA and size == 16):
            found.append(data[at : at + size])
        at += size
    return found if len(found) <= MAX_ADDRESSES else None


@final
@mypyc_attr(acyclic=True)
class Query:
    def __init__(self, time: i64, asked_mac: i64) -> None:
        self.time = time
        self.asked_mac = asked_mac
        self.owed: i64 = 1  # each copy of the query may have its own answer
        self.answer: list[bytes] | None = None
        self.answer_mac: i64 = 0


@final
@mypyc_attr(acyclic=True)
class DnsParser(Parser):
    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        after_name = _after_name(data, start + HEADER, end)
        if after_name + 4 > end or be16(data, start + 4) != 1:
            return end
        flags, kind = be16(data, start + 2), be16(data, after_name)
        packet = out.packet
        key = mix(digest(out.secret, data, start + HEADER, after_name + 2), packet.src_low ^ packet.dst_low)
        key = mix(key, (packet.src_port ^ packet.dst_port) << 16 | be16(data, start))
        asked = out.questions.get(key)
        query = asked if isinstance(asked, Query) and 0 <= packet.time - asked.time < ANSWER_WITHIN else None
        if not flags & RESPONSE:
            if query is not None:
                query.owed += 1
                query.time = packet.time
            else:
                out.questions.put(key, Query(packet.time, packet.dst_mac))
            if from_client:
                self._question(out, kind, data, start + HEADER, after_name)
            return end
        if flags & 0xF == NO_SUCH_NAME and kind != PTR:
            out.count(catalogue.DNS_FAILURES)
        if query is not None:
            query.owed -= 1
            if not flags & TRUNCATED and flags & 0xF in (0, NO_SUCH_NAME):
                answer = _addresses(data, after_name + 4, end, be16(data, start + 6))
                if answer is not None and self._conflicts(out, query, answer):
                    self._report(out, query, _name(data, start + HEADER, after_name), answer)
        return end

    def _question(self, out: Observer, kind: i64, data: bytes, start: i64, end: i64) -> None:
        out.count(catalogue.DNS_QUERIES)
        if kind in (TXT, NULL, KEY) or kind >= PRIVATE:
            out.count(catalogue.DNS_TEXT)
        if kind == PTR or not out.count_if_new(catalogue.DNS_NEW_NAMES, digest(out.secret, data, start, end)):
            return
        domain = top = at = start
        while at < end and 0 < byte(data, at) < 0xC0:
            domain, top = top, at
            at += 1 + byte(data, at)
        if out.follows(digest(out.secret, data, domain, end)):
            out.count(catalogue.DNS_SIBLINGS)
        if domain - start >= LONG_PREFIX:
            out.count(catalogue.DNS_LONG_NAMES)

    def _conflicts(self, out: Observer, query: Query, answer: list[bytes]) -> bool:
        first = query.answer
        if first is None:
            query.answer, query.answer_mac = answer, out.packet.src_mac
            return False
        return query.owed < 0 and bool(first or answer) and set(first).isdisjoint(answer)

    def _report(self, out: Observer, query: Query, name: str, answer: list[bytes]) -> None:
        answers = [str(ip_address(a)) for a in query.answer or []], [str(ip_address(a)) for a in answer]
        macs = mac_text(query.answer_mac), mac_text(out.packet.src_mac)
        out.state(DnsConflict(out.packet.time / SECOND, out.ends(), name, answers, macs, mac_text(query.asked_mac)))


@final
class Dns(Protocol):
    def __init__(self) -> None:
        super().__init__("dns", (53,))

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        return DnsParser()
