"""Web clients. The server behind them only ever returns fixed text, so the injections do nothing."""

import base64
import json
import time
from http.client import HTTPConnection
from random import Random
from urllib.parse import quote, quote_plus

from edgeids_trainer.lab import layout
from edgeids_trainer.lab.scripts import connect, word

PAGES = 60
FORM = {"Content-Type": "application/x-www-form-urlencoded"}

INNOCENT = ["O'Neill", "pump 3 or 4", "level < 10 and flow > 2", "50% (approx)", "a;b;c", "select a line", 'pipe 2"']
PAYLOADS = [
    ["1' OR '1'='1", "1 AND 1=2", "x' UNION SELECT name, 2 FROM parts-- ", "1; DROP TABLE parts", "1' ORDER BY 3#"],
    ["<script>alert(1)</script>", "<img src=x onerror=alert(1)>", '"><svg onload=confirm(1)>'],
    ["../../../../etc/passwd", "..\\..\\..\\boot.ini", "php://filter/resource=index"],
    ["1; cat /etc/hostname", "x | whoami", "$(sleep 1)", "`id`", "a && ls -l"],
]


class Browser:
    def __init__(self, rng: Random) -> None:
        self._connection = HTTPConnection(layout.SERVER, rng.choice([80, 80, 8080]), timeout=3)
        self._each = rng.choice([1, 1, 4, 10_000])  # requests on one connection
        self._sent = 0
        self.headers = {"User-Agent": word(rng, 8, 90), "Accept": "*/*"}

    def send(self, path: str, body: bytes | str | None = None, headers: dict[str, str] | None = None) -> None:
        self._connection.request("GET" if body is None else "POST", path, body, {**self.headers, **(headers or {})})
        self._connection.getresponse().read()
        self._sent += 1
        if self._sent % self._each == 0:
            self._connection.close()
        time.sleep(0.002)

    def submit(self, rng: Random, value: str) -> None:
        field = f"{rng.choice(['q', 'id', 'name'])}={rng.choice([quote, quote_plus])(value)}&submit=go"
        self.send("/search.php", field, FORM) if rng.random() < 0.4 else self.send(f"/search.php?{field}")

    def upload(self, name: str, content: bytes) -> None:
        head = f'--edge\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'.encode()
        self.send(
            "/upload.php", head + content + b"\r\n--edge--\r\n", {"Content-Type": "multipart/form-data; boundary=edge"}
        )


def browse(rng: Random, count: int, missing: int = 3) -> None:
    """`missing` is the percentage of broken links."""
    browser = Browser(rng)
    for _ in range(count):
        luck = rng.randrange(100)
        if luck < missing:
            browser.send(f"/{word(rng)}.png")
        elif luck > 92:
            browser.submit(rng, rng.choice(INNOCENT))
        else:
            browser.send(rng.choice([f"/page{rng.randrange(PAGES)}.html", f"/api/{word(rng)}"]))


def poll(rng: Random, count: int, paths: int, post: int = 0, login: int = 0, broken: int = 0) -> None:
    """An HMI or a cloud agent. `login`: 1 for a good password, 2 for a stale one. `broken` paths have gone."""
    browser = Browser(rng)
    places = [f"/private/page{n % PAGES}.html" if login else f"/api/{word(rng)}" for n in range(paths)]
    places += [rng.choice(["/", "/expired/"]) + word(rng) for _ in range(broken)]
    if login:
        secret = f"{layout.USER}:{layout.PASSWORD if login == 1 else word(rng)}"
        browser.headers["Authorization"] = "Basic " + base64.b64encode(secret.encode()).decode()
    bodies = [
        (json.dumps({"value": word(rng, 1, post or 1)}), "application/json"),
        (word(rng, 1, post or 1), "image/jpeg"),
    ]
    body, kind = rng.choice(bodies)
    for step in range(count):
        path = f"{places[step % len(places)]}?t={step}"
        browser.send(path, body, {"Content-Type": kind}) if post and not login else browser.send(path)


def log_in(rng: Random, tries: int, pages: int = 0) -> None:
    browser = Browser(rng)
    for _ in range(tries):
        browser.send("/login.php", f"username=admin&password={word(rng)}", FORM)
    for _ in range(pages):
        browser.send(f"/page{rng.randrange(PAGES)}.html")


def upload(rng: Random, size: int, count: int, script: int = 0) -> None:
    browser = Browser(rng)
    browser.send("/")
    for _ in range(count):
        kind = rng.choice(["php", "jsp", "aspx"] if script else ["bin", "jpg", "csv"])
        browser.upload(f"{word(rng)}.{kind}", (b"<?php echo 1; ?>" if kind == "php" else b"") + rng.randbytes(size))


def inject(rng: Random, kind: int, count: int, between: int = 0) -> None:
    """`between` ordinary requests come before each injection."""
    browser = Browser(rng)
    for _ in range(count):
        for _ in range(between):
            browser.send(f"/page{rng.randrange(PAGES)}.html")
        browser.submit(rng, rng.choice(PAYLOADS[kind]))


def probe(rng: Random, count: int) -> None:
    """The mix of a vulnerability scanner: forgotten files, admin scripts, and now and then an injection."""
    browser = Browser(rng)
    for _ in range(count):
        if rng.random() < 0.08:
            browser.submit(rng, rng.choice(rng.choice(PAYLOADS)))
        else:
            ending = rng.choice([".bak", ".php", ".cgi", "/.git/HEAD", ".sql", "/", ".asp", "~", ".txt", ".html"])
            browser.send(f"/{word(rng)}{ending}")


def beacon(rng: Random, count: int) -> None:
    """The shape of ransomware asking for its key and reporting progress. The blobs are random."""
    browser, path = Browser(rng), f"/api/{word(rng)}.php"
    for _ in range(count):
        browser.send(
            f"{path}?{word(rng, 1, 1)}={word(rng)}",
            f"{word(rng, 1, 4)}={rng.randbytes(rng.randint(24, 90)).hex()}",
            FORM,
        )


def dawdle(rng: Random, count: int, rounds: int) -> None:
    held = [connect(80) for _ in range(count)]
    for line in [f"GET /?{word(rng)} HTTP/1.1", *(f"X-{word(rng)}: 1" for _ in range(rounds))]:
        for connection in held:
            connection.sendall(line.encode() + b"\r\n")
        time.sleep(0.2)
