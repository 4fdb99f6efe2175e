"""Every feature, with its name, its unit and a sentence for people. A released name never changes meaning.

A row describes one device during one second. It holds each counter, then the one-minute and ten-minute trends of
the counters that have them, then a few measures of shape. Every value is stored as a *level* from 0 to 255, on a
logarithmic scale that is the same on every network. Trends are there for slow attacks, so plain volumes have none:
a busy hour must not add up to a flood.

Addresses, port numbers, sequence numbers, the time of day, and TTL, MSS and window values are never features: they
identify a network, not an attack.
"""

import math
from typing import Final, NamedTuple

from mypy_extensions import i64

ROWS: Final = 10  # in a window
LEVELS_PER_E: Final = 20.0  # a level is about 5% more than the one below; the top one is 345,000 steps

# Leads: for each kind of activity, a device remembers whom most of it was aimed at.
NO_LEAD: Final = -1
PROBING: Final = 0
LOAD: Final = 1
LOGINS: Final = 2
WEB: Final = 3
INJECTION: Final = 4
MQTT: Final = 5
CONTROL: Final = 6
DNS: Final = 7
COVERT: Final = 8
LEAD_COUNT: Final = 9


class Feature(NamedTuple):
    name: str
    unit: str
    meaning: str
    step: float = 1.0  # how many units make one step of the logarithmic scale


class Counter(NamedTuple):
    feature: Feature
    trend: bool
    lead: int


COUNTERS: Final[list[Counter]] = []
SUMS: Final[dict[int, tuple[int, ...]]] = {}  # the counters that are sums of others


def level(steps: float) -> i64:
    return min(i64(int(LEVELS_PER_E * math.log(1.0 + steps) + 0.5)), 255) if steps > 0.0 else 0


def _count(name: str, unit: str, meaning: str, lead: int = NO_LEAD, trend: bool = True, step: float = 1.0) -> i64:
    COUNTERS.append(Counter(Feature(name, unit, meaning, step), trend, lead))
    return len(COUNTERS) - 1


def _sum(name: str, unit: str, meaning: str, *parts: int) -> None:
    SUMS[int(_count(name, unit, meaning))] = parts


def _both(name: str, unit: str, meaning: str, trend: bool = True, step: float = 1.0) -> i64:
    """Two counters: the one returned is for what the device sent, and the next for what it received."""
    _count(f"sent_{name}", unit, f"{meaning}, sent", NO_LEAD, trend, step)
    return _count(f"received_{name}", unit, f"{meaning}, received", NO_LEAD, trend, step) - 1


# Packets.
PACKETS: Final = _both("packets", "packets", "Packets", False)
BYTES: Final = _both("bytes", "bytes", "Bytes from the IP header on", False, 100.0)
DATA: Final = _both("data", "packets", "Packets with a payload", False)
FRAGMENTS: Final = _both("fragments", "packets", "IP fragments", False)
SYNS: Final = _both("syns", "packets", "TCP connection requests", False)
RESETS: Final = _both("resets", "packets", "TCP resets", False)
FINS: Final = _both("fins", "packets", "Orderly TCP closes", False)
DATAGRAMS: Final = _both("udp", "packets", "UDP packets", False)
ECHOES: Final = _both("echoes", "packets", "Ping requests", False)
UNANSWERED: Final = _both("unanswered", "packets", "Packets in flows whose other end has said nothing", False)
STRAY_REPLIES: Final = _both("stray_replies", "flows", "Replies to requests that were never seen")
ERRORS: Final = _both("icmp_errors", "packets", "ICMP errors", False)
STRAY_ERRORS: Final = _both("stray_errors", "packets", "ICMP errors about flows that were never seen", False)
BROADCASTS: Final = _count("sent_broadcasts", "packets", "Broadcasts and multicasts sent", NO_LEAD, False)
ODD_FLAGS: Final = _count("odd_flags", "packets", "TCP packets with flags that no real connection uses", PROBING)
ICMP_PROBES: Final = _count("icmp_probes", "packets", "ICMP time, mask and information requests; odd pings", PROBING)
BUSIEST_FLOW: Final = _count("busiest_flow", "packets", "Packets sent in the device's busiest flow", NO_LEAD, False)

