"""The settings for where alerts go, and for which are not wanted."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from msgspec import Meta
from msgspec.structs import replace

from edgeids.config.section import Address, Parsed, Section
from edgeids.errors import InputError

SCHEMES = {"mqtt": False, "tcp": False, "mqtts": True, "ssl": True, "tls": True}  # whether each means TLS

Family = Literal[
    "dos", "recon", "bruteforce", "injection", "malware", "mitm", "mqtt-abuse", "ics-abuse", "anomaly", "telemetry"
]


class BrokerUrl(Parsed):
    def __init__(self, text: str) -> None:
        try:
            parts = urlsplit(text if "://" in text else f"mqtt://{text}")
            self.tls = SCHEMES[parts.scheme]
            self.host = (parts.hostname or "").encode("idna").decode()
            self.port = parts.port or (8883 if self.tls else 1883)
            if not self.host or " " in self.host or parts.path.strip("/") or parts.query or parts.fragment:
                raise ValueError
        except (ValueError, KeyError):
            raise ValueError("a broker is written mqtt://HOST[:PORT], or mqtts://HOST[:PORT] for TLS") from None
        self.username = parts.username and unquote(parts.username)
        self.password = parts.password and unquote(parts.password)
        host = f"[{self.host}]" if ":" in self.host else self.host
        super().__init__(f"mqtt{'s' * self.tls}://{host}:{self.port}")


class Topic(Parsed):
    def __init__(self, text: str) -> None:
        bare = text.replace("{sensor}", "s")
        if not 0 < len(bare) <= 1000 or not bare.isprintable() or set(bare) & set("+#{}") or bare[0] == "$":
            raise ValueError("a topic to publish to cannot begin with $, or hold +, # or braces other than {sensor}")
        super().__init__(text)

    def of(self, sensor: str) -> str:
        return self.text.replace("{sensor}", sensor)


class Topics(Section, frozen=True):
    alerts: Topic = Topic("edgeids/{sensor}/alerts")
    notices: Topic = Topic("edgeids/{sensor}/notices")
    status: Topic = Topic("edgeids/{sensor}/status")

    def for_event(self, event_type: str) -> Topic:
        return self.notices if event_type == "notice" else self.alerts


class Tls(Section, frozen=True):
    ca_file: Path | None = None  # by default, the system's authorities
    cert_file: Path | None = None
    key_file: Path | None = None
    verify: bool = True

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")


class Mqtt(Section, frozen=True):
    url: BrokerUrl | None = None
    username: Annotated[str, Meta(max_length=1000)] = ""
    password_file: Path | None = None
    version: Literal["auto", "3.1.1", "5"] = "auto"
    keepalive_s: Annotated[int, Meta(ge=5, le=3600)] = 30
    tls: Tls = Tls()
    topics: Topics = Topics()

    def __post_init__(self) -> None:
        if self.url and not self.url.tls and (self.tls.ca_file or self.tls.cert_file):
            raise ValueError("certificates are set, but the URL is not mqtts://, so nothing would be encrypted")

    def at(self, url: str | None) -> "Mqtt":
        """These settings, with the broker that `--mqtt` names, if it was given."""
        try:
            return self if url is None else replace(self, url=BrokerUrl(url))
        except ValueError as error:
            raise InputError(f"--mqtt: {error}") from None


class SyslogUrl(Parsed):
    def __init__(self, text: str) -> None:
        try:
            parts = urlsplit(text if "://" in text else f"udp://{text}")
            self.is_stream = {"udp": False, "tcp": True}[parts.scheme]
            self.host = (parts.hostname or "").encode("idna").decode()
            self.port = parts.port or 514
            if not self.host or " " in self.host or "@" in text or parts.path.strip("/") or parts.query:
                raise ValueError
        except (ValueError, KeyError):
            raise ValueError("a syslog server is written udp://HOST[:PORT] or tcp://HOST[:PORT]") from None
        super().__init__(f"{parts.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}")


class SyslogSettings(Section, frozen=True):
    url: SyslogUrl | None = None


class Journal(Section, frozen=True):
    records: Annotated[int, Meta(ge=100, le=10_000_000)] = 100_000
    eve_file: Path | None = None  # by default, eve.json in the state folder
    eve_mb: Annotated[int, Meta(ge=0, le=1 << 20)] = 50  # 0 leaves rotation to logrotate


class Suppression(Section, frozen=True):
    """Matches a finding that fits every condition given."""

    reason: Annotated[str, Meta(min_length=1, max_length=500)]
    attacker: tuple[Address, ...] = ()
    victim: tuple[Address, ...] = ()
    family: tuple[Family, ...] = ()
    signature: tuple[int, ...] = ()
    until: date | None = None  # the last day, in UTC

    def __post_init__(self) -> None:
        if not (self.attacker or self.victim or self.family or self.signature):
            raise ValueError("it would hide every alert; give an attacker, a victim, a family or a signature")
