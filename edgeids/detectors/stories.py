"""Says in plain words what the model saw. A story never decides whether there is an alert, only how it is told.

Of the stories for a window's class, the one with the most evidence for its kind is told.
"""

from math import expm1
from string import Formatter
from typing import NamedTuple

from edgeids import catalogue as c
from edgeids.alerts.findings import Signature
from edgeids.features.windows import Window
from edgeids.models.bundle import FLOODED
from edgeids.text import duration

LEISURELY_S = 60
BURST = 5
MOST = 0.7


class Story(NamedTuple):
    signature: Signature
    counter: str  # the evidence
    usual: float  # how much of it makes a typical case, to compare stories by
    lead: int  # where to look for the victim
    # Fields: `target`; `span`; `counter:noun`, as "3 nouns"; `part/whole`, as a percentage. Clauses after the
    # first are left out when their count is zero.
    words: str

    @property
    def one_flow(self) -> bool:
        return self.lead in (c.INJECTION, c.COVERT)

    def counts(self, window: Window) -> dict[str, int]:
        fields = [field for _, field, _, _ in Formatter().parse(self.words) if field]
        return {name: _total(window, name) for field in fields for name in field.split("/") if name in c.COLUMN}

    def _span(self, window: Window) -> str:
        """A quiet device's last rows reach back for minutes, which would make a burst sound leisurely."""
        total = window.total(c.COLUMN[self.counter])
        if window.span < LEISURELY_S or total < BURST or not self.words.partition(";")[0].endswith("{span}"):
            return duration(window.span)
        seconds = 1.0
        for row in reversed(range(c.ROWS)):
            total -= _value(window, row, self.counter) / MOST
            if total <= 0 and seconds < window.span / 10:
                return f"{duration(window.span)}, most of them in the last {duration(seconds)}"
            seconds += _value(window, row, "gap")
        return duration(window.span)

    def tell(self, window: Window) -> str:
        target = window.target(self.lead)
        plain = {"target": (target and target.ip) or "several hosts", "span": self._span(window)}
        told: list[str] = []
        for clause in self.words.split("; "):
            text, is_empty = "", False
            for literal, field, noun, _ in Formatter().parse(clause):
                text += literal
                if field in plain:
                    text += plain[field]
                elif field:
                    part, _, whole = field.partition("/")
                    number = _total(window, part)
                    is_empty = is_empty or not number
                    text += _share(number, _total(window, whole)) if whole else _amount(number, noun or "")
            if not (told and is_empty):
                told.append(text)
        return "; ".join(told)


def _total(window: Window, name: str) -> int:
    return round(window.total(c.COLUMN[name]))


def _value(window: Window, row: int, name: str) -> float:
    column = c.COLUMN[name]
    return c.FEATURES[column].step * expm1(window.levels[row * len(c.FEATURES) + column] / c.LEVELS_PER_E)


def _share(part: int, whole: int) -> str:
    return f"{min(part / max(whole, 1), 1):.0%}"


def _amount(number: int, noun: str) -> str:
    one, _, many = noun.partition("|")
    return f"{number:,} {one if number == 1 else many or one + 's'}" if noun else f"{number:,}"


def _told(family: str, first_id: int, severity: int, *rows: tuple[str, str, str, float, int, str]) -> list[Story]:
    """Ids follow the order of the rows: add new ones at the end. The first row serves when no other fits."""
    return [
        Story(Signature(first_id + n, title, family, severity, technique), counter, usual, lead, words)
        for n, (title, technique, counter, usual, lead, words) in enumerate(rows)
    ]


_VOLUME = "{sent_packets:packet} sent and {received_packets} received in {span}"
_REFUSED = "{flows_refused/flows_opened} refused"

