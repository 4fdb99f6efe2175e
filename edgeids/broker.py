"""Connections to an MQTT broker, for publishing and for subscribing alike.

A `Connection` is one session, used from one thread. A `Link` keeps one up in a thread of its own:

    def serve(connection):
        connection.subscribe(["plant/#"], inbox.put)  # called anew for each connection, so subscriptions resume
        while True:
            connection.pump()

    link = Link(Broker(settings.mqtt, "telemetry"), serve)
"""

import logging
import os
import random
import socket
import ssl
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from threading import Event, Thread
from time import monotonic
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from edgeids.config import DEFAULT_FILE
from edgeids.config.alerts import Mqtt, Tls
from edgeids.errors import InputError

TIMEOUT_S = 5.0
FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 30.0
IN_FLIGHT = 10  # messages sent and not yet acknowledged; the fewest that common brokers allow
CREDENTIAL = "mqtt-password"
UNSUPPORTED_VERSION = 0x84
LOGIN_REFUSALS = (0x86, 0x87)
VERSIONS = {"5": MQTTProtocolVersion.MQTTv5, "3.1.1": MQTTProtocolVersion.MQTTv311}

log = logging.getLogger(__name__)


class Endpoints(NamedTuple):
    own_ip: str
    own_port: int
    broker_ip: str
    broker_port: int


# This process's latest connections, each listed before its first packet. Live capture leaves them out.
OWN_CONNECTIONS: deque[Endpoints] = deque(maxlen=64)


class BrokerError(InputError):
    pass


class _VersionError(BrokerError):
    """The broker may not speak this version of MQTT."""


class Broker:
    """All that is needed to connect. Making one reads the password and certificates, or raises InputError."""

    def __init__(self, settings: Mqtt, role: str, identity: bytes | None = None) -> None:
        """A broker drops the older of two clients that have one role and `identity`. By default, it is random."""
        if settings.url is None:
            raise InputError("no broker is set: give --mqtt URL, or set mqtt.url")
        self.settings = settings
        self.url = settings.url
        self.client_id = f"edgeids-{role}"[:14] + "-" + sha256(identity or os.urandom(8)).hexdigest()[:8]
        self.username = self.url.username or settings.username
        self.password = self.url.password or _password(settings, self.username)
        self.tls = _tls_context(settings.tls) if self.url.tls else None

    def connect(self, will: tuple[str, bytes] | None = None, stop: Event | None = None) -> "Connection":
        """`will` is a topic and a payload, which the broker retains if we vanish."""
        version = self.settings.version
        if version == "auto":
            with suppress(_VersionError):
                return Connection(self, "5", will, stop)
        return Connection(self, "3.1.1" if version == "auto" else version, will, stop)


def _password(settings: Mqtt, username: str) -> bytes | None:
    path = settings.password_file
    if path and not username:
        raise InputError("mqtt.password_file is set, so mqtt.username must be too")
    if path is None and not settings.username:
        return None
    path = path or Path(os.environ.get("CREDENTIALS_DIRECTORY", DEFAULT_FILE.parent), CREDENTIAL)
    try:
        with path.open("rb") as file:
            return file.read(0xFFFF).removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n") or None
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not settings.password_file:
            return None
        raise InputError(f"the MQTT password in {path} cannot be read: {error.strerror}") from None


def _tls_context(tls: Tls) -> ssl.SSLContext:
    def locked() -> str:
        raise InputError("mqtt.tls.key_file has a passphrase, which a service cannot type; store it without one")

    files = f"ca_file {tls.ca_file}"
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse most home-made authorities
        if tls.cert_file:
            files = f"cert_file {tls.cert_file} with key_file {tls.key_file or '(not set)'}"
            context.load_cert_chain(tls.cert_file, tls.key_file, locked)
    except ssl.SSLError as error:
        raise InputError(f"mqtt.tls: {files} cannot be used ({error.reason or 'not PEM'})") from None
    except OSError as error:
        raise InputError(f"mqtt.tls: {files} cannot be read: {error.strerror}") from None
    if not tls.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


