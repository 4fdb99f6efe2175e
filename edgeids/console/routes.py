"""What the console answers to each request. Nothing here changes anything."""

import socket
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from threading import Lock
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qsl

import msgspec

from edgeids.alerts.eve import Record
from edgeids.budget import Budget
from edgeids.console.access import Access
from edgeids.evidence.shelf import FOLDER, NAME

if TYPE_CHECKING:
    from edgeids.console.page import Pages
    from edgeids.console.server import Console

STALLED_S = 15  # with no new status
RENDERING = 2.0, 0.25  # seconds at a stretch, and the share of all time
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself carries the rest
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Reply(NamedTuple):
    status: HTTPStatus
    body: bytes
    kind: str = "text/plain; charset=utf-8"


def _refusal(status: HTTPStatus, words: str) -> Reply:
    return Reply(status, f"{words}\n".encode())


class Routes:
    def __init__(self, console: "Console") -> None:
        self._console = console
        self._pages: Pages | None = None
        self._turn, self._budget = Lock(), Budget(*RENDERING)

    def get(self, target: str, access: Access) -> Reply:
        path, _, query = target.partition("?")
        if path == "/health":
            status = self._status()
            body = msgspec.json.encode({key: status[key] for key in ("sensor", "state", "faults")})
            return Reply(
                HTTPStatus.SERVICE_UNAVAILABLE if status["faults"] else HTTPStatus.OK, body, "application/json"
            )
        if path.startswith("/evidence/"):
            return self._evidence(path.removeprefix("/evidence/"), access)
        if path not in ("/", "/metrics"):
            return _refusal(HTTPStatus.NOT_FOUND, "There is no such page. There are /, /health and /metrics.")
        with self._turn:
            while not self._budget.has_time():
                sleep(0.05)
            with self._budget.spending():
                return self._page(dict(parse_qsl(query[:1000])), access) if path == "/" else self._metrics()

    def _status(self) -> Record:
        made, status = self._console.status
        if monotonic() - made < STALLED_S:
            return status
        stalled = {"stalled": "the loop that reads packets has stopped; restart the service"}
        return status | {"state": "degraded", "faults": status["faults"] | stalled}

    def _page(self, query: dict[str, str], access: Access) -> Reply:
        from edgeids.console.page import Pages

        self._pages = self._pages or Pages(self._console.survey)
        page = self._pages.live(self._console.settings(), self._status(), query, access.has_password)
        return Reply(HTTPStatus.OK, page.encode(), "text/html; charset=utf-8")

    def _metrics(self) -> Reply:
        from edgeids.console.metrics import CONTENT_TYPE, exposition

        return Reply(HTTPStatus.OK, exposition(self._status(), self._console.survey.casebook), CONTENT_TYPE)

    def _evidence(self, name: str, access: Access) -> Reply:
        if not access.has_password:
            return _refusal(HTTPStatus.FORBIDDEN, "Evidence is served only once the console has a password.")
        try:
            if NAME.fullmatch(name):
                data = (self._console.settings().state_dir / FOLDER / name).read_bytes()
                return Reply(HTTPStatus.OK, data, "application/x-pcapng")
        except OSError:
            pass
        return _refusal(HTTPStatus.NOT_FOUND, "There is no such evidence file; the quota may have removed it.")


class Handler(BaseHTTPRequestHandler):
    """Making one serves one request."""

    def __init__(self, connection: socket.socket, routes: Routes, access: Access) -> None:
        self._routes, self._access = routes, access
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def _reply(self) -> Reply:
        hosts = self.headers.get_all("Host", [])
        if len(hosts) != 1 or not self._access.is_our_name(hosts[0], self.connection.getsockname()[0]):
            words = "The console does not go by that name. Use the gateway's address, or add the name to console.names."
            return _refusal(HTTPStatus.FORBIDDEN, words)
        if not self._access.admits(self.headers.get("Authorization", "")):
            return _refusal(HTTPStatus.UNAUTHORIZED, "Give the console's password, with any user name.")
        if self.command not in ("GET", "HEAD"):
            return _refusal(HTTPStatus.METHOD_NOT_ALLOWED, "The console is read-only.")
        return self._routes.get(self.path, self._access)

    def do_GET(self) -> None:
        status, body, kind = self._reply()
        headers = HEADERS | {"Content-Type": kind, "Content-Length": str(len(body)), "Allow": "GET, HEAD"}
        if status == HTTPStatus.UNAUTHORIZED:
            headers["WWW-Authenticate"] = 'Basic realm="edgeids", charset="UTF-8"'
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def version_string(self) -> str:
        return "edgeids"

    def log_message(self, format: str, *args: Any) -> None:
        pass
