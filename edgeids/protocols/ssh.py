"""SSH (RFC 4253, 4252). Logins are encrypted, so their outcome is read from the sizes of the server's messages.

After the key exchange the server accepts the service, and then refuses the "none" method: that gives the size of a
refusal. Each later reply of that size is a failed attempt. Success is the shortest message there is. Failures count
only when the session ends without a success, since a client with several keys fails a few times on its way in.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.octets import be32, begins, byte, find
from edgeids.protocols.base import DONE, LOST, Observer, Parser, Protocol

NEW_KEYS: Final = 21
MAX_PACKET: Final = 35000
IN_SESSION: Final = 3  # replies in a row that are no refusal: the success shared its segment with something else
PATIENCE: Final = 10  # failures that are counted without waiting for the end


@final
@mypyc_attr(acyclic=True)
class SshParser(Parser):
    def __init__(self) -> None:
        self.greeted = False
        self.encrypted = False
        self.asked = False  # the client has spoken since the server's last reply
        self.accept_size: i64 = 0
        self.refusal_size: i64 = 0
        self.others: i64 = 0
        self.failures: i64 = 0
        self.over = False

    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        if from_client or begins(data, start, end, b"ssh-"):
            return True
        self.over = True  # a missed reply may have been the success
        return False

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        if self.over:
            return DONE
        if from_client:
            self.asked = self.encrypted
            return end
        if self.encrypted:
            if self.asked:
                self._reply(out, end - start)
            return end
        if not self.greeted:
            stop = find(data, 10, start, end)
            self.greeted = stop < end and begins(data, start, end, b"ssh-")
            return stop + 1 if stop < end else start
        if end - start < 6:
            return start
        if be32(data, start) > MAX_PACKET:
            return LOST
        self.encrypted = byte(data, start + 5) == NEW_KEYS
        return start + 4 + be32(data, start)

    def _reply(self, out: Observer, size: i64) -> None:
        self.asked = False
        self.others = 0 if size == self.refusal_size or not self.refusal_size else self.others + 1
        if not self.accept_size:
            self.accept_size = size
        elif size < min(self.accept_size, self.refusal_size if self.refusal_size else 64) or self.others >= IN_SESSION:
            out.login(True)
            self.over = True
        elif not self.refusal_size:
            self.refusal_size = size
        elif size == self.refusal_size:
            self.failures += 1
            if self.failures >= PATIENCE:
                out.count(catalogue.LOGIN_FAILURES, float(self.failures))
                self.failures = 0

    def close(self, out: Observer) -> None:
        if self.refusal_size and not self.over and self.others <= 1:  # the last may be "too many failures"
            out.count(catalogue.LOGIN_FAILURES, float(max(self.failures, 1)))
        self.over = True


@final
class Ssh(Protocol):
    def __init__(self) -> None:
        super().__init__("ssh", (22,), login=True, exclusive=True)

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        return SshParser() if begins(data, start, end, b"ssh-2.") or begins(data, start, end, b"ssh-1.") else None