# Flows that the device began. A flow comes alive when its handshake completes or, without one, when it is answered.
OPENED: Final = _count("flows_opened", "flows", "Flows opened", LOAD)
JOINED: Final = _count("flows_joined", "flows", "TCP sessions first seen while under way", NO_LEAD, False)
STRAYS: Final = _count("flows_stray", "flows", "TCP flows begun with neither a request nor data, less those alive")
ALIVE: Final = _count("flows_alive", "flows", "Flows that came alive", NO_LEAD, False)
REFUSED: Final = _count("flows_refused", "flows", "Flows refused with a reset or an ICMP error")
HALF_OPEN: Final = _count("flows_half_open", "flows", "Flows opened, less those that came alive")
EMPTY: Final = _count("flows_empty", "flows", "Connections closed without the opener saying anything")
HELD: Final = _count("flows_held", "flows", "Connections made, less those closed")
WRONG_PROTOCOL: Final = _count("wrong_protocol", "flows", "Connections that spoke the wrong protocol", PROBING)
RETRIES: Final = _count("retries", "flows", "New tries at a service that has never come alive")
SERVICES: Final = _count("services", "services", "Different pairs of host and port tried", NO_LEAD, False)
NEW_PEERS: Final = _count("new_peers", "hosts", "Hosts tried for the first time")
NEW_PORTS: Final = _count("new_ports", "ports", "Ports and IP protocols tried for the first time")
NEW_SERVICES: Final = _count("new_services", "services", "Pairs of host and port tried for the first time")
DEAD_PEERS: Final = _count("dead_peers", "hosts", "New hosts, less those that came alive")
DEAD_PORTS: Final = _count("dead_ports", "ports", "New ports, less those that came alive")
DEAD_SERVICES: Final = _count("dead_services", "services", "New services, less those that came alive", PROBING)
DEAD_SYSTEM: Final = _count("dead_system_ports", "ports", "Dead ports in the range reserved for system services")
DEAD_LOGINS: Final = _count("dead_login_services", "services", "Dead services of a kind that takes logins")
DEAD_TELNET: Final = _count("dead_telnet_services", "services", "Dead Telnet services")
DEAD_CONTROL: Final = _count("dead_control_services", "services", "Dead services of an industrial protocol")

# Flows that others began.
INBOUND: Final = _count("inbound_flows", "flows", "Flows that others began with the device")
INBOUND_JOINED: Final = _count(
    "inbound_joined", "flows", "Inbound TCP sessions first seen while under way", NO_LEAD, False
)
INBOUND_DEAD: Final = _count("inbound_dead", "flows", "Inbound flows, less those that came alive")
INBOUND_PEERS: Final = _count("inbound_new_peers", "hosts", "Hosts heard from for the first time")
INBOUND_DEAD_PEERS: Final = _count("inbound_dead_peers", "hosts", "New inbound hosts, less those that came alive")

# ARP.
ARP_REQUESTS: Final = _count("arp_requests", "packets", "ARP requests sent", NO_LEAD, False)
ARP_TARGETS: Final = _count("arp_new_targets", "hosts", "Addresses asked for by ARP for the first time")
ARP_DEAD: Final = _count("arp_dead_targets", "hosts", "New ARP targets, less those seen to answer")

