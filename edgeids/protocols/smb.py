"""The logins of SMB 1, 2 and 3 ([MS-CIFS], [MS-SMB2]), and connections to the management share."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.octets import be32, byte, le16, le32
from edgeids.protocols.base import DONE, LOST, Observer, Parser, Protocol

SMB1: Final = 0xFF534D42
SMB2: Final = 0xFE534D42
ENCRYPTED: Final = 0xFD534D42
SMB1_SESSION_SETUP: Final = 0x73
SMB1_TREE_CONNECT: Final = 0x75
SMB2_SESSION_SETUP: Final = 1
SMB2_TREE_CONNECT: Final = 3
MORE_PROCESSING: Final = 0xC0000016
HEAD: Final = 256  # bytes of a message that are read


def _is_smb(data: bytes, start: i64, end: i64) -> bool:
    return end - start >= 8 and byte(data, start) == 0 and be32(data, start + 4) in (SMB1, SMB2, ENCRYPTED)


@final
@mypyc_attr(acyclic=True)
class SmbParser(Parser):
    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        return _is_smb(data, start, end)

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        if end - start < 4:
            return start
        at = start + 4
        after = at + (be32(data, start) & 0xFF_FFFF)
        head = min(after, at + HEAD)
        if head > end:
            return start
        if byte(data, start) >= 0x81 or head - at < 32:  # NetBIOS's own messages
            return after
        version = be32(data, at)
        if version == SMB1:
            command, status = byte(data, at + 4), le32(data, at + 5)
            is_login, is_tree = command == SMB1_SESSION_SETUP, command == SMB1_TREE_CONNECT
        elif version == SMB2:
            command, status = le16(data, at + 12), le32(data, at + 8)
            is_login, is_tree = command == SMB2_SESSION_SETUP, command == SMB2_TREE_CONNECT
        else:
            return DONE if version == ENCRYPTED else LOST
        if is_login and not from_client and status != MORE_PROCESSING:
            out.login(status == 0)
        if is_tree and from_client and b"\\IPC$" in data[at:head].replace(b"\0", b"").upper():
            out.count(catalogue.SMB_PIPES)
        return after


@final
class Smb(Protocol):
    def __init__(self) -> None:
        super().__init__("smb", (139, 445), login=True, exclusive=True)

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        is_session_request = on_port and end - start >= 4 and byte(data, start) == 0x81
        return SmbParser() if is_session_request or _is_smb(data, start, end) else None
