"""Spider monkey optimisation (Bansal and others, 2014). A position above one half chooses its feature.

All monkeys of a phase move at once, so that their fitness can be worked out in parallel.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from edgeids_trainer.progress import progress
from edgeids_trainer.recipe import SelectionRecipe
from edgeids_trainer.selection.information import Codes

MOST_GROUPS = 4
LOCAL_PATIENCE = 3  # generations without gain, after which a group scatters
GLOBAL_PATIENCE = 2  # likewise, after which the troop splits further, or comes together again
SIZE_COST = 0.005  # the accuracy that is worth keeping every feature for

Floats = NDArray[np.float64]


class Troop:
    def __init__(self, fitness: Callable[[Floats], Floats], size: int, width: int, seed: int) -> None:
        """`fitness` takes many positions, each in the unit cube; more is better."""
        self._rate, self._numbers = fitness, np.random.default_rng(seed)
        self.positions = self._numbers.random((size, width))
        self._fitness = fitness(self.positions)
        self.leader, self.best, self._stalled = self.positions[0].copy(), -np.inf, 0
        self._learn_globally()
        self._regroup(1)

    def _regroup(self, count: int) -> None:
        self.groups = np.array_split(np.arange(len(self.positions)), count)
        self._group_of = np.repeat(np.arange(count), [len(group) for group in self.groups])
        self._leaders = np.zeros((count, self.positions.shape[1]))
        self._bests, self._stalls = np.full(count, -np.inf), np.zeros(count, int)
        self._learn_locally()

    def _chance(self) -> Floats:
        return self._numbers.random(self.positions.shape)

    def _follow(self, leaders: Floats, moving: NDArray[np.bool_]) -> None:
        """Move towards a leader, and to or from a fellow of the group. Only a better place is kept."""
        here = self.positions
        fellows = here[np.concatenate([np.roll(g, self._numbers.integers(1, max(len(g), 2))) for g in self.groups])]
        step = self._chance() * (leaders - here) + (2 * self._chance() - 1) * (fellows - here)
        tried = np.where(moving, here + step, here).clip(0, 1)
        fitness = self._rate(tried)
        better = fitness >= self._fitness
        self.positions[better], self._fitness[better] = tried[better], fitness[better]

    def _learn_globally(self) -> None:
        self._stalled += 1
        if self._fitness.max() > self.best:
            self.leader, self.best = self.positions[self._fitness.argmax()].copy(), self._fitness.max()
            self._stalled = 0

    def _learn_locally(self) -> None:
        for at, group in enumerate(self.groups):
            first = group[self._fitness[group].argmax()]
            self._stalls[at] += 1
            if self._fitness[first] > self._bests[at]:
                self._leaders[at], self._bests[at], self._stalls[at] = self.positions[first], self._fitness[first], 0

    def _decide_locally(self, perturbation: float) -> None:
        stuck, here = (self._stalls > LOCAL_PATIENCE)[self._group_of], self.positions
        if stuck.any():
            away = self._chance() * (self.leader - here) + self._chance() * (here - self._leaders[self._group_of])
            here[stuck] = np.where(self._chance() >= perturbation, self._chance(), here + away).clip(0, 1)[stuck]
            self._fitness[stuck] = self._rate(here[stuck])
            self._stalls[self._stalls > LOCAL_PATIENCE] = 0

    def _decide_globally(self) -> None:
        if self._stalled > GLOBAL_PATIENCE:
            self._stalled = 0
            self._regroup(len(self.groups) % min(MOST_GROUPS, len(self.positions) // 2) + 1)

    def forage(self, perturbation: float) -> None:
        """One generation: the six phases."""
        self._follow(self._leaders[self._group_of], self._chance() >= perturbation)
        standing = (self._fitness - self._fitness.min()) / (np.ptp(self._fitness) or 1)
        self._follow(self.leader, self._chance() < 0.1 + 0.9 * standing[:, None])
        self._learn_globally()
        self._learn_locally()
        self._decide_locally(perturbation)
        self._decide_globally()


def _fitness(values: NDArray[Any], labels: Codes, subset: NDArray[np.bool_]) -> float:
    """A decision tree's accuracy on the half of the rows that it did not learn, less a little for each feature."""
    if not subset.any():
        return 0.0
    tree = DecisionTreeClassifier(random_state=0).fit(values[::2, subset], labels[::2])
    return float(tree.score(values[1::2, subset], labels[1::2]) - SIZE_COST * subset.mean())


def spider_monkeys(values: NDArray[Any], labels: Codes, recipe: SelectionRecipe, seed: int) -> dict[int, float]:
    known: dict[bytes, float] = {}

    def chosen(position: Floats) -> NDArray[np.bool_]:
        """Those above one half, and the highest others if these are too few."""
        return np.asarray((position > 0.5) | (np.argsort(np.argsort(-position)) < (recipe.features or 1)))

    def rate(positions: Floats) -> Floats:
        subsets = [chosen(position) for position in positions]
        new = {subset.tobytes(): subset for subset in subsets if subset.tobytes() not in known}
        found = parallel(delayed(_fitness)(values, labels, subset) for subset in new.values())
        known.update(zip(new, found, strict=True))
        return np.array([known[subset.tobytes()] for subset in subsets])

    with Parallel() as parallel, progress("Foraging", recipe.generations) as step:
        troop = Troop(rate, recipe.population, values.shape[1], seed)
        for perturbation in np.linspace(0.1, 0.4, recipe.generations):
            troop.forage(perturbation)
            step()
    return {int(at): float(troop.leader[at]) for at in np.argsort(-troop.leader) if chosen(troop.leader)[at]}
