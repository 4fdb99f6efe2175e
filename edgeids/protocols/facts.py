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


class Host(NamedTuple):
    ip: str | None
    station: str | None  # the MAC address that its packets come from
    routed: bool  # that station is a router

    @property
    def mac(self) -> str | None:
        return None if self.routed else self.station


class Talk(NamedTuple):
    """A flow, seen from the end that acts."""

    actor: Host
    target: Host
    protocol: int
    actor_port: int
    target_port: int
    real: bool  # the actor has sent more than this one packet
    packets: int  # that it has sent in this flow


class Place(NamedTuple):
    """What a write changes: numbered things in an area, or with -1 for both numbers, one named thing."""

    area: str
    first: int
    last: int


class Command(NamedTuple):
    """A master's request to a controller. The facts from here to `Sighting` are repeated once a minute at most."""

    time: float
    talk: Talk
    protocol: str
    operation: str  # one of `operations.NAMES`
    function: str  # in the protocol's own terms
    place: Place | None


class TopicUse(NamedTuple):
    """An MQTT client publishes to a topic, or subscribes to a filter with a wildcard."""

    time: float
    talk: Talk
    topic: str
    publishes: bool
    client_id: str


class Contact(NamedTuple):
    """A client uses a service."""

    time: float
    talk: Talk
    port: int  # 0 for any that is handed out on demand


class Announcement(NamedTuple):
    """A station speaks a protocol below IP, or asks for an address."""

    time: float
    mac: str
    protocol: str
    name: str
    ip: str | None


class Sighting(NamedTuple):
    time: float
    host: Host
    on_link: bool  # it has sent ARP requests or broadcasts


class Rate(NamedTuple):
    """How many commands of one kind a master sent to one controller in the last ten seconds."""

    time: float
    command: Command
    commands: int


class Pulse(NamedTuple):
    """A second with traffic has ended."""

    time: float
    unicast: bool
    packets: int


class Publication(NamedTuple):
    """An MQTT message on its way to the broker, on a topic that was asked for."""

    time: float
    ends: Ends
    topic: str
    payload: bytes
    retain: bool  # the publisher asks the broker to keep it; it is fresh all the same
