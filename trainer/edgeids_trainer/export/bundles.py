"""Checks an exported model against its source, fits its thresholds, and writes the bundle."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edgeids.errors import InputError
from edgeids.models.bundle import FILES, MANIFEST, Bundle, Levels, Manifest, Scaling, Source, suspicion
from edgeids_trainer.datasets.task import Task
from edgeids_trainer.recipe import ModelRecipe

LEAST_AGREEMENT = 0.99
CHECKED_ROWS = 10_000
HIGHEST_THRESHOLD = 0.9999


class Exported(NamedTuple):
    kind: Literal["tflite", "forest"]
    model: bytes
    scaling: Scaling
    source_classes: Callable[[Levels], NDArray[np.intp]]  # what the model said before it was exported
    extra_files: dict[str, bytes]


def _thresholds(bundle: Bundle, task: Task, recipe: ModelRecipe) -> tuple[dict[str, float], dict[str, Any]]:
    """The lowest threshold at which no more than the budget of held-out innocent examples has a false alert.

    It is fitted on the exported file, since int8 moves probabilities. All classes share it: each alone has too few
    near misses to fit one on.
    """
    rows = task.validation if len(task.validation) else task.training
    parts = [
        suspicion(bundle.predict(task.windows.levels[part])) for part in np.array_split(rows, len(rows) // 5000 + 1)
    ]
    likeliest, confidence = (np.concatenate(column) for column in zip(*parts, strict=True))
    labels, example = task.labels[rows], task.windows.example[rows]
    is_normal = labels == 0
    innocent = task.windows.is_innocent(rows)
    innocent = innocent if innocent.any() else is_normal
    worst = np.zeros(example.max() + 1)
    np.maximum.at(worst, example[innocent], confidence[innocent])
    allowed = int(recipe.false_alert_budget * len(np.unique(example[innocent])))
    limit = round(float(np.clip(np.sort(worst)[-1 - allowed] + 1e-4, recipe.lowest_threshold, HIGHEST_THRESHOLD)), 4)
    verdicts = np.where(confidence >= limit, likeliest, 0)
    scores = {
        "measured_on": "held-out windows" if len(task.validation) else "training windows",
        "windows": len(rows),
        "false_positive_rate": round(float((verdicts[is_normal] != 0).mean()), 6) if is_normal.any() else None,
        "recall": {
            name: round(float((verdicts[labels == number] == number).mean()), 4)
            for number, name in enumerate(task.classes)
            if number and (labels == number).any()
        },
    }
    return dict.fromkeys(task.classes[1:], limit), scores


def write_bundle(folder: Path, exported: Exported, task: Task, recipe: ModelRecipe, sources: list[Source]) -> Manifest:
    files = {FILES[exported.kind]: exported.model, **exported.extra_files}
    manifest = Manifest(
        name=recipe.name,
        kind=exported.kind,
        features=task.features,
        scaling=exported.scaling,
        classes=task.classes,
        thresholds={},
        checksums={name: sha256(data).hexdigest() for name, data in files.items()},
        sources=sources,
    )
    bundle = Bundle(manifest, exported.model)
    rows = task.checking_rows(CHECKED_ROWS, recipe.seed)
    agreement = (
        bundle.predict(task.windows.levels[rows]).argmax(1) == exported.source_classes(task.levels(rows))
    ).mean()
    if agreement < LEAST_AGREEMENT:
        raise InputError(f"the export agrees with its source on only {agreement:.1%} of windows; nothing was written")
    thresholds, scores = _thresholds(bundle, task, recipe)
    manifest = replace(
        manifest, thresholds=thresholds, scores=scores | {"export_agreement": round(float(agreement), 4)}
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in {**files, MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"}.items():
            (folder / name).write_bytes(data)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written: {error.strerror}") from None
    return manifest
