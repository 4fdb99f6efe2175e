"""Who may see the console. Making an `Access` reads the password and certificate, or raises InputError."""

import os
import socket
import ssl
from base64 import b64decode
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from edgeids.config import DEFAULT_FILE, ConsoleSettings
from edgeids.errors import InputError

CREDENTIAL = "console-password"
SHORTEST = 12  # nothing slows a guesser down but the password's length


class Access:
    def __init__(self, settings: ConsoleSettings) -> None:
        self.settings = settings
        password = _password(settings)
        if not password and not settings.listen.address.is_loopback:
            raise InputError(
                f"the console needs a password to listen on {settings.listen}: put one in "
                f"{settings.password_file or DEFAULT_FILE.with_name(CREDENTIAL)} and restart, "
                "or leave console.listen on loopback"
            )
        self.has_password = bool(password)
        self.tls = _tls(settings)
        self._digest = sha256(password).digest()
        own = socket.gethostname().lower()
        self._names = {"localhost", own, f"{own}.local", *(name.lower().rstrip(".") for name in settings.names)}

    def is_our_name(self, host: str, local_ip: str) -> bool:
        """A web page elsewhere can point a name of its own at this address, and then read whatever answers to that."""
        try:
            name = (urlsplit(f"//{host}").hostname or "").rstrip(".")
            if name in self._names:
                return "@" not in host
            address = ip_address(name)
        except ValueError:
            return False
        return address.is_loopback or address.is_unspecified or local_ip in (name, f"::ffff:{name}")

    def admits(self, authorization: str) -> bool:
        """The password serves with any user name, and as a bearer token."""
        if not self.has_password:
            return True
        scheme, _, value = authorization.partition(" ")
        try:
            given = b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode("latin-1")
        except ValueError:
            return False
        return scheme.lower() in ("basic", "bearer") and compare_digest(sha256(given).digest(), self._digest)


def _password(settings: ConsoleSettings) -> bytes:
    path = settings.password_file or Path(os.environ.get("CREDENTIALS_DIRECTORY", DEFAULT_FILE.parent), CREDENTIAL)
    try:
        with path.open("rb") as file:
            password = file.read(4096).removeprefix(b"\xef\xbb\xbf").strip()
    except OSError as error:
        if not settings.password_file and isinstance(error, FileNotFoundError | PermissionError):
            return b""
        raise InputError(f"the console's password in {path} cannot be read: {error.strerror}") from None
    if (password or settings.password_file) and (len(password) < SHORTEST or min(password) < 32):
        raise InputError(
            f"the console's password in {path} must be one line of {SHORTEST} or more characters, in UTF-8"
        )
    return password


def _tls(settings: ConsoleSettings) -> ssl.SSLContext | None:
    def locked() -> str:
        raise InputError("console.key_file has a passphrase, which a service cannot type; store it without one")

    if settings.cert_file is None:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.cert_file, settings.key_file, locked)
    except OSError as error:
        cause = "they are not a certificate and its key, in PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"console.cert_file and console.key_file cannot be used: {cause}") from None
    return context
