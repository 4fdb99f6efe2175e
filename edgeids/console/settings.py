"""The `console` section of the settings."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from edgeids.section import Parsed, Section

PORT = 8470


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