# Logins, over any protocol.
LOGIN_FLOWS: Final = _count("login_flows", "flows", "Connections made to a service that takes logins", LOGINS)
LOGIN_FAILURES: Final = _count("login_failures", "logins", "Logins refused", LOGINS)
LOGIN_SUCCESSES: Final = _count("login_successes", "logins", "Logins accepted")
NEW_CREDENTIALS: Final = _count("new_credentials", "logins", "Credentials tried for the first time", LOGINS)
OLD_CREDENTIALS: Final = _count("repeated_credentials", "logins", "Credentials that this service had been sent before")
SMB_PIPES: Final = _count("smb_ipc_sessions", "sessions", "Connections to Windows' management share", LOGINS)

# DNS.
DNS_QUERIES: Final = _count("dns_queries", "queries", "DNS queries", NO_LEAD, False)
DNS_NEW_NAMES: Final = _count("dns_new_names", "names", "Names asked for for the first time")
DNS_SIBLINGS: Final = _count("dns_sibling_names", "names", "New names in the same domain as the new name before")
DNS_LONG_NAMES: Final = _count("dns_long_names", "names", "New names long and mixed enough to carry data", DNS)
DNS_TEXT: Final = _count("dns_text_queries", "queries", "Queries for record types that hold free data", DNS)
DNS_FAILURES: Final = _count("dns_failures", "answers", "Answers that the name does not exist")

# HTTP.
HTTP_REQUESTS: Final = _count("http_requests", "requests", "HTTP requests", WEB, False)
HTTP_POSTS: Final = _count("http_posts", "requests", "HTTP requests that send data", NO_LEAD, False)
HTTP_NEW_PATHS: Final = _count("http_new_paths", "paths", "Paths asked for for the first time")
HTTP_REJECTED: Final = _count("http_rejected", "responses", "HTTP requests rejected as wrong, forbidden or missing")
HTTP_UNFINISHED: Final = _count("http_unfinished", "requests", "HTTP requests begun, less those finished")
HTTP_SENSITIVE: Final = _count("http_sensitive", "requests", "Requests for backups, secrets and admin scripts", WEB)
HTTP_SQL: Final = _count("http_sql", "requests", "Requests with SQL that breaks out of a value", INJECTION)
HTTP_SCRIPT: Final = _count("http_script", "requests", "Requests with browser script in a value", INJECTION)
HTTP_TRAVERSAL: Final = _count("http_traversal", "requests", "Requests that climb out of the web root", INJECTION)
HTTP_COMMAND: Final = _count("http_command", "requests", "Requests with a shell command or server code", INJECTION)
HTTP_UPLOAD: Final = _count("http_code_upload", "requests", "Uploads of a server-side script", INJECTION)
HTTP_OPAQUE: Final = _count("http_opaque_posts", "requests", "Forms whose one field is an encoded blob", COVERT)

# Remote control.
SHELL_OUTPUT: Final = _count("shell_output", "flows", "Connections on which the opener serves a command shell", COVERT)
RAW_PROGRAMS: Final = _count("raw_programs", "flows", "Windows programs fetched over a bare connection", COVERT)
TELNET_BEATS: Final = _count("telnet_beats", "packets", "Tiny binary messages where Telnet text belongs", COVERT)

# MQTT.
MQTT_CONNECTS: Final = _count("mqtt_connects", "messages", "MQTT connection requests", MQTT)
MQTT_CLIENTS: Final = _count("mqtt_new_clients", "ids", "MQTT client ids used for the first time")
MQTT_PUBLISHES: Final = _count("mqtt_publishes", "messages", "MQTT messages published", MQTT, False)
MQTT_BYTES: Final = _count("mqtt_published_bytes", "bytes", "Bytes of MQTT messages published", NO_LEAD, False, 100.0)
MQTT_TOPICS: Final = _count("mqtt_new_topics", "topics", "Topics published to for the first time", NO_LEAD, False)
MQTT_SYSTEM: Final = _count("mqtt_system_topics", "topics", "New topics published to in the broker's $SYS tree", MQTT)
MQTT_SUBSCRIBES: Final = _count("mqtt_subscribes", "messages", "MQTT subscription requests", MQTT)
MQTT_MALFORMED: Final = _count("mqtt_malformed", "messages", "MQTT messages that break the standard", MQTT)

