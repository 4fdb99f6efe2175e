"""Plays one example through the whole pipeline, and compares its alerts with the truth."""

import math
from datetime import datetime
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeids.alerts.eve import Record
from edgeids.config import Settings
from edgeids.decode.packet import SECOND
from edgeids.models import bundle
from edgeids.models.bundle import CLASSES, FLOODED
from edgeids.pipeline import Pipeline
from edgeids_trainer.datasets.examples import Attack, Example, Played
from edgeids_trainer.datasets.labelling import sample
from edgeids_trainer.recipe import WindowsRecipe

WINDOWS = 50  # of each class in one example, for the plots


class Outcome(NamedTuple):
    family: str
    found: bool
    named: bool
    delay: float | None  # seconds from its first packet to the end of the second that alerted


class Trial(NamedTuple):
    name: str
    innocent: bool
    outcomes: list[Outcome]  # one for each attack
    false_alerts: list[str]  # their explanations
    seconds: float
    truth: list[str]  # the class of each sampled window,
    verdicts: list[str]  # what the model made of it,
    confidence: NDArray[np.float32]  # and how sure it was of an attack


def family_of(label: str) -> str:
    return "dos" if label == FLOODED else label


@cache
def _bundle(name: str) -> bundle.Bundle:
    return bundle.load(name)


def _time(alert: Record) -> float:
    return datetime.strptime(alert["timestamp"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()


def _is_about(alert: Record, attack: Attack) -> bool:
    """It names the attacker; or the victim, where sources are forged."""
    sources = {alert.get("src_ip"), alert.get("ether", {}).get("src_mac")}
    if attack.label in (FLOODED, "dos", "mitm") and alert.get("dest_ip") in attack.victims:
        return True
    return not sources.isdisjoint(attack.attackers) or not (attack.attackers or attack.victims)


class _Once(NamedTuple):
    """An example that is composed only once, however often it is played."""

    name: str
    split: str
    played: Played

    def play(self) -> Played:
        return self.played


def run_trial(example: Example, model: str, recipe: WindowsRecipe) -> Trial:
    played, records = example.play(), list[Record]()
    pipeline = Pipeline(Settings(), _bundle(model), records.append)
    for frames in played.frames():
        pipeline.feed(frames)
    pipeline.finish()
    first = pipeline.traffic.clock.seconds(SECOND)
    alerts = [record for record in records if record["event_type"] == "alert"]
    outcomes = {}
    for attack in played.attacks:
        if attack.moments is not None and not len(attack.moments):  # the capture has none of its packets
            continue
        hits = [alert for alert in alerts if _is_about(alert, attack) and _time(alert) >= attack.start - 1]
        family = family_of(attack.label)
        named = any(alert["alert"]["category"] == family for alert in hits)
        delay = first + math.floor(_time(hits[0]) - first) + 1 - max(attack.start, first) if hits else None
        outcomes[family, attack.start] = Outcome(family, bool(hits), named, delay)
    false_alerts = [
        f"{alert['alert']['signature']}: {alert['alert']['context']['explanation']}"
        for alert in alerts
        if not any(_is_about(alert, attack) for attack in played.attacks)
    ]
    levels, labels, *_ = sample(_Once(example.name, example.split, played), recipe, WINDOWS, is_lab=False)
    verdicts, confidence = _bundle(model).judge(levels)
    return Trial(
        example.name,
        not played.attacks and pipeline.traffic.packets > 0,
        list(outcomes.values()),
        false_alerts,
        max(pipeline.now - first, 0),
        [CLASSES[label] for label in labels],
        [_bundle(model).manifest.classes[verdict] for verdict in verdicts],
        confidence,
    )
