"""Sends each record to a syslog server: RFC 5424 with the EVE record as its message, over UDP or TCP (RFC 6587).

Syslog has no acknowledgement, so this is a copy and not the outbox. Records wait in memory while the server is away.
"""

import json
import re
import select
import socket
from collections import deque
from contextlib import suppress
from threading import Event, Thread

from edgeids.alerts.eve import Record
from edgeids.config.alerts import SyslogUrl

FACILITY = 20  # local4
SEVERITIES = {1: 2, 2: 3, 3: 4}  # critical, error, warning
NOTICE = 5
MAX_WAITING = 1000
TIMEOUT_S = 5.0
RETRY_S = (1.0, 60.0)
DATAGRAM = 8000  # rsyslog cuts a message at 8 KiB


def message(record: Record) -> bytes:
    kind, alert = record["event_type"], record["alert"]
    priority = FACILITY * 8 + (NOTICE if kind == "notice" else SEVERITIES[alert["severity"]])
    host = re.sub("[^!-~]", "_", record["host"])
    head = f"<{priority}>1 {record['timestamp'][:26]}Z {host} edgeids - {kind} - "
    line = head + json.dumps(record, separators=(",", ":"))
    if len(line) > DATAGRAM:
        context = {key: value[:10] if isinstance(value, list) else value for key, value in alert["context"].items()}
        line = head + json.dumps(record | {"alert": alert | {"context": context}}, separators=(",", ":"))
    return line.encode()


class Syslog:
    """Its methods never wait for the network, except `close`."""

    def __init__(self, url: SyslogUrl) -> None:
        self.url = url
        self.sent = 0
        self.lost = 0
        self.problem: str | None = None
        self._waiting: deque[bytes] = deque()
        self._socket: socket.socket | None = None
        self._wake, self._closing = Event(), Event()
        self._thread = Thread(target=self._run, name="syslog", daemon=True)
        self._thread.start()

    def add(self, record: Record) -> None:
        if len(self._waiting) < MAX_WAITING:
            self._waiting.append(message(record))
            self._wake.set()
        else:
            self.lost += 1

    def close(self, patience: float = 2.0) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(patience)

    def _run(self) -> None:
        pause = RETRY_S[0]
        while True:
            self._wake.clear()
            is_last = self._closing.is_set()
            try:
                while self._waiting:
                    self._send(self._waiting[0])
                    self._waiting.popleft()
                    self.sent, self.problem, pause = self.sent + 1, None, RETRY_S[0]
            except OSError as error:
                self.problem = f"{self.url} takes no records ({error.strerror or error}); check syslog.url"
                self._disconnect()
            if is_last:
                self._disconnect()
                return
            if self._waiting and self.problem:
                self._closing.wait(pause)
                pause = min(2 * pause, RETRY_S[1])
            else:
                self._wake.wait()

    def _send(self, line: bytes) -> None:
        url = self.url
        if self._socket and url.is_stream and select.select([self._socket], [], [], 0)[0]:
            self._disconnect()  # a server says nothing, so it has hung up; the next write would vanish
        if self._socket is None and url.is_stream:
            self._socket = socket.create_connection((url.host, url.port), TIMEOUT_S)
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        elif self._socket is None:
            family, kind, _, _, address = socket.getaddrinfo(url.host, url.port, type=socket.SOCK_DGRAM)[0]
            self._socket = socket.socket(family, kind)
            self._socket.connect(address)
        self._socket.sendall(line + b"\n" * url.is_stream)
        if not url.is_stream and select.select([self._socket], [], [], 0.005)[0]:  # this paces a burst, too
            self._socket.recv(1, socket.MSG_DONTWAIT)  # raises if the port is closed

    def _disconnect(self) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.close()
            self._socket = None
