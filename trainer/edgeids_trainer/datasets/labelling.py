"""Gives each window of an example its class, and keeps a sample of them.

The first probe of a scan looks like any connection. Teaching it as an attack would make a model hunt for the
tool's accidents, so an attacker's window is taught as an attack only once one of the recipe's *signs* shows in it.
Until then it is taught as normal while all signs are faint, and otherwise left out. Signs only ever choose labels:
innocent traffic shows them too, and telling those cases apart is what the model learns.
"""

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeids import catalogue
from edgeids.catalogue import COLUMN
from edgeids.decode.addresses import mac_text
from edgeids.features.traffic import Sizes, Traffic
from edgeids.features.windows import Window
from edgeids.models.bundle import CLASSES, FLOODED, Levels, as_levels
from edgeids_trainer.datasets.ageing import aged, values
from edgeids_trainer.datasets.examples import Attack, Example, Played
from edgeids_trainer.recipe import WindowsRecipe

LEFT_OUT = -1
FAINT = 0.6  # of a sign
AFTERMATH_S = 1800  # an attack stays in its device's trends for this long


class Sample(NamedTuple):
    levels: Levels
    labels: NDArray[np.int8]
    innocent: bool  # the example has no attack
    remarks: list[str]


def windows_of(played: Played) -> Iterator[list[Window]]:
    """The windows that the gateway's model would be given, in batches."""
    traffic = Traffic(Sizes(), 1)
    for frames in played.frames():
        while traffic.consume(frames):
            yield traffic.take()[0]
    traffic.flush()
    yield traffic.take()[0]


class Labeller:
    def __init__(self, attacks: list[Attack], recipe: WindowsRecipe, needs_signs: bool = True) -> None:
        self.attacks = attacks
        self.signs = recipe.signs
        self.needs_signs = needs_signs
        self.taught: Counter[tuple[int, str | None]] = Counter()  # windows, by attack and device
        self.shown: dict[int, float] = {}  # when each attack was first taught

    def strengths(self, levels: Levels) -> dict[str, NDArray[np.float64]]:
        """For each class, how far its strongest sign shows in the newest row; 1 is fully."""
        newest = values(levels[:, -1]) * 1.03  # a level may round a count down
        return {
            label: np.max([newest[:, COLUMN[name]] / least for name, least in signs.items()], axis=0)
            for label, signs in self.signs.items()
        }

    def label(self, windows: list[Window], levels: Levels) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
        """Each window's class or LEFT_OUT, and the strength of the strongest sign of any class."""
        strengths = self.strengths(levels)
        strongest = np.max(list(strengths.values()), axis=0)
        labels = np.zeros(len(windows), np.int8)
        times = np.array([window.time for window in windows])
        names = [(window.ip, mac_text(window.station)) for window in windows] if self.attacks else []
        for number, attack in enumerate(self.attacks):
            parties = set(attack.victims if attack.label == FLOODED else attack.attackers)
            is_party = np.array([not parties or not parties.isdisjoint(name) for name in names])
            touched = (times >= attack.start - 0.001) & (times <= attack.end + AFTERMATH_S)
            # A crowd's sources may each look like an attacker, and be none.
            doubtful = touched & (is_party | (attack.label == FLOODED)) & (strongest >= FAINT)
            active = touched & is_party & (times <= attack.end + 1)
            if attack.moments is not None:
                active &= np.searchsorted(attack.moments, times + 0.001) > np.searchsorted(attack.moments, times - 1)
            if self.needs_signs:
                active &= strengths[attack.label] >= 1 if attack.label in strengths else False
            if active.any():
                self.shown.setdefault(number, times[active][0])
            doubtful |= touched & is_party & bool(parties) & (times >= self.shown.get(number, np.inf))
            labels[doubtful & (labels == 0)] = LEFT_OUT
            labels[active] = CLASSES.index(attack.label)
            self.taught.update((number, windows[index].ip or windows[index].mac) for index in np.flatnonzero(active))
        return labels, strongest


def _sample(played: Played, labeller: Labeller, most: int, rng: Random) -> tuple[Levels, NDArray[np.int8]]:
    """Up to `most` windows of each class. A device's first windows, and innocent ones with signs, are preferred."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    seen: Counter[tuple[int, int, int]] = Counter()
    levels, labels, keys = as_levels([]), np.zeros(0, np.int8), np.zeros(0)
    for windows in filter(None, windows_of(played)):
        new_levels = as_levels([window.levels for window in windows])
        new_labels, strongest = labeller.label(windows, new_levels)
        ranks = []
        for window, label in zip(windows, new_labels.tolist(), strict=True):
            seen[window.high, window.low, label] += 1
            ranks.append(seen[window.high, window.low, label])
        activity = new_levels[:, -1, : len(catalogue.COUNTERS)].astype(bool).sum(axis=1)
        weights = (activity / 10) ** 2 * (1 + 8 * np.minimum(strongest, 1)) / np.array(ranks) ** 0.6 + 1e-6
        levels, labels = np.concatenate([levels, new_levels]), np.concatenate([labels, new_labels])
        keys = np.concatenate([keys, numbers.exponential(size=len(windows)) / weights])  # the lowest win
        order = np.argsort(keys)
        kept = [order[labels[order] == label][:most] for label in {0, *labels.tolist()} - {LEFT_OUT}]
        levels, labels, keys = (array[np.concatenate(kept)] for array in (levels, labels, keys))
    return levels, labels


def _busiest(played: Played, attack: Attack) -> list[str]:
    """The device that opened the most flows or, for a flood from a crowd, was sent the most."""
    flows: Counter[str] = Counter()
    column = catalogue.INBOUND if attack.label == FLOODED else catalogue.OPENED
    for windows in windows_of(played):
        for window in windows:
            flows[window.ip or window.mac or ""] += round(window.total(column) * 100 + window.total(catalogue.PACKETS))
    return [name for name, _ in flows.most_common(1)]


def sample(example: Example, recipe: WindowsRecipe, most: int, is_lab: bool) -> Sample:
    played, rng = example.play(), Random(f"{recipe.seed} {example.name}")
    labeller = Labeller(played.attacks, recipe)
    levels, labels = _sample(played, labeller, most, rng)
    if played.attacks and not labeller.taught and not is_lab and recipe.teach_unsigned:
        # An attack of a kind that we have no signs for: all that its attacker did is taught.
        attacks = [
            attack._replace(
                attackers=attack.attackers or _busiest(played, attack),
                victims=attack.victims or _busiest(played, attack),
            )
            for attack in played.attacks
        ]
        labeller = Labeller(attacks, recipe, needs_signs=False)
        levels, labels = _sample(played, labeller, most, rng)
    if is_lab and not played.attacks:
        older = aged(levels, np.random.default_rng(rng.getrandbits(32)))[: most // 3]
        levels, labels = np.concatenate([levels, older]), np.concatenate([labels, np.zeros(len(older), np.int8)])
    remarks = []
    if played.attacks and not is_lab:
        taught = {f"{device} as {played.attacks[number].label}" for number, device in labeller.taught}
        remarks.append(f"{example.name}: taught {', '.join(sorted(taught)[:6]) or 'no window as an attack'}")
    return Sample(levels, labels, not played.attacks, remarks)
