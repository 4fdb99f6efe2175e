"""HTTP/1.x (RFC 9112), read line by line so that a request counts even if it is never finished."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from edgeids import catalogue
from edgeids.decode.octets import begins, byte, digest, find
from edgeids.protocols import webtext
from edgeids.protocols.base import DONE, LOST, Observer, Parser, Protocol

METHODS: Final = (
    *(b"get ", b"post ", b"put ", b"head ", b"delete ", b"options ", b"patch ", b"connect ", b"trace ", b"track "),
    *(b"propfind ", b"search ", b"debug ", b"subscribe ", b"unsubscribe ", b"notify "),
)
MAX_LINE: Final = 16 << 10
MAX_BODY: Final = 8 << 10  # how much of a request's body is read

START_LINE: Final = 0
HEADERS: Final = 1
BODY: Final = 2
CHUNK_SIZE: Final = 3
TRAILERS: Final = 4


def _is_request(data: bytes, start: i64, end: i64) -> bool:
    if not 65 <= byte(data, start) <= 90:
        return False
    for method in METHODS:
        target = start + len(method)
        if begins(data, start, end, method) and target < end:
            return byte(data, target) in (47, 42) or begins(data, target, end, b"http")  # "/" or "*"
    return False


def _is_response(data: bytes, start: i64, end: i64) -> bool:
    return end - start >= 12 and begins(data, start, end, b"http/1.")


def _number(data: bytes, at: i64, end: i64, base: i64) -> i64:
    """The number that stands first, after any spaces; -1 if there is none."""
    value: i64 = -1
    while at < end and value < 1 << 48:
        char = byte(data, at) | 0x20
        digit = char - 48 if 48 <= char <= 57 else char - 87 if char >= 97 else base
        if digit < base:
            value = max(value, 0) * base + digit
        elif value >= 0 or char != 32:
            break
        at += 1
    return value


@final
@mypyc_attr(acyclic=True)
class Side:
    def __init__(self) -> None:
        self.state: i64 = START_LINE
        self.length: i64 = -1
        self.chunked = False


@final
@mypyc_attr(acyclic=True)
class HttpParser(Parser):
    def __init__(self) -> None:
        self.client = Side()
        self.server = Side()
        self.status: i64 = 0
        self.asked_head = False
        self.authorising = False  # the request awaiting its response has an Authorization header
        self.logging_in = False  # it has a password field; such pages often answer 200 to a wrong one
        self.is_form = False
        self.is_text = False
        self.body = b""
        self.found: i64 = 0  # a bit for each syntax counter, so that a request counts once

    def held(self) -> i64:
        return len(self.body)

    def miss(self, out: Observer, from_client: bool) -> None:
        if from_client and self.client.state != START_LINE:  # its end may well have been among them
            self._finish(out, self.client)

    def resumes(self, data: bytes, start: i64, end: i64, from_client: bool) -> bool:
        (self.client if from_client else self.server).state = START_LINE
        return _is_request(data, start, end) if from_client else _is_response(data, start, end)

    def parse(self, out: Observer, data: bytes, start: i64, end: i64, from_client: bool) -> i64:
        side = self.client if from_client else self.server
        if side.state == BODY:
            return self._content(out, side, data, start, end)
        stop = find(data, 10, start, end)
        if stop == end and end - start < MAX_LINE:
            return start
        after = min(stop + 1, end)
        if stop > start and byte(data, stop - 1) == 13:
            stop -= 1
        if side.state == START_LINE:
            return after if stop == start or self._start_line(out, side, data, start, stop) else i64(LOST)
        if side.state == CHUNK_SIZE:
            if stop > start:  # else it is the line end that follows each chunk
                side.length = _number(data, start, stop, 16)
                side.state = BODY if side.length > 0 else TRAILERS
            return after
        if stop > start:
            self._header(out, side, data, start, stop)
        elif side.state == TRAILERS:
            self._finish(out, side)
        elif side is self.server and self.status == 101:  # WebSocket, or another upgrade
            return DONE
        elif not self._end_headers(out, side):
            return LOST
        return after

    def _start_line(self, out: Observer, side: Side, data: bytes, start: i64, end: i64) -> bool:
        side.state, side.length, side.chunked = HEADERS, -1, False
        if side is self.server:
            if not _is_response(data, start, end):
                return False
            self.status = _number(data, start + 9, end, 10)
            is_refusal = self.status in (401, 403, 407)
            if (self.authorising and self.status >= 200) or (self.logging_in and is_refusal):
                out.login(not is_refusal)
            if self.status >= 200:
                self.authorising = self.logging_in = False
            if 400 <= self.status < 500 or self.status == 501:
                out.count(catalogue.HTTP_REJECTED)
            return True
        has_version = end - start > 12 and begins(data, end - 9, end, b" http/")
        if not has_version and not _is_request(data, start, end):
            return False
        out.count(catalogue.HTTP_REQUESTS)
        out.count(catalogue.HTTP_UNFINISHED)
        self.asked_head = begins(data, start, end, b"head ")
        self.is_form, self.is_text, self.body, self.found = False, True, b"", 0
        if has_version:
            end -= 9
        target = min(find(data, 32, start, end) + 1, end)
        query = find(data, 63, target, end)
        is_new = out.count_if_new(catalogue.HTTP_NEW_PATHS, digest(out.secret, data, target, query))
        if is_new and webtext.search(webtext.SENSITIVE_PATH, data[target:query].lower()):
            out.count(catalogue.HTTP_SENSITIVE)
        self._inspect(out, data, target, end)
        if find(data, 112, query, end) < end or find(data, 80, query, end) < end:  # every password field has a "p"
            self._credentials(out, data[query:end].lower())
        return True

    def _header(self, out: Observer, side: Side, data: bytes, start: i64, end: i64) -> None:
        if begins(data, start, end, b"content-length:"):
            side.length = _number(data, start + 15, end, 10)
        elif begins(data, start, end, b"transfer-encoding:"):
            side.chunked = b"chunked" in data[start:end].lower()
        elif side is self.server or begins(data, start, end, b"host:") or begins(data, start, end, b"accept"):
            return
        elif begins(data, start, end, b"content-type:"):
            kind = data[start:end].lower()
            self.is_form = b"urlencoded" in kind
            self.is_text = b"form" in kind or b"json" in kind or b"xml" in kind or b"text/plain" in kind
        elif begins(data, start, end, b"authorization:"):
            self.authorising = True
            if b" basic " in data[start:end].lower():  # other schemes send a different value every time
                out.credential(digest(out.secret, data, start, end))
        elif not begins(data, start, end, b"referer:"):  # it only repeats an earlier request
            value = data[start:end].lower()
            if b"'" in value or b"<" in value or b"{" in value or b"%" in value or b"`" in value or b".." in value:
                self._inspect(out, data, find(data, 58, start, end), end)

    def _end_headers(self, out: Observer, side: Side) -> bool:
        """Whether the body's end can be told."""
        is_response = side is self.server
        if is_response and (self.asked_head or self.status < 200 or self.status in (204, 304)):
            side.state = START_LINE
        elif side.chunked or side.length > 0:
            side.state = CHUNK_SIZE if side.chunked else BODY
            if not is_response:
                out.count(catalogue.HTTP_POSTS)
        elif is_response and side.length < 0:
            return False
        else:
            self._finish(out, side)
        return True

    def _content(self, out: Observer, side: Side, data: bytes, start: i64, end: i64) -> i64:
        size = side.length  # skipped unread, unless it is a request's text
        room = MAX_BODY - len(self.body)
        if side is self.client and room > 0:
            size = min(min(size, end - start), room)
            self.body += data[start : start + size]
            if size == room:
                self._read_body(out)
        side.length -= size
        if side.length == 0 and side.chunked:
            side.state = CHUNK_SIZE
        elif side.length == 0:
            self._finish(out, side)
        return start + size

    def _finish(self, out: Observer, side: Side) -> None:
        side.state = START_LINE
        if side is self.client:
            out.count(catalogue.HTTP_UNFINISHED, -1.0)
            if 0 < len(self.body) < MAX_BODY:
                self._read_body(out)
            self.body = b""

    def _read_body(self, out: Observer) -> None:
        body = self.body
        if not self.is_text:
            return
        if body.startswith(b"--") and not self.is_form:  # of an uploaded file, only the name and first bytes count
            file = body.find(b"filename=")
            body = body[: body.find(b"\r\n\r\n", file) + 16] if file >= 0 else body
        self._inspect(out, body, 0, len(body))
        text = body.lower()
        self._credentials(out, text)
        if self.is_form and webtext.search(webtext.OPAQUE_FORM, text):
            out.count(catalogue.HTTP_OPAQUE)

    def _inspect(self, out: Observer, data: bytes, start: i64, end: i64) -> None:
        if webtext.is_plain(data, start, end):
            return
        for counter in webtext.syntax_in(webtext.decoded(data[start:end])):
            bit = i64(1) << (counter - catalogue.HTTP_SQL)
            if not self.found & bit:
                self.found |= bit
                out.count(counter)

    def _credentials(self, out: Observer, text: bytes) -> None:
        credentials = webtext.credentials_in(text)
        if credentials is not None:
            self.logging_in = True
            out.credential(digest(out.secret, credentials, 0, len(credentials)))


@final
class Http(Protocol):
    def __init__(self) -> None:
        super().__init__("http", (80, 8000, 8080))

    def recognise(self, data: bytes, start: i64, end: i64, from_client: bool, on_port: bool) -> Parser | None:
        matches = _is_request(data, start, end) if from_client else _is_response(data, start, end)
        return HttpParser() if matches else None
