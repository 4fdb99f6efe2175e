"""The questions of the deep feature selection paper, and those that it leaves open, on device windows.

python benchmarks/feature_selection.py WINDOWS    # a folder from `edgeids-train extract`, with validation windows
"""

import pickle
import sys
from functools import cache
from itertools import combinations
from pathlib import Path
from statistics import fmean
from time import process_time

import numpy as np
from msgspec.structs import replace

from edgeids_trainer.classifiers import fit_classifier, probabilities
from edgeids_trainer.datasets.problem import draw
from edgeids_trainer.datasets.store import Windows
from edgeids_trainer.datasets.task import Task
from edgeids_trainer.evaluation.metrics import measure
from edgeids_trainer.recipe import Method, ModelRecipe, load_recipe
from edgeids_trainer.selection.choose import choose

SELECTORS: list[Method] = ["deep", "deep-cnn", "deep-bilstm", "mutual-information"]
CLASSIFIERS = ["forest", "tree", "knn", "logistic", "bayes"]
SEEDS = (1, 2, 3)
TRAINING, JUDGED, KEPT = 60_000, 30_000, 20
RECIPE = load_recipe("cnn-bilstm-dfs", ModelRecipe)
WHOLE = Task(Windows(Path(sys.argv[1])), RECIPE.normal_weight)
TASK = WHOLE.on(draw(WHOLE.training, TRAINING, 0), draw(WHOLE.validation, JUDGED, 0))


@cache
def ranking(method: Method, seed: int, length: int, rounds: bool = False) -> list[str]:
    assert RECIPE.selection
    recipe = replace(RECIPE.selection, method=method, features=KEPT if rounds else len(TASK.features), rounds=rounds)
    return list(choose(TASK.newest(length), recipe, seed))


def score(features: list[str], classifier: str = "forest", length: int = TASK.length) -> dict[str, float]:
    problem = TASK.only(features).newest(length)
    model = fit_classifier(
        problem, RECIPE if classifier == "forest" else replace(RECIPE, forest=None, classifier=classifier)
    )
    started = process_time()
    verdicts = probabilities(model, problem, problem.validation).argmax(axis=1)
    cost = (process_time() - started) / len(verdicts)
    truth = problem.labels[problem.validation]
    binary = measure(np.minimum(truth, 1), np.minimum(verdicts, 1), 2)
    return {
        "binary F1": 100 * binary["macro_f1"],
        "multiclass F1": 100 * measure(truth, verdicts, len(problem.classes))["macro_f1"],
        "false positives %": 100 * binary["false_positive_rate"],
        "µs a window": cost * 1e6,
        "KiB": len(pickle.dumps(model)) / 1024,
    }


def show(title: str, figures: dict[str, float]) -> None:
    print(f"{title:32}", ", ".join(f"{name} {value:.2f}" for name, value in figures.items()), flush=True)


def stability(subsets: list[set[str]]) -> dict[str, float]:
    shared, width = [len(one & other) for one, other in combinations(subsets, 2)], len(TASK.features)
    return {
        "Jaccard": fmean(both / (2 * KEPT - both) for both in shared),
        "Kuncheva": fmean((both * width - KEPT**2) / (KEPT * (width - KEPT)) for both in shared),
    }


if __name__ == "__main__":
    rows = TASK.length
    for method in SELECTORS:
        for classifier in CLASSIFIERS:
            show(f"{method}, {classifier}", score(ranking(method, 1, rows)[:KEPT], classifier))
        subsets = [ranking(method, seed, rows)[:KEPT] for seed in SEEDS]
        others = {f"forest with seed {seed}": score(subsets[seed - 1])["multiclass F1"] for seed in SEEDS[1:]}
        show(f"{method}, {len(SEEDS)} seeds", stability([set(each) for each in subsets]) | others)
    show("deep, in rounds", score(ranking("deep", 1, rows, rounds=True)))
    for kept in 5, 10, 40, len(TASK.features):
        show(f"deep, {kept} features", score(ranking("deep", 1, rows)[:kept]))
    for length in 1, 3, 5:
        show(f"deep, {length} rows", score(ranking("deep", 1, length)[:KEPT], length=length))
