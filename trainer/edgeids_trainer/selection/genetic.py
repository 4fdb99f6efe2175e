"""Genetic search for the subset with the highest correlation merit. Of two with equal merit, the smaller wins.

Correlation is symmetrical uncertainty, as in Hall's correlation-based selection, since many features are categories.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeids_trainer.recipe import SelectionRecipe
from edgeids_trainer.selection.information import Codes, binned, entropy, information, pairwise

CROSSOVER = 0.6
TIE = 6  # decimals to which two merits must agree

Subsets = NDArray[np.bool_]  # subsets by features
Floats = NDArray[np.float64]


def merit(subsets: Subsets, with_class: Floats, between: Floats) -> Floats:
    """k r_cf / sqrt(k + k (k - 1) r_ff). `between` has ones on its diagonal."""
    return np.asarray(subsets @ with_class / np.sqrt(((subsets @ between) * subsets).sum(axis=1).clip(min=1)))


def best_first(subsets: Subsets, merits: Floats) -> Subsets:
    return subsets[np.lexsort((subsets.sum(axis=1), -merits.round(TIE)))]


def genetic(values: NDArray[Any], labels: Codes, recipe: SelectionRecipe, seed: int) -> dict[int, float]:
    codes, numbers = binned(values), np.random.default_rng(seed)
    spread = np.array([entropy(each) for each in codes]) + 1e-12
    with_class = 2 * information(codes, labels) / (spread + entropy(labels))
    between = 2 * pairwise(codes) / (spread + spread[:, None])
    np.fill_diagonal(between, 1)
    shape = size, width = recipe.population, len(codes)

    def ranked(subsets: Subsets) -> Subsets:
        """A subset that is too small gets more features at random."""
        order = np.argsort(np.argsort(numbers.random(subsets.shape) - subsets, axis=1), axis=1)
        subsets = np.unique(subsets | (order < (recipe.features or 1)), axis=0)
        return best_first(subsets, merit(subsets, with_class, between))[:size]

    population = ranked(numbers.random(shape) < 0.5)
    for _ in range(recipe.generations):
        mothers, fathers = population[numbers.integers(len(population), size=(2, 2, size)).min(axis=0)]  # tournaments
        crossed = (numbers.random((size, 1)) < CROSSOVER) & (numbers.random(shape) < 0.5)
        children = np.where(crossed, fathers, mothers) ^ (numbers.random(shape) < 1 / width)
        population = ranked(np.concatenate([population, children]))
    return {int(at): float(with_class[at]) for at in np.argsort(-with_class) if population[0, at]}
