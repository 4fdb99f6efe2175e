"""One incident, told in full."""

from pathlib import Path
from typing import NamedTuple

from edgeids.alerts.eve import Record
from edgeids.alerts.techniques import NAMES
from edgeids.catalogue import COLUMN, FEATURES
from edgeids.console.advice import advice_for
from edgeids.console.casebook import Case, Step
from edgeids.console.directory import Directory, Who
from edgeids.evidence.shelf import file_name

SPANS = {"1s": "in one second", "1m": "in about a minute", "10m": "in about ten minutes"}
# Where the catalogue's sentence is for someone who knows the features.
PLAIN = {
    "flows_opened": "Connections begun",
    "flows_alive": "Connections that were answered",
    "flows_refused": "Connections that were refused",
    "flows_half_open": "Connections that were never completed",
    "flows_held": "Connections opened and left open",
    "flows_stray": "TCP packets that belong to no connection",
    "flows_joined": "Connections already under way",
    "busiest_flow": "Packets in its busiest connection",
    "sent_unanswered": "Packets sent that got no answer",
    "received_unanswered": "Packets received that it did not answer",
    "sent_bytes": "Bytes sent",
    "received_bytes": "Bytes received",
    "retries": "Tries at a service that has never answered",
    "new_ports": "Ports tried for the first time",
    "new_services": "Services tried for the first time",
    "dead_peers": "Hosts tried that did not answer",
    "dead_hosts": "Hosts and addresses tried that did not answer",
    "services": "Different services tried",
    "dead_ports": "Ports tried that were not open",
    "dead_services": "Services tried that did not answer",
    "dead_system_ports": "Well-known ports tried that were not open",
    "dead_login_services": "Login services tried that did not answer",
    "dead_telnet_services": "Telnet services tried that did not answer",
    "dead_control_services": "Industrial services tried that did not answer",
    "inbound_flows": "Connections that others began with it",
    "inbound_dead": "Incoming connections never completed",
    "inbound_dead_peers": "New senders that completed no connection",
    "arp_dead_targets": "Addresses asked for by ARP that did not answer",
    "login_flows": "Connections to a login service",
    "http_unfinished": "Web requests left unfinished",
    "modbus_dead_units": "Modbus unit ids tried that gave no data",
}
LEARNERS = ("baseline", "telemetry")  # the detectors whose incidents can be accepted
UNACCEPTABLE = (9_300_026, 9_300_040, 9_300_042)


class Driver(NamedTuple):
    meaning: str
    span: str
    share: float
    value: float
    usual: float | None


class Account(NamedTuple):
    case: Case
    record: Record
    attacker: Who | None
    victim: Who | None
    meaning: str
    checks: list[str]
    drivers: list[Driver]
    later: list[Step]
    technique: str
    technique_name: str
    evidence: list[Path]
    can_accept: bool
    wireshark: str


def _meaning(feature: str) -> str:
    return PLAIN.get(feature) or FEATURES[COLUMN[feature]].meaning


def _who(record: Record, side: str, directory: Directory) -> Who | None:
    mac = record.get("ether", {}).get(f"{side}_mac")
    address = record.get(f"{side}_ip") or mac
    return directory.who(address, mac) if address else None


def _wireshark(case: Case, record: Record, ends: list[Who]) -> str:
    terms = []
    for who in ends if "dest_port" in record else ends[:1]:
        layer = "eth" if who.address == who.mac else "ipv6" if ":" in who.address else "ip"
        terms.append(f"{layer}.addr == {who.address}")
    span = f"frame.time_epoch >= {case.first_seen - 30:.0f} && frame.time_epoch <= {case.last_seen + 10:.0f}"
    return " && ".join([*terms, span]) if terms else ""


def account(case: Case, directory: Directory, evidence: Path | None) -> Account:
    record = case.record()
    alert, context = record["alert"], record["alert"]["context"]
    attacker, victim = _who(record, "src", directory), _who(record, "dest", directory)
    advice = advice_for(alert["signature_id"], alert["category"], context.get("operation"))
    ends = {
        "attacker": attacker.label if attacker else "the sender",
        "victim": victim.label if victim else "each device that it reached",
    }
    drivers = [
        Driver(_meaning(one["feature"]), SPANS[one["over"]], one["share"], one["value"], one["usual"])
        for one in context.get("drivers", ())
    ]
    technique = alert["metadata"]["mitre_technique_id"][0]
    files = [evidence / file_name(record["event_type"], one) for one in case.alert_ids] if evidence else []
    return Account(
        case,
        record,
        attacker,
        victim,
        advice.meaning,
        [step.format_map(ends) for step in advice.steps],
        drivers,
        [step for step in case.steps if step.explanation != context["explanation"]],
        technique,
        NAMES.get(technique, ""),
        [file for file in files if file.exists()],
        alert["metadata"]["detector"][0] in LEARNERS and alert["signature_id"] not in UNACCEPTABLE,
        _wireshark(case, record, [who for who in (attacker, victim) if who]),
    )
