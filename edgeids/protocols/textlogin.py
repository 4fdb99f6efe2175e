"""The logins of the line-based protocols: FTP (RFC 959), POP3 (RFC 1939), IMAP (RFC 9051) and SMTP (RFC 4954)."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids.decode.octets import begins, digest, find
from edgeids.protocols.base import DONE, Observer, Parser, Protocol

GREETINGS: Final = (b"220 ", b"220-", b"+ok", b"* ok", b"user ")
UNDER_WAY: Final = (b"pass ", b"331 ", b"530 ")
ACCEPTED: Final = (b"230", b"235", b"+ok")
REFUSED: Final = (b"530", b"535", b"-err")
MAX_LINE: Final = 2048
MAX_LINES: Final = 2000


@final
@mypyc_attr(acyclic=True)
class TextLoginParser(Parser):
    def __init__(self) -> None:
        self.user: i64 = 0
        self.waiting = False  # for the verdict on a password
        self.heard_client = False
        self.lines: i64 = 0

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        stop = find(data, 10, start, end)
        if stop == end:
            return start if end - start < MAX_LINE else DONE
        self.lines += 1
        line = data[start:stop].lower()
        _, _, after_tag = line.partition(b" ")
        if from_client:
            self.heard_client = True
            if line.startswith(b"user "):
                self.user = digest(0, data, start, stop)
            elif line.startswith((b"pass ", b"auth plain ")) or after_tag.startswith(b"login "):
                self.waiting = True
                out.credential(digest(out.secret ^ self.user, data, find(data, 32, start, stop), stop))
            elif line.startswith(b"auth login"):
                self.waiting = True
            elif line.startswith((b"auth tls", b"starttls", b"stls")):
                return DONE
        elif self.waiting or (not self.heard_client and line[:1].isdigit()):
            accepted = line.startswith(ACCEPTED) or after_tag.startswith(b"ok ")
            if accepted or line.startswith(REFUSED) or after_tag.startswith(b"no "):
                self.waiting = False
                out.login(accepted)
                if accepted:
                    return DONE
        return stop + 1 if self.lines < MAX_LINES else DONE


@final
class TextLogin(Protocol):
    def __init__(self) -> None:
        super().__init__("ftp or mail", (21, 25, 110, 143, 587), login=True, exclusive=True)

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        for opening in GREETINGS + UNDER_WAY if on_port else GREETINGS:
            if begins(data, start, end, opening):
                return TextLoginParser()
        return None
