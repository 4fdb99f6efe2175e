"""Typed settings: the defaults, then a firmware profile, then the operator's file. See docs/configuration.md."""

import socket
from hashlib import sha256
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, field

from edgeids.config.alerts import Journal, Mqtt, Suppression, SyslogSettings
from edgeids.config.baseline import BaselineSettings
from edgeids.config.section import Address, Network, Parsed
from edgeids.config.section import Section as Section
from edgeids.config.telemetry import TelemetrySettings
from edgeids.config.yamlfile import YamlFile, suggestion
from edgeids.errors import InputError
from edgeids.features.traffic import Sizes

DEFAULT_FILE = Path("/etc/edgeids/config.yaml")
PACKAGE = Path(__file__).parents[1]
PROFILES = PACKAGE / "profiles" if (PACKAGE / "profiles").is_dir() else PACKAGE.parent / "firmware-profiles"
DEVICE_TREE = Path("/sys/firmware/devicetree/base/compatible")
PORT = 8470  # the console's
GENERIC = "generic-x86"
LOCAL_RANGES = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "198.18.0.0/15")
LOCAL_NETWORKS = tuple(map(Network, (*LOCAL_RANGES, "127.0.0.0/8", "fc00::/7", "fe80::/10", "::1")))

Size = Annotated[int, Meta(ge=256, le=1 << 22)]
Name = Annotated[str, Meta(max_length=100)]


class Interface(Parsed):
    def __init__(self, text: str) -> None:
        if not 0 < len(text.encode()) < 16 or not text.isprintable() or set(text) & set(" /:"):
            raise ValueError(f"{text!r} cannot be an interface's name; write several as [eth0, eth1]")
        super().__init__(text)


class Listen(Parsed):
    def __init__(self, text: str) -> None:
        host, _, port = text.rpartition(":") if text.isdigit() or ":" in text.rpartition("]")[2] else (text, "", PORT)
        try:
            self.address = ip_address("127.0.0.1" if host in ("", "localhost") else host.strip("[]"))
            self.port = int(port)
            if not 0 < self.port < 65536 or text.startswith(":") or (":" in host and "[" not in host):
                raise ValueError
        except ValueError:
            raise ValueError(
                f"it is written ADDRESS:PORT, as in 127.0.0.1:{PORT}, 0.0.0.0:{PORT} or [::1]:{PORT}"
            ) from None
        super().__init__(f"[{self.address}]:{port}" if self.address.version == 6 else f"{self.address}:{port}")


class Tables(Section, frozen=True):
    flows: Size = Sizes().flows
    devices: Size = Sizes().devices
    contacts: Size = Sizes().contacts


class Capture(Section, frozen=True):
    interfaces: Annotated[tuple[Interface, ...], Meta(max_length=16)] = ()
    filter: Annotated[str, Meta(max_length=4096)] = ""
    promiscuous: bool = True
    ring_mb: Annotated[int, Meta(ge=2, le=1024)] = 32
    silent_after_s: Annotated[int, Meta(ge=1, le=86400)] = 60


class ConsoleSettings(Section, frozen=True):
    enabled: bool = True
    listen: Listen = Listen(f"127.0.0.1:{PORT}")
    password_file: Path | None = None
    names: Annotated[tuple[str, ...], Meta(max_length=100)] = ()  # by which a browser may ask for it
    cert_file: Path | None = None
    key_file: Path | None = None

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")

    @property
    def url(self) -> str:
        return f"http{'s' * bool(self.cert_file)}://{self.listen}/"


class EvidenceSettings(Section, frozen=True):
    enabled: bool = True
    buffer_mb: Annotated[int, Meta(ge=1, le=4096)] = 4
    file_kb: Annotated[int, Meta(ge=256, le=16384)] = 1024
    quota_mb: Annotated[int, Meta(ge=1, le=1 << 20)] = 200

    def __post_init__(self) -> None:
        if self.file_kb > self.quota_mb << 10:
            raise ValueError("file_kb is more than the whole of quota_mb")


class Settings(Section, frozen=True):
    sensor: Annotated[str, Meta(min_length=1, max_length=64)] = field(default_factory=socket.gethostname)
    profile: str = "auto"  # once loaded, the one in use
    model: str = "network"
    novelty: Annotated[tuple[Path, ...], Meta(max_length=16)] = ()
    capture: Capture = Capture()
    networks: Annotated[tuple[Network, ...], Meta(max_length=1000)] = LOCAL_NETWORKS
    mqtt: Mqtt = Mqtt()
    syslog: SyslogSettings = SyslogSettings()
    console: ConsoleSettings = ConsoleSettings()
    evidence: EvidenceSettings = EvidenceSettings()
    devices: Annotated[dict[Address, Name], Meta(max_length=10_000)] = field(default_factory=dict)
    suppress: Annotated[tuple[Suppression, ...], Meta(max_length=1000)] = ()
    baseline: BaselineSettings = BaselineSettings()
    telemetry: TelemetrySettings = TelemetrySettings()
    state_dir: Path = Path("/var/lib/edgeids")
    journal: Journal = Journal()
    tables: Tables = Tables()
    memory_mb: Annotated[int, Meta(ge=64, le=1 << 20)] = 1024

    def __post_init__(self) -> None:
        if not self.sensor.isprintable() or set(self.sensor) & set("/+#"):
            raise ValueError("sensor: the name goes into MQTT topics, so it cannot hold /, + or #")

    @property
    def subscribes(self) -> bool:
        return bool(self.telemetry.topics and self.telemetry.subscribe and self.mqtt.url)

    def watches(self, ip: str | None) -> bool:
        """Whether an address is on the watched networks. It parses the text, so ask once a device."""
        return any(ip in network for network in self.networks)

    def digest(self) -> str:
        return sha256(repr(self).encode()).hexdigest()[:12]


class Profile(Section, frozen=True):
    boards: tuple[str, ...] = ()  # device tree `compatible` strings
    settings: Settings = Settings()


def profile_names() -> list[str]:
    return sorted(path.stem for path in PROFILES.glob("*.yaml"))


def _profile(name: str) -> YamlFile:
    return YamlFile(PROFILES / f"{name}.yaml", Profile)


def _board_profile() -> str:
    boards = DEVICE_TREE.read_text(errors="replace").split("\0") if DEVICE_TREE.exists() else []
    matches = (name for board in boards for name in profile_names() if board in _profile(name).values.get("boards", ()))
    return next(matches, GENERIC)


def _over(base: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    return base | {key: _over(base.get(key, {}), one) if isinstance(one, dict) else one for key, one in values.items()}


def load_settings(path: Path | None, profile: str | None = None) -> Settings:
    """`profile` overrides the file's. With neither, the board's device tree picks one."""
    file = YamlFile(path, Settings) if path else None
    values = file.values if file else {}
    name = profile or values.get("profile", "auto")
    if name == "auto":
        name = _board_profile()
    elif name not in profile_names():
        message = f"there is no profile {name!r}; {suggestion(name, profile_names())}"
        raise file.error("profile", message) if file and not profile else InputError(message)
    if path and "/" in values.get("model", ""):
        values["model"] = str(path.absolute().parent / values["model"])
    base = _profile(name)
    return (file or base).convert(_over(base.values["settings"], values) | {"profile": name}, Settings)
