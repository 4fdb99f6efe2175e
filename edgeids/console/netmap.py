"""Lays out who talks to whom: those who ask on the left, and those who answer on the right.

Devices that do just the same share a box, so a thousand sensors that publish to one broker are one line.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from edgeids.console.casebook import Case
from edgeids.console.survey import Link
from edgeids.decode.packet import TCP
from edgeids.protocols.operations import TITLES

MAX_BOXES = 20  # on each side
ROOMY = 10  # with no more devices than this on a side, each has its own box
MAX_INCIDENTS = 12
ROW = 52
COLOURS = 6
OUTSIDE, UNKNOWN, MANY = "Outside hosts", "Unknown source", "Several hosts"  # no address begins with a capital
INCIDENT = "incident"
# fmt: off
SERVICES = {
    21: "FTP", 22: "SSH", 23: "Telnet", 25: "SMTP", 53: "DNS", 67: "DHCP", 69: "TFTP", 80: "HTTP", 88: "Kerberos",
    102: "S7comm or MMS", 123: "NTP", 135: "Windows RPC", 137: "NetBIOS", 138: "NetBIOS", 139: "SMB", 161: "SNMP",
    389: "LDAP", 443: "HTTPS", 445: "SMB", 502: "Modbus", 514: "Syslog", 1433: "SQL Server", 1883: "MQTT",
    2404: "IEC 104", 3306: "MySQL", 3389: "Remote Desktop", 4840: "OPC UA", 5432: "PostgreSQL", 5900: "VNC",
    8080: "HTTP", 8883: "MQTT over TLS", 9600: "FINS", 20000: "DNP3", 44818: "EtherNet/IP", 47808: "BACnet",
    48898: "ADS",
}
# fmt: on

Edge = tuple[str, str, str]  # from, to, and the protocol or INCIDENT


class Box(NamedTuple):
    y: float
    members: list[str]
    is_accused: bool


class Line(NamedTuple):
    start: float
    end: float
    colour: str
    words: str


class Map(NamedTuple):
    left: list[Box]
    right: list[Box]
    lines: list[Line]
    legend: list[tuple[str, str]]  # a colour, and what it stands for
    height: int


def service(link: Link) -> str:
    """As parsed, or else as its port suggests."""
    if link.protocol:
        return TITLES.get(link.protocol, link.protocol.upper())
    transport = "tcp" if link.transport == TCP else "udp"
    return SERVICES.get(link.port) or f"{transport}/{link.port or 'high port'}"


def _boxes(edges: set[Edge], side: int, suspects: set[str]) -> dict[str, tuple[str, ...]]:
    """Each address's box, as the addresses in it."""
    doings: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for edge in edges:
        doings[edge[side]].add((edge[1 - side], edge[2]))
    likenesses: list[Callable[[str], object]] = [
        lambda address: address if len(doings) <= ROOMY else frozenset(doings[address]),
        lambda address: frozenset(protocol for _, protocol in doings[address]),
    ]
    for likeness in likenesses:
        groups: dict[object, list[str]] = defaultdict(list)
        for address in sorted(doings, key=lambda address: (len(address), address)):
            groups[address if address in suspects or address[0].isupper() else likeness(address)].append(address)
        if len(groups) <= MAX_BOXES:
            break
    ranked = sorted(groups.values(), key=lambda group: (group[0] not in suspects, -sum(len(doings[a]) for a in group)))
    if len(ranked) > MAX_BOXES:
        ranked[MAX_BOXES - 1 :] = [[address for group in ranked[MAX_BOXES - 1 :] for address in group]]
    return {address: box for box in map(tuple, ranked) for address in box}


def network_map(links: Iterable[Link], cases: Sequence[Case], is_ours: Callable[[str], bool]) -> Map | None:
    """The first of the `cases` are drawn too."""
    edges: set[Edge] = set()
    for case in cases[:MAX_INCIDENTS]:
        attacker = case.attackers[0] if len(case.attackers) == 1 else MANY if case.attackers else UNKNOWN
        if case.attackers or case.victims:
            edges |= {
                (attacker, victim, INCIDENT) for victim in (case.victims if 0 < len(case.victims) < 6 else [MANY])
            }
    accused, struck = {edge[0] for edge in edges}, {edge[1] for edge in edges}
    named = accused | struck
    for link in links:
        client, server = (end if end in named or is_ours(end) else OUTSIDE for end in (link.client, link.server))
        edges.add((client, server, service(link)))
    if not edges:
        return None
    left, right = _boxes(edges, 0, accused), _boxes(edges, 1, struck)
    common = Counter(protocol for _, _, protocol in sorted(edges) if protocol != INCIDENT).most_common()
    colours = {protocol: f"p{n}" for n, (protocol, _) in enumerate(common[:COLOURS])} | {INCIDENT: INCIDENT}
    first = {box: n for n, box in enumerate(dict.fromkeys(left.values()))}
    second = {box: n for n, box in enumerate(dict.fromkeys(right.values()))}
    # A box's tuple is slow to hash, so go by its first address.
    ranks = [{box[0]: n for box, n in side.items()} for side in (first, second)]
    joined: dict[tuple[int, int], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for client, server, protocol in edges:
        joined[ranks[0][left[client][0]], ranks[1][right[server][0]]][colours.get(protocol, "other")].add(protocol)

    def pull(box: int) -> float:
        askers = [start for start, end in joined if end == box]
        return sum(askers) / len(askers)

    height = ROW * max(len(first), len(second))
    starts = [height * (n + 0.5) / len(first) for n in range(len(first))]
    ends = {box: height * (n + 0.5) / len(second) for n, box in enumerate(sorted(range(len(second)), key=pull))}
    lines = []
    for (start, end), kinds in sorted(joined.items()):
        for n, (colour, protocols) in enumerate(sorted(kinds.items())):
            shift = 5 * (n - (len(kinds) - 1) / 2)
            lines.append(Line(starts[start] + shift, ends[end] + shift, colour, ", ".join(sorted(protocols)[:12])))
    legend = [(colours[protocol], protocol) for protocol, _ in common[:COLOURS]]
    legend += [("other", "other protocols")] * (len(common) > COLOURS) + [(INCIDENT, INCIDENT)] * bool(accused)
    return Map(
        [Box(starts[n], list(box), box[0] in accused) for box, n in first.items()],
        [Box(ends[n], list(box), False) for box, n in second.items()],
        sorted(lines, key=lambda line: line.colour == INCIDENT),
        legend,
        height,
    )
