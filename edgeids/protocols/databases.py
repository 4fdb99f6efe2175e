"""The logins of MySQL and MariaDB, and of PostgreSQL, as far as they are not encrypted. Only the server is read."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids.decode.octets import be32, byte, le16, le32
from edgeids.protocols.base import DONE, Observer, Parser, Protocol

MAX_MESSAGES: Final = 8  # from the server, before the verdict
MAX_SIZE: Final = 4096

MYSQL_GREETING: Final = 10
MYSQL_OK: Final = 0x00
MYSQL_ERROR: Final = 0xFF
MYSQL_DENIED: Final = (1045, 1698)

POSTGRES_AUTHENTICATION: Final = 0x52  # "R"
POSTGRES_ERROR: Final = 0x45  # "E"
POSTGRES_NO_TLS: Final = 0x4E  # "N"
POSTGRES_DENIED: Final = b"\0C28"  # the class of SQLSTATE codes for invalid authorisation


@final
@mypyc_attr(acyclic=True)
class MysqlParser(Parser):
    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        if from_client:
            return end
        if end - start < 7:
            return start
        size, number, kind = le32(data, start) & 0xFF_FFFF, byte(data, start + 3), byte(data, start + 4)
        if size > MAX_SIZE or number > 2 * MAX_MESSAGES:
            return DONE
        if number == 0 or kind not in (MYSQL_OK, MYSQL_ERROR):
            return start + 4 + size
        if kind == MYSQL_OK or le16(data, start + 5) in MYSQL_DENIED:
            out.login(kind == MYSQL_OK)
        return DONE


@final
@mypyc_attr(acyclic=True)
class PostgresParser(Parser):
    def __init__(self) -> None:
        self.messages: i64 = 0

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        if from_client:
            return end
        kind = byte(data, start)
        if kind == POSTGRES_NO_TLS and not self.messages:
            return start + 1
        if kind not in (POSTGRES_AUTHENTICATION, POSTGRES_ERROR) or self.messages > MAX_MESSAGES:
            return DONE
        if end - start < 9:
            return start
        after = start + 1 + be32(data, start + 1)
        if end < after <= start + MAX_SIZE:
            return start
        self.messages += 1
        if kind == POSTGRES_AUTHENTICATION and be32(data, start + 5):  # a challenge, and not yet "ok"
            return after
        if kind == POSTGRES_AUTHENTICATION or POSTGRES_DENIED in data[start : min(after, end)]:
            out.login(kind == POSTGRES_AUTHENTICATION)
        return DONE


@final
class Mysql(Protocol):
    def __init__(self) -> None:
        super().__init__("mysql", (3306,))

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        is_whole = not from_client and end - start > 20 and le32(data, start) == end - start - 4
        is_greeting = is_whole and byte(data, start + 4) == MYSQL_GREETING and 48 <= byte(data, start + 5) <= 57
        return MysqlParser() if is_greeting else None


@final
class Postgres(Protocol):
    def __init__(self) -> None:
        super().__init__("postgres", (5432,))

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        if not from_client or end - start < 8 or be32(data, start) != end - start:
            return None
        version = be32(data, start + 4) >> 16  # 1234 asks for encryption first
        return PostgresParser() if version == 1234 or (version == 3 and b"user\0" in data[start:end]) else None
