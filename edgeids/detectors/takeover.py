"""Tells an address taken over to intercept its traffic from failover, a replaced device or a duplicate address.

A change of owner alone proves nothing: all four look like that. A spoofer differs in that it *pushes* its claim with
replies that nobody asked for, and does so while it keeps an address of its own or poses as both ends of a talk.
"""

from collections.abc import Iterator

from msgspec import Struct

from edgeids.alerts.findings import Finding, Party, Signature
from edgeids.bounded import Recent
from edgeids.protocols.facts import ArpClaim, Move

ARP_SPOOFING = Signature(9_200_001, "ARP spoofing", "mitm", 1, "T1557.002")
DUPLICATE = Signature(9_200_002, "Duplicate address", "mitm", 3, "T1557.002", notice=True)

MAX_CLAIMS = 4096
FORGET_S = 300  # a claim not repeated for this long starts afresh
HANDOVER_S = 3  # the old owner may still be heard for this long after a failover
REDIRECT_S = 60


class Takeover(Struct):
    since: float
    last: float
    owner: str | None
    own_ip: str | None = None
    told: str | None = None
    directed: int = 0  # pushes to one host
    contested: int = 0  # pushes of any kind after the owner was heard again
    owner_heard: float | None = None  # when last, after any handover


def _finding(time: float, signature: Signature, attacker: Party, victim: Party, words: str, ip: str) -> Finding:
    return Finding(
        time=time,
        signature=signature,
        detector="protocol",
        explanation=words,
        attacker=attacker,
        victim=victim,
        context={"claimed_ip": ip},
    )


def _duplicate(time: float, ip: str, owner: str | None, claimant: str | None) -> Finding:
    words = f"{claimant} and {owner} both answer to {ip}"
    return _finding(time, DUPLICATE, Party(mac=claimant), Party(ip, owner), words, ip)


class Takeovers:
    def __init__(self) -> None:
        self._claims: Recent[tuple[str, str], Takeover] = Recent(MAX_CLAIMS)  # by claimant and address
        self._pushed: Recent[tuple[str, str], ArpClaim] = Recent(MAX_CLAIMS)  # by claimant and the host told

    def _current(self, mac: str | None, ip: str | None, time: float) -> Takeover | None:
        takeover = self._claims.get((mac, ip)) if mac and ip else None
        return takeover if takeover and abs(time - takeover.last) < FORGET_S else None

    def is_posing(self, mac: str | None, victim_ip: str | None, time: float) -> bool:
        """Whether the station has lately pushed a claim on this host."""
        push = self._pushed.get((mac, victim_ip)) if mac and victim_ip else None
        return push is not None and self._current(mac, push.ip, time) is not None

    def claim(self, claim: ArpClaim) -> Iterator[Finding]:
        rival = self._current(claim.previous_mac, claim.ip, claim.time)
        if rival and rival.owner == claim.mac:  # the owner, speaking up or being restored
            yield from self._owner_heard(rival, claim.time, claim.ip, claim.mac, claim.previous_mac, by_arp=True)
            return
        takeover = self._current(claim.mac, claim.ip, claim.time) or Takeover(claim.time, claim.time, None)
        self._claims.put((claim.mac, claim.ip), takeover)
        takeover.last = claim.time
        takeover.owner = takeover.owner or claim.previous_mac
        takeover.own_ip = claim.own_ip
        if not claim.unasked:
            if takeover.owner_heard and claim.time - takeover.owner_heard < HANDOVER_S and not takeover.directed:
                yield _duplicate(claim.time, claim.ip, takeover.owner, claim.mac)
            return
        takeover.contested += takeover.owner_heard is not None
        if claim.told:
            takeover.told = claim.told
            takeover.directed += 1
            if self._pushed.get((claim.mac, claim.told)) is None or takeover.directed == 1:
                self._pushed.put((claim.mac, claim.told), claim)

        mirror = self._current(claim.mac, claim.told, claim.time)
        if mirror and mirror.told == claim.ip and min(mirror.directed, takeover.directed) >= 2:
            words = f"told {claim.told} that it is {claim.ip}, and {claim.ip} that it is {claim.told}, unasked"
            yield self._spoofing(claim, claim.time, words + ": their traffic now passes through it")
        elif takeover.owner and takeover.own_ip and (takeover.directed >= 2 or takeover.contested >= 3):
            words = f"keeps telling {claim.told or 'every host'}, unasked, that it is {claim.ip}"
            yield self._spoofing(claim, claim.time, f"{words}, which belongs to {takeover.owner}")

    def move(self, move: Move) -> Iterator[Finding]:
        rival = self._current(move.previous_mac, move.ip, move.time)
        if rival and rival.owner == move.mac:
            yield from self._owner_heard(rival, move.time, move.ip, move.mac, move.previous_mac, by_arp=False)
        # The gateway's own address may never be seen, but what lay behind it now arrives from the claimant.
        push = self._pushed.get((move.mac, move.peer_ip)) if move.peer_ip else None
        if push and push.ip != move.ip and 0 <= move.time - push.time < REDIRECT_S:
            words = (
                f"told {push.told}, unasked, that it is {push.ip}, and now relays what came from {move.previous_mac}"
            )
            yield self._spoofing(push, move.time, words)

    def _owner_heard(
        self, takeover: Takeover, time: float, ip: str, owner: str, claimant: str | None, by_arp: bool
    ) -> Iterator[Finding]:
        if time - takeover.since <= HANDOVER_S:
            return
        takeover.owner_heard = time
        if by_arp and not takeover.directed and time - takeover.last < HANDOVER_S < takeover.last - takeover.since:
            yield _duplicate(time, ip, owner, claimant)

    def _spoofing(self, claim: ArpClaim, time: float, words: str) -> Finding:
        # An address that the station has also pushed is one more that it stole, not its own.
        other = self._current(claim.mac, claim.own_ip, time)
        own_ip = None if claim.own_ip == claim.told or (other and (other.directed or other.owner)) else claim.own_ip
        finding = _finding(
            time, ARP_SPOOFING, Party(mac=claim.mac), Party(claim.told or claim.ip), f"{claim.mac} {words}", claim.ip
        )
        if own_ip:
            finding.context["also_uses_ip"] = own_ip
        return finding
