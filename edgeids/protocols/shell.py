"""Bare connections used for remote control: a command shell served by the opener, or a program sent down to it."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.protocols.base import DONE, Observer, Parser, Protocol
from edgeids.protocols.webtext import search

SHELL: Final = (
    rb"\Auid=\d{1,6}\(\w{1,32}\) gid=|\AMicrosoft Windows [^\n]{0,16}\[Version |\AWindows PowerShell|"
    rb"sh: [^\n]{0,60}(?:no job control|job control turned off|cannot set terminal)|"
    rb"(?:\A|\n)(?:PS )?[A-Z]:\\[^\n>]{0,80}> ?\Z|\w@[\w.-]{1,64}:[~/][^\n]{0,80}[#$] \Z"
)
DOS_STUB: Final = b"This program cannot be run in DOS"
HEAD: Final = 256


@final
@mypyc_attr(acyclic=True)
class ShellParser(Parser):
    def __init__(self, counter: i64) -> None:
        self.counter = counter

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        out.count(self.counter)
        return DONE


@final
class Shell(Protocol):
    def __init__(self) -> None:
        super().__init__("shell", ())

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        head = data[start : min(end, start + HEAD)]
        if from_client:
            return ShellParser(catalogue.SHELL_OUTPUT) if head.isascii() and search(SHELL, head) else None
        return ShellParser(catalogue.RAW_PROGRAMS) if b"MZ" in head[:6] and DOS_STUB in head else None
