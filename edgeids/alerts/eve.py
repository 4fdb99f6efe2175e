"""Records in Suricata's EVE format, which EveBox, Wazuh and Filebeat read. docs/alerts.md lists the fields."""

import struct
from base64 import b64encode
from datetime import datetime, timedelta, timezone
from hashlib import sha1
from ipaddress import ip_address
from typing import Any

from edgeids.alerts.findings import Conversation
from edgeids.alerts.incidents import Alert

Record = dict[str, Any]

PROTOCOLS = {6: "TCP", 17: "UDP"}
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
LAST_SECOND = 253_402_300_799  # of the year 9999; a damaged capture can claim any time


def timestamp(seconds: float) -> str:
    return (EPOCH + timedelta(seconds=min(max(seconds, 0), LAST_SECOND))).strftime("%Y-%m-%dT%H:%M:%S.%f+0000")


def community_id(source: str, destination: str, conversation: Conversation) -> str:
    """Version 1 of the Community ID flow hash, with seed 0."""
    ends = (ip_address(source).packed, conversation.src_port), (ip_address(destination).packed, conversation.dest_port)
    (low, low_port), (high, high_port) = sorted(ends)
    flow = b"\0\0" + low + high + struct.pack("!BxHH", conversation.protocol, low_port, high_port)
    return "1:" + b64encode(sha1(flow, usedforsecurity=False).digest()).decode()


def _known(**fields: Any) -> Record:
    return {name: value for name, value in fields.items() if value}


def alert_record(alert: Alert, sensor: str) -> Record:
    incident, finding, reason = alert
    signature, attacker, victim = finding.signature, finding.attacker, finding.victim
    record: Record = {
        "timestamp": timestamp(finding.time),
        "event_type": "notice" if signature.notice else "alert",
        "host": sensor,
        **_known(src_ip=attacker.ip, dest_ip=victim.ip, ether=_known(src_mac=attacker.mac, dest_mac=victim.mac)),
    }
    flow = finding.conversation
    if flow and flow.protocol in PROTOCOLS and attacker.ip and victim.ip:
        record["src_port"], record["dest_port"] = flow.src_port, flow.dest_port
        record["proto"] = PROTOCOLS[flow.protocol]
        record["community_id"] = community_id(attacker.ip, victim.ip, flow)
    record["alert"] = {
        "action": "allowed",
        "gid": 1,
        "signature_id": signature.id,
        "rev": 1,
        "signature": signature.title,
        "category": signature.family,
        "severity": signature.severity,
        "metadata": {
            "family": [signature.family],
            "detector": [finding.detector],
            "mitre_technique_id": [signature.technique],
        },
        "context": {
            "incident_id": incident.id,
            "alert_id": f"{incident.id}-{incident.alerts}",
            "reason": reason,
            "explanation": finding.explanation,
            "confidence": round(finding.confidence, 3),
            "first_seen": timestamp(incident.first_seen),
            "count": incident.count,
            "attackers": list(incident.attackers),
            "victims": list(incident.victims),
            **finding.context,
        },
    }
    return record


def stats_record(time: float, sensor: str, packets: int, octets: int, counters: dict[str, Any]) -> Record:
    stats = {"decoder": {"pkts": packets, "bytes": octets}, "edgeids": counters}
    return {"timestamp": timestamp(time), "event_type": "stats", "host": sensor, "stats": stats}