# Modbus/TCP.
MODBUS_REQUESTS: Final = _count("modbus_requests", "requests", "Modbus requests", CONTROL, False)
MODBUS_WRITES: Final = _count("modbus_writes", "requests", "Modbus writes", NO_LEAD, False)
MODBUS_DIAGNOSTICS: Final = _count("modbus_diagnostics", "requests", "New diagnostic and identification requests")
MODBUS_FUNCTIONS: Final = _count("modbus_new_functions", "codes", "Function codes used for the first time")
MODBUS_UNITS: Final = _count("modbus_dead_units", "units", "New unit ids at a server, less those that gave data")
MODBUS_RANGES: Final = _count("modbus_new_ranges", "ranges", "Start addresses asked for for the first time")
MODBUS_EXCEPTIONS: Final = _count("modbus_exceptions", "responses", "Modbus requests refused", NO_LEAD, False)
MODBUS_MISSES: Final = _count("modbus_new_exceptions", "responses", "Refusals of requests made for the first time")
MODBUS_MALFORMED: Final = _count("modbus_malformed", "requests", "Modbus requests that break the standard")

# Sums of counters that tell of the same thing, so that a model with few features can still see all of them.
_sum("dead_hosts", "hosts", "New hosts and ARP targets, less those that answered", DEAD_PEERS, ARP_DEAD)
_sum(
    "odd_probes",
    "probes",
    "Packets, connections and web requests of kinds that only probe",
    *(ODD_FLAGS, ICMP_PROBES, WRONG_PROTOCOL, HTTP_SENSITIVE),
)
_sum(
    "http_injections",
    "requests",
    "Requests with SQL, script, traversal, commands or code",
    *(HTTP_SQL, HTTP_SCRIPT, HTTP_TRAVERSAL, HTTP_COMMAND, HTTP_UPLOAD),
)
_sum(
    "remote_control",
    "messages",
    "Shells served, programs fetched, heartbeats and encoded beacons",
    *(SHELL_OUTPUT, RAW_PROGRAMS, TELNET_BEATS, HTTP_OPAQUE),
)
_sum("dns_carriers", "queries", "DNS queries whose name or record type can carry data", DNS_LONG_NAMES, DNS_TEXT)
_sum("mqtt_improper", "messages", "Malformed MQTT messages, and new topics under $SYS", MQTT_MALFORMED, MQTT_SYSTEM)
_sum(
    "modbus_exploring",
    "requests",
    "New Modbus functions, diagnostics, dead units and refusals",
    *(MODBUS_FUNCTIONS, MODBUS_DIAGNOSTICS, MODBUS_UNITS, MODBUS_MISSES),
)

SHAPES: Final = [
    Feature("gap", "seconds", "Time since the device's previous row", 0.1),
    Feature("sent_size_mean", "bytes", "Mean size of the packets sent", 10.0),
    Feature("sent_size_spread", "bytes", "Standard deviation of the sizes sent", 10.0),
    Feature("sent_gap_mean", "milliseconds", "Mean time between the packets sent", 0.01),
    Feature("received_size_mean", "bytes", "Mean size of the packets received", 10.0),
    Feature("received_size_spread", "bytes", "Standard deviation of the sizes received", 10.0),
    Feature("received_gap_mean", "milliseconds", "Mean time between the packets received", 0.01),
]


def _trends(suffix: str, span: str) -> list[Feature]:
    features = [counter.feature for counter in COUNTERS if counter.trend]
    return [Feature(f"{f.name}_{suffix}", f.unit, f"{f.meaning}, over about {span}", f.step) for f in features]


FEATURES: Final = [
    *[counter.feature for counter in COUNTERS],
    *_trends("1m", "a minute"),
    *_trends("10m", "ten minutes"),
    *SHAPES,
]
COLUMN: Final = {feature.name: column for column, feature in enumerate(FEATURES)}
