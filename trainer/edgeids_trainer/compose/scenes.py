"""Draws a scene: one act in the foreground, innocent ones around it, and perhaps a real capture behind."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from ipaddress import IPv4Address
from pathlib import Path
from random import Random

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from edgeids.decode.addresses import mac_text
from edgeids.decode.packet import TCP, Frames
from edgeids.models.bundle import FLOODED, NORMAL
from edgeids.sources.frames.pcap import Pcap
from edgeids_trainer.compose.forgery import FORGERIES
from edgeids_trainer.compose.packets import ARP, FRAMES, Packets, from_frames, load, merge, pcap
from edgeids_trainer.compose.variation import ROUTER_MAC, Place, degrade, new_place, peers, vary, with_encores
from edgeids_trainer.datasets.examples import Attack, Played
from edgeids_trainer.lab.plant import Recording, read_index
from edgeids_trainer.lab.scenario import Act, acts, log_uniform

START = 1_700_000_000.0
FEWEST_PACKETS = 4  # a recording with fewer shows a tool that failed
BACKGROUND_PACKETS = 6000
# A mirror port that shows one direction makes polling many hosts over UDP or ICMP the very picture of a sweep.
# Nothing can tell them apart, so neither is taught as the other.
ONE_WAY_COPIES = 8


@lru_cache(maxsize=1)
def _loaded(plant: Path) -> dict[Path, Packets]:
    """One plant's captures are held at a time; scenes come plant by plant."""
    FRAMES.clear()
    return {}


@cache
def _recordings(plant: Path) -> dict[str, list[Recording]]:
    by_act = defaultdict(list)
    for recording in read_index(plant):
        by_act[recording.act].append(recording)
    return by_act


def _address(value: int) -> str:
    return str(IPv4Address(int(value)))


