"""Fits a classifier's threshold. It is done on the exported file, since int8 moves probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edgeids.models.bundle import Scores, suspicion
from edgeids_trainer.datasets.problem import Problem, Rows, in_parts
from edgeids_trainer.datasets.task import Task
from edgeids_trainer.recipe import ModelRecipe

HIGHEST_THRESHOLD = 0.9999


def fit_thresholds(
    predict: Callable[[Rows], Scores], problem: Problem, recipe: ModelRecipe
) -> tuple[dict[str, float], dict[str, Any]]:
    """The lowest threshold at which no more than the budget of held-out innocent examples has a false alert.

    All classes share it: each alone has too few near misses to fit one on. In a table, each row is an example.
    """
    rows = problem.validation if len(problem.validation) else problem.training
    parts = [suspicion(predict(part)) for part in in_parts(rows)]
    likeliest, confidence = (np.concatenate(column) for column in zip(*parts, strict=True))
    labels = problem.labels[rows]
    is_normal = labels == 0
    example, innocent = rows, is_normal
    if isinstance(problem, Task):
        example, innocent = problem.windows.example[rows], problem.windows.is_innocent(rows)
        innocent = innocent if innocent.any() else is_normal
    worst = np.zeros(example.max() + 1)
    np.maximum.at(worst, example[innocent], confidence[innocent])
    allowed = int(recipe.false_alert_budget * len(np.unique(example[innocent])))
    limit = round(float(np.clip(np.sort(worst)[-1 - allowed] + 1e-4, recipe.lowest_threshold, HIGHEST_THRESHOLD)), 4)
    verdicts = np.where(confidence >= limit, likeliest, 0)
    scores = {
        "measured_on": "held-out windows" if len(problem.validation) else "training windows",
        "windows": len(rows),
        "false_positive_rate": round(float((verdicts[is_normal] != 0).mean()), 6) if is_normal.any() else None,
        "recall": {
            name: round(float((verdicts[labels == number] == number).mean()), 4)
            for number, name in enumerate(problem.classes)
            if number and (labels == number).any()
        },
    }
    return dict.fromkeys(problem.classes[1:], limit), scores
