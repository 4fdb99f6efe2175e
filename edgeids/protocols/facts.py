"""Things that happened once and are not counts. Detectors judge them. Times are seconds since 1970."""

from typing import NamedTuple


class Ends(NamedTuple):
    """The two ends of a flow; the client opened it. A router's MAC address is left out."""

    protocol: int
    client_ip: str | None
    client_mac: str | None
    client_port: int
    server_ip: str | None
    server_mac: str | None
    server_port: int


class ArpClaim(NamedTuple):
    """An ARP message that nobody asked for, or that gives an address to another station."""

    time: float
    ip: str
    mac: str
    told: str | None  # the one host that it was sent to; None for a broadcast
    unasked: bool  # a reply to no request
    previous_mac: str | None  # the other station that had been using the address
    own_ip: str | None  # another address that the claimant has used


class Move(NamedTuple):
    """An address's packets now come from another station."""

    time: float
    ip: str
    mac: str
    previous_mac: str
    peer_ip: str | None


class DnsConflict(NamedTuple):
    """One query had two answers with no address in common."""

    time: float
    ends: Ends
    name: str
    answers: tuple[list[str], list[str]]
    macs: tuple[str | None, str | None]  # the stations that sent them
    asked_mac: str | None  # the station that the query was sent to


class Malformed(NamedTuple):
    """A client's message that breaks its standard, in a stream with nothing missing before it."""

    time: float
    ends: Ends
    protocol: str
    fault: str


class Message(NamedTuple):
    """A parsed message, stated only on request. It never holds a password."""

    ends: Ends
    protocol: str
    from_client: bool
    fields: dict[str, int | str]