class Scene(Struct, frozen=True):
    """An example that is made when it is played, always the same for the same fields."""

    name: str  # the act in the foreground
    seed: str
    plant: Path
    split: str
    backgrounds: Sequence[Path] = ()
    unused_tools: Sequence[str] = ()

    def play(self) -> Played:
        data, attacks = self.compose()

        def frames() -> Iterator[Frames]:
            reader = Pcap()
            reader.feed(data)
            yield reader

        return Played(frames, attacks)

    def compose(self) -> tuple[bytes, list[Attack]]:
        """A pcap file, and the attack in it if there is one."""
        rng = Random(self.seed)
        if self.name in FORGERIES:
            return self._forgery(rng)
        act, actor = acts()[self.name], new_place(rng)
        parts = []
        if self.backgrounds and rng.random() < 0.3:
            parts.append(self._real_traffic(rng))
            senders = parts[0][(parts[0]["protocol"] < ARP) & (parts[0]["src"] != 0)]
            if len(senders) and rng.random() < 0.7:  # an existing device, and not a new one
                sender = senders[rng.randrange(len(senders))]
                actor = Place(int(sender["src"]), int(sender["src_mac"]))
        elif rng.random() < 0.15:
            actor = Place(actor.address, ROUTER_MAC)
        front = self._perform(act, actor, rng)
        if not len(front):
            return pcap(front, START), []
        if rng.random() < (0.6 if act.family == NORMAL else 0.25):
            front = with_encores(front, rng)
        target = Place(int(peers(front)[-1]), 0x0200 << 32 | int(peers(front)[-1]))
        innocent = [other for other in acts().values() if other.family == NORMAL]
        # Many at once on one address is what a busy router with address translation looks like.
        for other in rng.choices(innocent, [act.weight for act in innocent], k=rng.choice([0, 0, 0, 1, 1, 2, 5])):
            parts.append(self._perform(other, target if rng.random() < 0.25 or act.forged else actor, rng)[:6000])
        longest = max((part["time"][-1] for part in parts if len(part)), default=0)
        front["time"] += rng.uniform(0, min(longest, 300) * 0.8)
        if rng.random() < 0.02 and not act.forged:  # captured on loopback
            front = front[peers(front) == target.address]
            front["src"] = front["dst"] = actor.address
            front["src_mac"] = front["dst_mac"] = 0
        packets = merge([front, *parts])
        moments = packets["time"][packets["hostile"]] + START
        if act.family == NORMAL:
            return pcap(packets, START), []
        attackers = [] if act.family == FLOODED else [_address(actor.address)]
        victims = [_address(peer) for peer in np.unique(peers(front))[:300]]
        span = moments[[0, -1]] if len(moments) else front["time"][[0, -1]] + START  # only its replies may be left
        return pcap(packets, START), [Attack(act.family, attackers, victims, span[0], span[1], moments)]

    def _load(self, path: Path) -> Packets:
        loaded = _loaded(self.plant)
        if path not in loaded:
            loaded[path] = load(path)
        return loaded[path]

    def _draw(self, name: str, rng: Random) -> Packets | None:
        usable = [recording for recording in _recordings(self.plant)[name] if recording.tool not in self.unused_tools]
        for recording in rng.sample(usable, len(usable)):
            clip = self._load(self.plant / recording.file)
            clip["out"] = clip["src"] == int(IPv4Address(recording.actor))
            if len(clip) >= FEWEST_PACKETS:
                return clip
        return None

    def _perform(self, act: Act, actor: Place, rng: Random) -> Packets:
        clip, is_innocent = self._draw(act.name, rng), act.family == NORMAL
        if clip is None:
            return from_frames([])
        retries = self._draw("retries", rng) if is_innocent else None
        has_retries = retries is not None and (retries["protocol"] == TCP).any()
        packets, copies = vary(clip, act, actor, rng, retries if has_retries else None)
        packets["hostile"] = packets["out"] & (not is_innocent)
        if rng.random() < (0.35 if is_innocent else 0.08):  # the capture starts in the middle
            packets = packets[rng.randrange(len(packets) // 2 + 1) :]
        is_telling = (copies <= ONE_WAY_COPIES and not act.roam) or (clip["protocol"] == TCP).any()
        packets = degrade(packets, rng, (0.12 if is_telling else 0) if is_innocent else 0.25)
        packets["time"] -= packets["time"][:1].sum()
        return packets

    def _real_traffic(self, rng: Random) -> Packets:
        packets = self._load(rng.choice(self.backgrounds))
        first = rng.randrange(len(packets) // 2 + 1) * (rng.random() < 0.7)
        packets = packets[first : first + BACKGROUND_PACKETS].copy()
        packets["time"] = (packets["time"] - packets["time"][:1].sum()) * log_uniform(rng, (0.3, 3))
        return packets

    def _forgery(self, rng: Random) -> tuple[bytes, list[Attack]]:
        family, under, lay_over = FORGERIES[self.name]
        clip, other, actor = self._draw(under, rng), new_place(rng), new_place(rng)
        if clip is None:
            return pcap(from_frames([]), START), []
        alone = replace(acts()[under], fan_in=(1, 1), fan_out=(1, 1), rate=(1, 20), seconds=(60, 120))
        packets = lay_over(vary(clip, alone, actor, rng, None).packets, other, rng)
        moments = packets["time"][packets["hostile"]] + START
        parties = [mac_text(other.mac) or ""], [_address(actor.address)]
        return pcap(packets, START), [Attack(family, *parties, moments[0], moments[-1])] if len(moments) else []


def draw_scenes(
    plants: Sequence[Path], number: int, seed: int, split: str, backgrounds: Sequence[Path], unused_tools: Sequence[str]
) -> list[Scene]:
    """Every act in proportion to its weight, with the innocent ones making up half."""
    recorded = {name for plant in plants for name in _recordings(plant)}
    weights = {act.name: (act.family, act.weight) for act in acts().values() if act.name in recorded}
    weights |= {name: (family, 0.5) for name, (family, under, _) in FORGERIES.items() if under in recorded}
    names = []
    for innocent in (True, False):
        side = {name: weight for name, (family, weight) in weights.items() if (family == NORMAL) == innocent}
        for name, weight in side.items():
            names += [name] * max(round(number / 2 * weight / sum(side.values())), 1)
    scenes = [
        Scene(name, f"{seed} {split} {n}", plants[n % len(plants)], split, backgrounds, unused_tools)
        for n, name in enumerate(names)
    ]
    return sorted(scenes, key=lambda scene: scene.plant)