class Connection:
    """A clean session. Every method raises BrokerError once it is lost."""

    def __init__(self, broker: Broker, version: str, will: tuple[str, bytes] | None, stop: Event | None) -> None:
        self.url = broker.url
        self.version = version
        self._stop = stop or Event()
        self._answers: dict[int, ReasonCode] = {}  # by message id; 0 for the answer to CONNECT
        self._acknowledge: dict[int, Callable[[str | None], None]] = {}
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, broker.client_id, protocol=VERSIONS[version], reconnect_on_failure=False
        )
        client.connect_timeout = TIMEOUT_S
        client.max_inflight_messages = IN_FLIGHT
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answers.update({0: reason})
        client.on_subscribe = lambda _client, _data, mid, reasons, _properties: self._answers.update({mid: reasons[0]})
        client.on_publish = self._on_publish
        if broker.username:
            client.username_pw_set(broker.username, broker.password)  # type: ignore[arg-type]  # bytes are taken too
        if broker.tls:
            client.tls_set_context(broker.tls)
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            self._dial(broker.settings.keepalive_s)
            self._log_in()
        except BrokerError:
            self.close()
            raise

    def _dial(self, keepalive: int) -> None:
        host, port = self.url.host, self.url.port
        try:
            *others, last = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            for family, *_, address in others:
                with suppress(OSError):
                    self._client.connect(host, port, keepalive, *_own_end(family, address))
                    return
            self._client.connect(host, port, keepalive, *_own_end(last[0], last[4]))
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(
                f"the certificate of {self.url} is not trusted ({error.verify_message}); "
                "check mqtt.tls.ca_file, the host name in the URL, and this machine's clock"
            ) from None
        except (ssl.SSLError, ConnectionResetError) as error:
            cause = getattr(error, "reason", None) or error.strerror
            raise BrokerError(f"{self.url} ended the handshake ({cause}); check whether that port speaks TLS") from None
        except OSError as error:
            cause = error.strerror or "no answer"
            raise BrokerError(f"{self.url} cannot be reached ({cause}); check the address and the broker") from None

    def _log_in(self) -> None:
        try:
            reason = self._await(0)
        except BrokerError:
            hint = "it wants a client certificate" if self.url.tls else "that port needs mqtts://"
            raise _VersionError(f"{self.url} did not answer as an MQTT broker; check whether {hint}") from None
        if reason.value == UNSUPPORTED_VERSION:
            raise _VersionError(f"{self.url} does not speak MQTT {self.version}; set mqtt.version to auto")
        if reason.is_failure:
            hint = "; check mqtt.username and the password" if reason.value in LOGIN_REFUSALS else ""
            raise BrokerError(f"{self.url} refused the connection ({reason}){hint}")

    def _await(self, mid: int) -> ReasonCode:
        deadline = monotonic() + TIMEOUT_S
        while mid not in self._answers:
            if monotonic() > deadline:
                raise BrokerError(f"{self.url} does not answer")
            try:
                self.pump()
            except BrokerError:
                if mid not in self._answers:  # a refusal comes with the end of the connection
                    raise
        return self._answers.pop(mid)

    def pump(self, timeout: float = 0.1) -> None:
        """Send and receive for up to this long, calling the callbacks."""
        if self._stop.is_set():
            raise BrokerError(f"the connection to {self.url} was closed")
        if self._client.loop(timeout) or self._client.socket() is None:
            raise BrokerError(f"the connection to {self.url} was lost")

    def publish(self, topic: str, payload: bytes, done: Callable[[str | None], None], retain: bool = False) -> None:
        """At QoS 1. `done` gets None when the broker has taken the message, or else the broker's reason."""
        self._acknowledge[self._client.publish(topic, payload, qos=1, retain=retain).mid] = done

    def _on_publish(self, _client: Client, _data: Any, mid: int, reason: ReasonCode, _properties: Any) -> None:
        self._acknowledge.pop(mid)(str(reason) if reason.is_failure else None)

    def subscribe(self, topics: Iterable[str], receive: Callable[[MQTTMessage], None], qos: int = 1) -> None:
        self._client.on_message = lambda _client, _data, message: receive(message)
        for topic in topics:
            reason = self._await(self._client.subscribe(topic, qos)[1] or 0)
            if reason.is_failure:
                raise BrokerError(f"{self.url} refused a subscription to {topic} ({reason}); check its access rules")

    def close(self) -> None:
        self._client.disconnect()
        self._client.reinitialise()  # closes its sockets, which would otherwise wait for the garbage collector


def _own_end(family: int, address: Any) -> tuple[str, int]:
    """Pick the address and port to connect from. Connecting a UDP socket finds the route and sends nothing."""
    with socket.socket(family, socket.SOCK_DGRAM) as route, socket.socket(family) as spare:
        route.connect(address)
        ip, _, *scope = route.getsockname()
        spare.bind((ip, 0, *scope))
        port = spare.getsockname()[1]
    OWN_CONNECTIONS.append(Endpoints(ip, port, address[0], address[1]))
    return ip, port


class Link:
    """Calls `serve` with one connection after another, waiting longer after each failure, until it is closed."""

    def __init__(
        self, broker: Broker, serve: Callable[[Connection], None], will: tuple[str, bytes] | None = None
    ) -> None:
        self.connected = False
        self.problem: str | None = None  # why it is not connected
        self.tried = Event()  # the first attempt is over
        self._stop = Event()
        self._thread = Thread(target=self._run, args=(broker, serve, will), name="mqtt", daemon=True)
        self._thread.start()

    def _run(self, broker: Broker, serve: Callable[[Connection], None], will: tuple[str, bytes] | None) -> None:
        delay = FIRST_RETRY_S
        while not self._stop.is_set():
            began = monotonic()
            try:
                with closing(broker.connect(will, self._stop)) as connection:
                    self.connected, self.problem = True, None
                    self.tried.set()
                    serve(connection)
            except BrokerError as error:
                self.problem = str(error)
            except Exception as error:  # paho raises all sorts at a damaged packet, and nothing may end this thread
                self.problem = f"the connection to {broker.url} failed ({type(error).__name__})"
                log.debug("%s", self.problem, exc_info=True)
            if self.connected and monotonic() - began > LONGEST_RETRY_S:
                delay = FIRST_RETRY_S
            self.connected = False
            self.tried.set()
            self._stop.wait(delay * random.uniform(0.7, 1.0))  # a fleet does not come back all at once
            delay = min(delay * 2, LONGEST_RETRY_S)

    def close(self) -> None:
        self._stop.set()
        self._thread.join(1.0)
