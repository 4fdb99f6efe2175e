"""The model card: a Markdown page, its plots, and the same figures as JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay, precision_recall_curve

from edgeids.models.bundle import CLASSES, NORMAL, Manifest, Source
from edgeids.text import printable
from edgeids_trainer.evaluation.trial import Outcome, Trial

LISTED_FALSE_ALERTS = 30


def _results(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    delays = [outcome.delay for outcome in outcomes if outcome.delay is not None]
    return {
        "attacks": len(outcomes),
        "found": sum(outcome.found for outcome in outcomes),
        "named": sum(outcome.named for outcome in outcomes),
        "median_seconds_to_alert": round(median(delays), 1) if delays else None,
    }


def figures(trials: Sequence[Trial]) -> dict[str, Any]:
    families, names = defaultdict(list), defaultdict(list)
    for trial in trials:
        for outcome in trial.outcomes:
            families[outcome.family].append(outcome)
            names[trial.name].append(outcome)
    innocent = [trial for trial in trials if trial.innocent]
    normal = [verdict for t in trials for truth, verdict in zip(t.truth, t.verdicts, strict=True) if truth == NORMAL]
    return {
        "families": {family: _results(outcomes) for family, outcomes in sorted(families.items())},
        "examples": {name: _results(outcomes) for name, outcomes in sorted(names.items())},
        "innocent_examples": len(innocent),
        "silent": sum(not trial.false_alerts for trial in innocent),
        "innocent_hours": round(sum(trial.seconds for trial in innocent) / 3600, 1),
        "false_alerts": sum(len(trial.false_alerts) for trial in innocent),
        "stray_alerts": sum(len(trial.false_alerts) for trial in trials if not trial.innocent),
        "normal_windows": len(normal),
        "false_positive_rate": sum(verdict != NORMAL for verdict in normal) / len(normal) if normal else None,
    }


def _plots(folder: Path, trials: Sequence[Trial]) -> None:
    truth = np.array([label for trial in trials for label in trial.truth])
    verdicts = [label for trial in trials for label in trial.verdicts]
    confidence = np.concatenate([trial.confidence for trial in trials])
    labels = [label for label in CLASSES if label in {*truth, *verdicts}]
    figure = Figure((8, 7), layout="constrained")
    axes = figure.subplots()
    ConfusionMatrixDisplay.from_predictions(
        truth, verdicts, labels=labels, normalize="true", values_format=".2f", xticks_rotation=45, cmap="Blues", ax=axes
    )
    axes.set(title="Windows, at the bundle's thresholds", xlabel="Verdict", ylabel="Truth")
    figure.savefig(folder / "confusion.png", dpi=90)

    figure = Figure((7, 5), layout="constrained")
    axes = figure.subplots()
    for label in sorted(set(truth) - {NORMAL}):
        rows = np.isin(truth, (NORMAL, label))
        precision, recall, _ = precision_recall_curve(truth[rows] == label, confidence[rows])
        axes.plot(recall, precision, label=label)
    axes.set(title="Each class against normal windows", xlabel="Recall", ylabel="Precision", ylim=(0, 1.02))
    if axes.lines:
        axes.legend()
    figure.savefig(folder / "precision-recall.png", dpi=90)


def _table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def cell(value: object) -> str:
        return "" if value is None else re.sub(r"([\\|<>\[\]*`])", r"\\\1", printable(str(value)))

    return "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in (headings, ["---"] * len(headings), *rows))


def write_card(folder: Path, manifest: Manifest, trials: Sequence[Trial], sources: list[Source]) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    found = figures(trials)
    (folder / "scores.json").write_text(json.dumps(found, indent=2) + "\n")
    results = ("attacks", "found", "named rightly", "median seconds to alert")
    false_alerts = [(trial.name, words) for trial in trials for words in trial.false_alerts]
    rate = found["false_positive_rate"]
    sections = [
        f"# Model card: {printable(manifest.name)}",
        f"A {manifest.kind} model on {len(manifest.features)} features, with every detector that needs no learning.",
        "## Attacks",
        _table(("family", *results), ([name, *row.values()] for name, row in found["families"].items())),
        _table(("example", *results), ([name, *row.values()] for name, row in found["examples"].items())),
        "## False alerts",
        f"{found['silent']:,} of {found['innocent_examples']:,} innocent examples were silent, with "
        f"{found['false_alerts']:,} false alerts in {found['innocent_hours']:,} hours. Beside the attacks, "
        f"{found['stray_alerts']:,} alerts were about other hosts.",
        "" if rate is None else f"The false-positive rate is {rate:.3%} of {found['normal_windows']:,} windows.",
        _table(("example", "alert"), false_alerts[:LISTED_FALSE_ALERTS]) if false_alerts else "",
    ]
    if any(trial.truth for trial in trials):
        _plots(folder, trials)
        sections += ["## Windows", "![Confusion](confusion.png)", "![Precision and recall](precision-recall.png)"]
    for title, listed in (("Trained on", manifest.sources), ("Evaluated on", sources)):
        sections += [f"## {title}", _table(("source", "licence"), ((each.name, each.licence) for each in listed))]
    (folder / "card.md").write_text("\n\n".join(filter(None, sections)) + "\n")
    return found
