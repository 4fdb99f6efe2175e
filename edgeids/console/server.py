"""The console's socket and threads. Whatever a client does, the thread that captures never waits for it.

Nothing of HTTP or of the templates is imported until somebody connects.
"""

import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Lock, Thread
from time import monotonic, sleep
from typing import TYPE_CHECKING

from edgeids.alerts.eve import Record
from edgeids.config import Settings
from edgeids.console.access import Access
from edgeids.console.survey import Survey

if TYPE_CHECKING:
    from edgeids.console.routes import Routes

MAX_CLIENTS = 16  # one more pushes the oldest out
TIMEOUT_S = 15

log = logging.getLogger(__name__)


class Console:
    def __init__(self, access: Access, survey: Survey, settings: Callable[[], Settings]) -> None:
        self.access = access
        self.survey = survey
        self.settings = settings
        self.status: tuple[float, Record] = 0.0, {}  # and when it was made
        self.problem: str | None = None
        self._listener: socket.socket | None = None
        self._clients: list[socket.socket] = []
        self._routes: Routes | None = None
        self._loading = Lock()

    def configure(self, access: Access) -> None:
        if access.settings.listen != self.access.settings.listen:
            self.close()
        self.access = access

    def show(self, status: Record) -> None:
        """Call this regularly: an address that is taken, or not up yet, is tried again."""
        self.status = monotonic(), status
        if self._listener:
            return
        listen = self.access.settings.listen
        family = socket.AF_INET6 if listen.address.version == 6 else socket.AF_INET
        try:
            self._listener = socket.create_server((str(listen.address), listen.port), family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            self.problem = f"the console cannot listen on {listen} ({cause}); change console.listen"
            return
        self.problem = None
        Thread(target=self._accept, args=[self._listener], name="console", daemon=True).start()
        log.info("the console is at %s", self.access.settings.url)

    def close(self) -> None:
        listener, self._listener = self._listener, None
        for one in filter(None, [listener, *self._clients]):
            _hang_up(one)

    def _accept(self, listener: socket.socket) -> None:
        with listener:
            while listener is self._listener:
                try:
                    client, _ = listener.accept()
                    client.settimeout(TIMEOUT_S)
                    while len(clients := self._clients.copy()) >= MAX_CLIENTS:
                        _hang_up(clients[0])
                        sleep(0.01)
                    self._clients.append(client)
                    Thread(target=self._serve, args=[client, self.access], name="client", daemon=True).start()
                except OSError:
                    sleep(0.1)

    def _serve(self, client: socket.socket, access: Access) -> None:
        try:
            with self._loading:
                from edgeids.console.routes import Handler, Routes

                self._routes = self._routes or Routes(self)
            with client.dup() as own, access.tls.wrap_socket(own, server_side=True) if access.tls else own as wire:
                Handler(wire, self._routes, access)
        except OSError:
            pass  # the client's doing
        except Exception:
            log.exception("a fault in the console; please report it")
        finally:
            self._clients.remove(client)
            client.close()


def _hang_up(one: socket.socket) -> None:
    """Unlike closing it, this wakes the thread that waits on it."""
    with suppress(OSError):
        one.shutdown(socket.SHUT_RDWR)
