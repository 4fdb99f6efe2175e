"""Telnet logins (RFC 854). The protocol knows nothing of them, so they are read from the server's prompts."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.octets import byte, digest, mix
from edgeids.protocols.base import DONE, Observer, Parser, Protocol

COMMAND: Final = 255
WILL: Final = 251
MAX_SEGMENTS: Final = 2000
TINY: Final = 4
REFUSALS: Final = (b"incorrect", b"fail", b"invalid", b"denied", b"bad pass", b"login:", b"username:", b"password:")

BEFORE: Final = 0
TYPING: Final = 1
SENT: Final = 2


@final
@mypyc_attr(acyclic=True)
class TelnetParser(Parser):
    def __init__(self) -> None:
        self.state: i64 = BEFORE
        self.line: i64 = 0  # a hash of the line being typed
        self.user: i64 = 0
        self.segments: i64 = 0
        self.is_terminal = False

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        self.segments += 1
        first = byte(data, start)
        self.is_terminal = self.is_terminal or first == COMMAND or (not from_client and 32 <= first < 127)
        if from_client and first != COMMAND:
            if not self.is_terminal and first < 8 and end - start <= TINY:
                out.count(catalogue.TELNET_BEATS)
            self._typed(out, data, start, min(end, start + 256))
        elif not from_client and self._prompted(out, data[max(start, end - 256) : end].lower()):
            return DONE
        return end if self.segments < MAX_SEGMENTS else DONE

    def _typed(self, out: Observer, data: bytes, start: i64, end: i64) -> None:
        for at in range(start, end):
            if byte(data, at) >= 32:
                self.line = digest(self.line, data, at, at + 1)
            elif self.state == TYPING:
                self.state = SENT
                out.credential(mix(mix(out.secret, self.user), self.line))
                self.line = 0
            elif self.line:
                self.user, self.line = self.line, 0

    def _prompted(self, out: Observer, text: bytes) -> bool:
        """Whether the login has succeeded."""
        if self.state == SENT:
            if text.rstrip().endswith((b"$", b"#", b">", b"%")) or b"last login" in text:
                out.login(True)
                return True
            if any(word in text for word in REFUSALS):
                self.state = BEFORE
                out.login(False)
        if text.rstrip().endswith(b"password:"):
            self.state, self.line = TYPING, 0
        return False


@final
class Telnet(Protocol):
    def __init__(self) -> None:
        super().__init__("telnet", (23, 2323), login=True)

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        negotiates = end - start >= 3 and byte(data, start) == COMMAND and WILL <= byte(data, start + 1) < COMMAND
        return TelnetParser() if on_port or (negotiates and byte(data, start + 2) < 50 and not from_client) else None
