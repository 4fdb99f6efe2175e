"""The `protocol` detector: facts that are wrong on any network."""

from collections.abc import Iterator

from edgeids.alerts.findings import Conversation, Finding, Party, Signature
from edgeids.bounded import Recent
from edgeids.detectors.base import Observations
from edgeids.detectors.takeover import Takeovers
from edgeids.protocols.facts import ArpClaim, DnsConflict, Malformed, Move
from edgeids.text import counted, duration, printable

DNS_SPOOFING = Signature(9_200_003, "DNS spoofing", "mitm", 1, "T1557")
MALFORMED = {
    "MQTT": Signature(9_200_004, "Malformed MQTT", "mqtt-abuse", 2, "T1499.004"),
    "Modbus": Signature(9_200_005, "Malformed Modbus", "ics-abuse", 2, "T0814"),
}

# One damaged message can be the capture's fault.
FAULTS = 3
FAULTS_WITHIN_S = 600
MAX_SENDERS = 4096


class ProtocolDetector:
    def __init__(self) -> None:
        self._takeovers = Takeovers()
        self._faults: Recent[tuple[str | None, str], list[float]] = Recent(MAX_SENDERS)

    def judge(self, seen: Observations) -> Iterator[Finding]:
        for fact in seen.facts:
            if isinstance(fact, ArpClaim):
                yield from self._takeovers.claim(fact)
            elif isinstance(fact, Move):
                yield from self._takeovers.move(fact)
            elif isinstance(fact, DnsConflict):
                yield _dns_spoofing(fact, self._forger(fact))
            elif isinstance(fact, Malformed):
                yield from self._malformed(fact)

    def _forger(self, fact: DnsConflict) -> str | None:
        """Both answers carry the server's address. Suspect a man in the middle, or else a station not asked."""
        suspects = [mac for mac in set(fact.macs) if self._takeovers.is_posing(mac, fact.ends.client_ip, fact.time)]
        suspects = suspects or [mac for mac in fact.macs if mac != fact.asked_mac]
        return suspects[0] if len(suspects) == 1 else None

    def _malformed(self, fact: Malformed) -> Iterator[Finding]:
        ends = fact.ends
        key = ends.client_ip, fact.protocol
        times = self._faults.put(key, [*(self._faults.get(key) or [])[1 - FAULTS :], fact.time])
        if len(times) == FAULTS and abs(fact.time - times[0]) <= FAULTS_WITHIN_S:
            yield Finding(
                time=fact.time,
                span=abs(fact.time - times[0]),
                signature=MALFORMED[fact.protocol],
                detector="protocol",
                explanation=f"{counted(FAULTS, 'message')} in {duration(fact.time - times[0])} broke the "
                f"{fact.protocol} standard; the last, to {ends.server_ip}, was {fact.fault}",
                attacker=Party(ends.client_ip, ends.client_mac),
                victim=Party(ends.server_ip, ends.server_mac),
                conversation=Conversation(ends.protocol, ends.client_port, ends.server_port),
            )


def _dns_spoofing(fact: DnsConflict, forger: str | None) -> Finding:
    first, second = (", ".join(answer[:3]) or "no address" for answer in fact.answers)
    blame = f"{forger} forged one in the name of {fact.ends.server_ip}" if forger else "who forged one cannot be told"
    return Finding(
        time=fact.time,
        signature=DNS_SPOOFING,
        detector="protocol",
        explanation=f"one query for {printable(fact.name, 80)} was answered twice, with {first} and {second}; {blame}",
        attacker=Party(mac=forger),
        victim=Party(fact.ends.client_ip, fact.ends.client_mac),
    )
