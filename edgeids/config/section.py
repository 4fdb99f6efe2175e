"""What every part of the settings is made of. Import `Section` from here: `config.py` imports the parts."""

import re
from ipaddress import ip_address, ip_network
from typing import Any

from msgspec import Struct

MAC = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}|[0-9a-f]{4}(\.[0-9a-f]{4}){2}", re.IGNORECASE)


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Parsed:
    """A setting that is written as one piece of text. The constructor raises ValueError, saying what is expected."""

    def __init__(self, text: str) -> None:
        self.text = text  # in its usual spelling, with no secret in it

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.text)


class Network(Parsed):
    """An IP address or a range of them. `"10.0.0.5" in network` works for any address text, and for None."""

    def __init__(self, text: str) -> None:
        try:
            self.range = ip_network(text, strict=False)
        except ValueError:
            raise ValueError(f"{text!r} is not an IP address or a range such as 10.1.0.0/16") from None
        super().__init__(str(self.range[0] if self.range.num_addresses == 1 else self.range))

    def __contains__(self, address: str | None) -> bool:
        try:
            return address is not None and ip_address(address) in self.range
        except ValueError:
            return False


class Address(Parsed):
    """An IP address, a range of them, or a MAC address."""

    def __init__(self, text: str) -> None:
        try:
            self.network = None if MAC.fullmatch(text) else Network(text)
        except ValueError:
            raise ValueError(f"{text!r} is not an IP address, a range such as 10.1.0.0/16, or a MAC address") from None
        super().__init__(self.network.text if self.network else bytes.fromhex(re.sub("[:.-]", "", text)).hex(":"))

    def covers(self, ip: str | None, mac: str | None) -> bool:
        return ip in self.network if self.network else mac == self.text
