"""Kerberos logins (RFC 4120): who asks for a first ticket, and whether it is granted."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.octets import be32, byte, digest
from edgeids.protocols.base import Observer, Parser, Protocol

AS_REQUEST: Final = 0x6A
AS_REPLY: Final = 0x6B
ERROR: Final = 0x7E
CLIENT_NAME: Final = b"\xa0\x03\x02\x01\x01\xa1"  # name-type [0] of an ordinary principal, then name-string [1]
ERROR_CODE: Final = b"\xa6\x03\x02\x01"  # error-code [6], a one-byte integer
REFUSALS: Final = (6, 18, 24)  # no such client, locked out, wrong password


@final
@mypyc_attr(acyclic=True)
class KerberosParser(Parser):
    def __init__(self, prefix: i64) -> None:
        self.prefix = prefix

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        at = start + self.prefix
        if at >= end:
            return start
        after = at + be32(data, start) if self.prefix else end
        kind = byte(data, at)
        if kind == AS_REPLY:
            out.login(True)
        elif kind in (AS_REQUEST, ERROR):
            if after > end:
                return start
            found = i64(data.find(CLIENT_NAME if kind == AS_REQUEST else ERROR_CODE, at, after))
            if found >= 0 and kind == AS_REQUEST and found + 7 <= after:
                # Only the user can be read, so one that was seen before need not be the same credential.
                user = digest(out.secret, data, found, min(found + 7 + byte(data, found + 6), after))
                out.count_if_new(catalogue.NEW_CREDENTIALS, user)
            elif found >= 0 and found + 5 <= after and byte(data, found + 4) in REFUSALS:
                out.login(False)
        return after


@final
class Kerberos(Protocol):
    def __init__(self, prefix: i64) -> None:
        """Over TCP, each message has its length in a prefix of four bytes."""
        super().__init__("kerberos", (88,))
        self.prefix = prefix

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        at = start + self.prefix
        is_application_tag = at < end and byte(data, at) & 0xE0 == 0x60
        return KerberosParser(self.prefix) if on_port and is_application_tag else None