# fmt: off
STORIES = {
    "recon": _told(
        "recon", 9_100_100, 3,
        ("Network probing", "T1046", "sent_packets", 1e12, c.PROBING, _VOLUME + ", in a pattern typical of probing"),
        ("Port scan", "T1046", "dead_ports", 10, c.PROBING,
         "{new_ports:port} tried on {target} in {span}; " + _REFUSED + "; {flows_alive} open"),
        ("Host sweep", "T1018", "dead_peers", 10, c.PROBING,
         "{new_peers:host} probed in {span}; {dead_peers} did not answer or refused"),
        ("ARP sweep", "T1018", "arp_dead_targets", 20, c.NO_LEAD,
         "{arp_new_targets:address|addresses} asked for by ARP in {span}; {arp_dead_targets} not seen to answer"),
        ("Operating system fingerprinting", "T1082", "icmp_probes", 1, c.PROBING,
         "{icmp_probes:unusual ICMP request} to {target} in {span}; {odd_flags:TCP packet} with impossible flags"),
        ("Web vulnerability scan", "T1595.002", "http_new_paths", 20, c.WEB,
         "{http_new_paths:different path} requested from {target} in {span}; {http_rejected/http_requests} rejected; "
         "{http_sensitive} for backups, secrets or admin scripts"),
        ("Windows account and share enumeration", "T1087", "smb_ipc_sessions", 5, c.LOGINS,
         "{smb_ipc_sessions:session} opened to the management share of {target} in {span}"),
        ("Service probing", "T1046", "wrong_protocol", 3, c.PROBING,
         "{wrong_protocol:connection} to {target} in {span} spoke a protocol that does not belong on the port"),
        ("Stealth scan", "T1046", "odd_flags", 20, c.PROBING,
         "{odd_flags:TCP packet} with impossible flags sent to {target} in {span}"),
        ("Repeated scan", "T1046", "retries", 100, c.PROBING,
         "{retries:more try|more tries} in {span} at services of {target} that have never answered; " + _REFUSED),
    ),
    "dos": _told(
        "dos", 9_100_200, 2,
        ("Packet flood", "T1498.001", "sent_packets", 2000, c.LOAD,
         "{sent_packets:packet} sent to {target} in {span}; {sent_unanswered/sent_packets} unanswered"),
        ("SYN flood", "T1499.001", "sent_syns", 200, c.LOAD,
         "{sent_syns:connection request} sent to {target} in {span}; {flows_half_open/flows_opened} never completed"),
        ("UDP flood", "T1498.001", "sent_udp", 500, c.LOAD, "{sent_udp:UDP packet} sent to {target} in {span}"),
        ("Ping flood", "T1498.001", "sent_echoes", 200, c.LOAD, "{sent_echoes:ping} sent to {target} in {span}"),
        ("ICMP error flood", "T1498.001", "sent_stray_errors", 200, c.LOAD,
         "{sent_stray_errors:ICMP error} sent to {target} in {span}, about traffic that was never seen"),
        ("HTTP flood", "T1499.002", "http_requests", 100, c.WEB,
         "{http_requests:web request} sent to {target} in {span}"),
        ("Slow HTTP attack", "T1499.002", "http_unfinished", 5, c.WEB,
         "{http_unfinished:web request} to {target} begun in {span} and left unfinished, tying up its connections"),
        ("Connection exhaustion", "T1499.001", "flows_held", 50, c.LOAD,
         "{flows_held:connection} to {target} opened in {span} and left open"),
    ),
    FLOODED: _told(
        "dos", 9_100_300, 2,
        ("Flood from many sources", "T1498.001", "received_packets", 400, c.NO_LEAD,
         "{received_packets:packet} received in {span}; {inbound_new_peers:new source}, which may be forged; "
         "the true sender cannot be told"),
        ("SYN flood from forged sources", "T1499.001", "received_syns", 100, c.NO_LEAD,
         "{received_syns:connection request} received in {span}; {inbound_dead_peers:source} never completed one, "
         "and are probably forged; the true sender cannot be told"),
        ("Reflection flood", "T1498.002", "received_stray_replies", 100, c.NO_LEAD,
         "{received_stray_replies:reply|replies} received in {span} to requests that this host never sent; "
         "they come from {inbound_new_peers:reflector}; the true sender cannot be told"),
    ),
    "bruteforce": _told(
        "bruteforce", 9_100_400, 2,
        ("Repeated logins", "T1110", "login_flows", 30, c.LOGINS,
         "{login_flows:connection} to a login service of {target} in {span}; {login_failures:login} refused"),
        ("Password guessing", "T1110.001", "login_failures", 3, c.LOGINS,
         "{login_failures:login} refused by {target} in {span}; {new_credentials:different credential} tried; "
         "{login_successes} accepted"),
        ("Password guessing", "T1110.001", "new_credentials", 4, c.LOGINS,
         "{new_credentials:different credential} tried on {target} in {span}; {login_failures} seen to be refused"),
    ),
    "injection": _told(
        "injection", 9_100_500, 2,
        ("Web attack", "T1190", "http_requests", 1e9, c.WEB,
         "{http_requests:web request} to {target} in {span}, in a pattern typical of an attack on the application"),
        ("SQL injection", "T1190", "http_sql", 1, c.INJECTION,
         "{http_sql:request} to {target} in {span} had SQL where a value belongs"),
        ("Cross-site scripting", "T1190", "http_script", 1, c.INJECTION,
         "{http_script:request} to {target} in {span} had browser script where a value belongs"),
        ("Path traversal", "T1190", "http_traversal", 1, c.INJECTION,
         "{http_traversal:request} to {target} in {span} reached for files outside the web root"),
        ("Command injection", "T1190", "http_command", 1, c.INJECTION,
         "{http_command:request} to {target} in {span} had a shell command or server code where a value belongs"),
        ("Web shell upload", "T1505.003", "http_code_upload", 0.5, c.INJECTION,
         "{http_code_upload:server-side script} uploaded to {target} in {span}"),
    ),
    "malware": _told(
        "malware", 9_100_600, 1,
        ("Malware traffic", "T1071", "sent_packets", 1e12, c.LOAD, _VOLUME + ", in a pattern typical of malware"),
        ("Botnet spreading", "T1210", "dead_telnet_services", 5, c.PROBING,
         "{dead_telnet_services:Telnet service} tried in {span} on hosts that do not offer one, as a worm does"),
        ("Botnet heartbeat", "T1095", "telnet_beats", 2, c.COVERT,
         "{telnet_beats:tiny binary message} sent to {target} in {span}, on a Telnet port with no Telnet session"),
        ("DNS tunnel", "T1071.004", "dns_long_names", 5, c.DNS,
         "{dns_long_names:different name} long enough to carry data asked for through {target} in {span}"),
        ("Commands over DNS", "T1071.004", "dns_text_queries", 10, c.DNS,
         "{dns_text_queries:query|queries} for free-text DNS records sent through {target} in {span}"),
        ("Reverse shell", "T1059", "shell_output", 0.2, c.COVERT,
         "opened a connection to {target} and served it a command shell"),
        ("Program pushed over a bare connection", "T1105", "raw_programs", 0.2, c.COVERT,
         "opened a connection to {target} and was sent a Windows program with no transfer protocol around it"),
        ("Encoded web beacon", "T1071.001", "http_opaque_posts", 1, c.COVERT,
         "{http_opaque_posts:form} holding nothing but an encoded blob posted to {target} in {span}"),
    ),
    "mqtt-abuse": _told(
        "mqtt-abuse", 9_100_700, 2,
        ("MQTT publish flood", "T1499.003", "mqtt_publishes", 500, c.MQTT,
         "{mqtt_publishes:message} published to {target} in {span}; {mqtt_published_bytes:byte} in all"),
        ("MQTT flood of large messages", "T1499.003", "mqtt_published_bytes", 500_000, c.MQTT,
         "{mqtt_published_bytes:byte} published to {target} in {span}, in {mqtt_publishes:message}"),
        ("MQTT connection flood", "T1499.002", "mqtt_connects", 20, c.MQTT,
         "{mqtt_connects:MQTT session} requested from {target} in {span}; {flows_held} left open"),
        ("Malformed MQTT", "T1499.004", "mqtt_malformed", 1, c.MQTT,
         "{mqtt_malformed:message} sent to {target} in {span} broke the MQTT standard"),
        ("MQTT subscription flood", "T1499.003", "mqtt_subscribes", 200, c.MQTT,
         "{mqtt_subscribes:subscription request} sent to {target} in {span}"),
        ("Forged broker status", "T1565.002", "mqtt_system_topics", 0.5, c.MQTT,
         "{mqtt_system_topics:topic} under $SYS, which is the broker's own, published to on {target} in {span}"),
    ),
    "ics-abuse": _told(
        "ics-abuse", 9_100_800, 2,
        ("Modbus flood", "T0814", "modbus_requests", 2000, c.CONTROL,
         "{modbus_requests:Modbus request} sent to {target} in {span}; {modbus_writes} of them writes"),
        ("Modbus unit scan", "T0846", "modbus_dead_units", 5, c.CONTROL,
         "{modbus_dead_units:unit id} that gave no data tried on {target} in {span}"),
        ("Modbus function scan", "T0888", "modbus_new_functions", 6, c.CONTROL,
         "{modbus_new_functions:different function code} tried on {target} in {span}; {modbus_exceptions} refused"),
        ("Modbus register scan", "T0861", "modbus_new_ranges", 40, c.CONTROL,
         "{modbus_new_ranges:different address|different addresses} asked of {target} in {span}; "
         "{modbus_exceptions/modbus_requests} refused"),
        ("Modbus diagnostics probing", "T0888", "modbus_diagnostics", 8, c.CONTROL,
         "{modbus_diagnostics:kind|kinds} of diagnostic and identification request sent to {target} in {span}"),
    ),
    "mitm": _told(
        "mitm", 9_100_900, 1,
        ("Traffic interception", "T1557", "sent_packets", 1, c.LOAD, _VOLUME + ", as in an interception"),
    ),
}
# fmt: on


def best_story(class_name: str, window: Window) -> Story:
    return max(STORIES[class_name], key=lambda story: _total(window, story.counter) / story.usual)
