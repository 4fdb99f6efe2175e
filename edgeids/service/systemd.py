"""What the service tells systemd: sd_notify(3) messages, and log lines that carry their priority."""

import logging
import os
import socket
import sys
from contextlib import suppress

from edgeids.text import printable

PRIORITIES = {logging.ERROR: 3, logging.WARNING: 4}


def notify(**fields: str | int) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        message = "\n".join(f"{name}={printable(str(value), 500)}" for name, value in fields.items())
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock, suppress(OSError):
            sock.sendto(message.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        if "INVOCATION_ID" in os.environ and not sys.stderr.isatty():
            return f"<{PRIORITIES.get(record.levelno, 6)}>{printable(record.message)}"
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {printable(record.message)}"


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.raiseExceptions = False  # a log on a full disk
