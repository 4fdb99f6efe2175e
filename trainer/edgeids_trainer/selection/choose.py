"""Runs the selector that a recipe names. Each sees training rows only."""

import numpy as np

from edgeids_trainer.datasets.problem import Problem
from edgeids_trainer.recipe import SelectionRecipe
from edgeids_trainer.selection.genetic import genetic
from edgeids_trainer.selection.information import by_information, mrmr
from edgeids_trainer.selection.monkeys import spider_monkeys

KEPT = 20  # by a ranking selector, unless the recipe says
SAMPLE = 20_000
SEARCHES = {"spider-monkey": spider_monkeys, "genetic": genetic}
RANKINGS = {"mutual-information": by_information, "mrmr": mrmr}


def choose(problem: Problem, recipe: SelectionRecipe, seed: int) -> dict[str, float]:
    """The chosen features, the best first, each with its score by the selector's own measure."""
    if recipe.method not in SEARCHES | RANKINGS:
        from edgeids_trainer.selection import deep  # TensorFlow takes seconds to load

        return deep.rank(problem, recipe, recipe.features or KEPT, seed)
    rows = np.random.default_rng(seed).permutation(problem.training)[: recipe.sample or SAMPLE]
    values, labels = problem.peaks(rows), problem.labels[rows].astype(np.intp)
    if recipe.method in SEARCHES:
        found = SEARCHES[recipe.method](values, labels, recipe, seed)
    else:
        found = RANKINGS[recipe.method](values, labels, recipe.features or KEPT)
    return {problem.features[at]: score for at, score in found.items()}
