"""Makes one recording into many: another pace, a longer run, more hosts, forged sources, an outage."""

from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeids.decode.packet import ACK, FIN, RST, SYN, TCP
from edgeids_trainer.compose.packets import ARP, BROADCAST, Packets, join, merge
from edgeids_trainer.lab.scenario import Act, log_uniform

MAX_PACKETS = 16_000  # for one act, unless its first seconds alone need more
MAX_RATE = 6000  # packets a second from all the copies of an act
PAUSES = (20, 10_000)  # seconds before an encore
ROUTER_MAC = 0x02FF_0000_0001
REFLECTORS = (53, 123, 161, 389, 500, 1900, 3702, 11211, 47808, 80, 443, 37810, 10074)


class Place(NamedTuple):
    address: int
    mac: int


def own_mac(addresses: NDArray[np.integer]) -> NDArray[np.uint64]:
    return addresses.astype(np.uint64) | np.uint64(0x0200 << 32)


def new_place(rng: Random) -> Place:
    address = 0x0A00_0000 | rng.getrandbits(24)
    return Place(address, 0x0200 << 32 | address)


def _own(packets: Packets, column: str) -> NDArray[np.uint32]:
    """The actor's side of `src` or `src_port`."""
    return np.where(packets["out"], packets[column], packets[column.replace("src", "dst")])


def _put(packets: Packets, column: str, values: NDArray[np.generic] | int, of_actor: bool) -> None:
    sends = packets["out"] == of_actor
    opposite = column.replace("src", "dst")
    packets[column] = np.where(sends, values, packets[column])
    keeps = sends | (packets["dst_mac"] == BROADCAST) if column == "src_mac" else sends
    packets[opposite] = np.where(keeps, packets[opposite], values)


def _without_arp(packets: Packets) -> Packets:
    return packets.compress(packets["protocol"] != ARP)


def peers(packets: Packets) -> NDArray[np.uint32]:
    return np.where(packets["out"], packets["dst"], packets["src"])


def place(packets: Packets, actor: Place, offset: int, routed: bool) -> Packets:
    """A copy between `actor` and peers whose addresses are shifted by `offset`."""
    packets = _without_arp(packets) if routed else join([packets])
    others = 0x0A00_0000 | ((peers(packets) + np.uint32(offset)) & 0xFF_FFFF)
    _put(packets, "src", others, False)
    _put(packets, "src_mac", np.full(len(packets), ROUTER_MAC, np.uint64) if routed else own_mac(others), False)
    _put(packets, "src", actor.address, True)
    _put(packets, "src_mac", np.full(len(packets), actor.mac, np.uint64), True)
    return packets


def pace(packets: Packets, act: Act, rng: Random) -> tuple[Packets, float]:
    """A copy at another speed, and how long it lasts. Slowing it lengthens the pauses, and not the round trips."""
    packets, numbers = packets.copy(), np.random.default_rng(rng.getrandbits(32))
    gaps = np.diff(packets["time"], prepend=packets["time"][0])
    recorded = max(gaps.sum(), 1e-4)
    wanted = packets["out"].sum() / log_uniform(rng, act.rate) if act.rate else recorded * log_uniform(rng, (0.5, 5))
    opens = packets["flags"] & SYN != 0
    begins = packets["out"] & (opens | (packets["has_data"] & (gaps > 0.001)) | (packets["protocol"] != TCP))
    if not opens.any() or begins.sum() < 3:
        begins = packets["out"] & (packets["has_data"] | ~opens.any() | opens)
    if wanted > recorded and begins.any():
        bursty = gaps + gaps.mean() / 10
        shares = rng.choice([np.ones(len(gaps)), numbers.exponential(size=len(gaps)), bursty]) * begins
        shares[: begins.argmax() + 1] *= begins.sum() == 1
        gaps = gaps + (wanted - recorded) * shares / shares.sum()
    else:
        gaps = gaps * wanted / recorded
    gaps[:12] += ~packets["out"][:12] * min(log_uniform(rng, (1e-4, 0.2)), wanted / 20)  # a slow link's first replies
    packets["time"] = gaps.cumsum()
    return packets, float(packets["time"][-1] * (1 + 1 / max(begins.sum(), 1)))


def other_ports(packets: Packets, rng: Random) -> None:
    ports = _own(packets, "src_port").astype(np.int64)
    _put(packets, "src_port", np.where(ports < 1024, ports, 1024 + (ports + rng.randrange(64000)) % 64512), True)


def repeat(packets: Packets, period: float, seconds: float, roam: bool, rng: Random, limit: int) -> Packets:
    rounds = []
    for number in range(max(min(int(np.ceil(seconds / period)), limit // len(packets) + 1, 300), 1)):
        again = _without_arp(packets) if number else join([packets])
        again["time"] += number * period
        if number:
            other_ports(again, rng)
        if roam:
            _put(again, "src", peers(again) + np.uint32(number << 10), False)
        rounds.append(again)
    joined = join(rounds)
    return joined[joined["time"] <= seconds][:limit] if (joined["time"] <= seconds).sum() > 35 else joined[:limit]


def with_encores(packets: Packets, rng: Random) -> Packets:
    """The same again, minutes or hours later. A plant's peers are seldom new, as they all are when a scene begins."""
    rounds = [packets]
    for _ in range(rng.choice([1, 1, 2])):
        again = packets.copy()
        again["time"] = again["time"] * log_uniform(rng, (0.7, 1.4)) + rounds[-1]["time"][-1] + log_uniform(rng, PAUSES)
        other_ports(again, rng)
        rounds.append(again)
    return join(rounds)


def _unanswered(packets: Packets) -> Packets:
    """What is left of an act if its peer is switched off."""
    return packets.compress(packets["out"] & ((packets["protocol"] != TCP) | (packets["flags"] & SYN != 0)))


def interrupt(packets: Packets, retries: Packets, rng: Random) -> Packets:
    """The server goes away, the client tries again and again, and then everything starts afresh."""
    opening = packets[packets["out"] & (packets["flags"] == SYN)][:1]
    if not len(opening):
        return packets
    before = packets[: rng.randint(len(packets) // 8, len(packets) // 2) + 4]
    retries = retries[retries["protocol"] == TCP][: rng.randint(2, 40)].copy()
    _put(retries, "src", peers(opening)[0], False)
    _put(retries, "src_port", int(opening["dst_port"][0]), False)
    retries["time"] = before["time"][-1] + (retries["out"].cumsum() * log_uniform(rng, (0.3, 5)))
    after = packets[: len(packets) // 2 + 4].copy()
    after["time"] += retries["time"][-1] + 1
    other_ports(after, rng)
    return join([before, retries, after])


def forge(packets: Packets, act: Act, rng: Random) -> Packets:
    """Gives each packet of the actor, and what answers it, a source drawn from a crowd."""
    assert act.forged
    packets, numbers = _without_arp(packets), np.random.default_rng(rng.getrandbits(32))
    is_piece = ~packets["has_ports"] & np.isin(packets["protocol"], (6, 17))
    turn = np.maximum((packets["out"] & ~is_piece).cumsum() - 1, 0)
    crowd = numbers.integers(0, int(log_uniform(rng, act.forged)), len(packets))[turn]
    _put(packets, "src", (0x0B00_0000 + crowd * 2654435761 % 0x7000_0000).astype(np.uint32), True)
    _put(packets, "src_mac", np.full(len(packets), ROUTER_MAC, np.uint64), True)
    if act.reflected:
        _put(packets, "src_port", rng.choice(REFLECTORS), True)
    return packets


class Varied(NamedTuple):
    packets: Packets
    copies: int


def vary(clip: Packets, act: Act, actor: Place, rng: Random, retries: Packets | None) -> Varied:
    """`retries`, a recording of refused connections, makes an outage possible."""
    if act.cut_end:
        closes = np.flatnonzero((clip["flags"] & (FIN | RST) != 0) & (np.arange(len(clip)) > len(clip) // 3))
        clip = clip[: closes[0]] if len(closes) else clip
    clip, period = pace(clip, act, rng)
    spreads_out = act.fan_in == (1, 1) or (act.fan_out != (1, 1) and rng.random() < 0.6)
    copies = round(log_uniform(rng, act.fan_out if spreads_out else act.fan_in))
    rate = clip["out"].sum() / period
    copies = max(min(copies, int(MAX_RATE * (1 if spreads_out else 3) / rate)), 1)
    limit = max(MAX_PACKETS // copies, int(min(len(clip) / period * 2.5, 60_000 / copies)), 40)
    if act.seconds:
        period += log_uniform(rng, act.pause) if act.pause else 0
        clip = repeat(clip, period, log_uniform(rng, act.seconds), act.roam, rng, limit)
    clip = clip[:limit]
    if retries is not None and act.seconds and rng.random() < 0.15:
        clip = interrupt(clip, retries, rng)

    routed, offset = rng.random() < act.routed, rng.getrandbits(24)
    stagger = log_uniform(rng, (0.001, max(min(clip["time"][-1], 60), 0.002)))
    down = rng.choice([0, 0, 0.03, 0.15]) if retries is not None and copies > 3 else 0
    parts = []
    for number in range(copies):
        part = _unanswered(clip) if rng.random() < down else clip
        if spreads_out:
            part = place(part, actor, offset + 1031 * number, routed)
            other_ports(part, rng)
        else:
            part = place(part, new_place(rng) if number else actor, offset, routed)
        part["time"] += stagger * number / copies
        parts.append(part)
    packets = merge(parts)
    if act.to_group:
        packets = packets[packets["out"] & (packets["protocol"] != ARP)]
        packets["dst"], packets["dst_mac"] = rng.choice([0xFFFF_FFFF, 0xE000_00FB, 0xEFFF_FFFA]), BROADCAST
    return Varied(forge(packets, act, rng) if act.forged else packets, copies)


def degrade(packets: Packets, rng: Random, one_way: float) -> Packets:
    """What mirror ports and capture tools do to traffic. `one_way` is the chance of losing a direction."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    if rng.random() < one_way:
        packets = packets[packets["out"] == (rng.random() < 0.75)]
    if rng.random() < 0.06:
        packets["size"] = np.minimum(packets["size"], rng.choice([54, 58, 68, 96, 128]))
    if rng.random() < 0.08:
        packets = packets[numbers.random(len(packets)) > log_uniform(rng, (0.001, 0.05))]
    if rng.random() < 0.03 and len(packets) < MAX_PACKETS:
        packets = packets.repeat(2)
    if rng.random() < 0.03:  # a capture filter that let through only the packets with data
        packets = packets[packets["has_data"] | (packets["flags"] & ACK == 0) & packets["hostile"]]
    return packets
