"""Finds the columns that give the label away: those from which alone a decision tree tells normal from attack."""

from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from edgeids_trainer.tables.table import LARGEST, Table

SAMPLE = 20_000
FEWEST = 20
GIVEN_AWAY = 0.95  # of the mistakes made by always guessing the commoner class, the share that the column mends


class Telltale(NamedTuple):
    column: str
    accuracy: float

    def __str__(self) -> str:
        return f"`{self.column}` alone tells normal from attack in {self.accuracy:.2%} of rows"


def audit(table: Table) -> list[Telltale]:
    rows = np.random.default_rng(0).permutation(len(table.labels))[:SAMPLE]
    values, is_attack = np.nan_to_num(table.values[rows], nan=-LARGEST), table.labels[rows] > 0
    if len(rows) < FEWEST:
        return []
    guessing = min(is_attack[1::2].mean(), 1 - is_attack[1::2].mean())
    found = []
    for at, column in enumerate(table.columns):
        tree = DecisionTreeClassifier(max_leaf_nodes=256, random_state=0).fit(values[::2, [at]], is_attack[::2])
        accuracy = float(tree.score(values[1::2, [at]], is_attack[1::2]))
        if 1 - accuracy < (1 - GIVEN_AWAY) * guessing:
            found.append(Telltale(column.name, accuracy))
    return sorted(found, key=lambda telltale: -telltale.accuracy)


def duplicates(table: Table) -> float:
    """The share of rows that repeat an earlier one."""
    return 1 - len(np.unique(table.row_keys(table.labels))) / len(table.labels)


def is_grouped(table: Table) -> bool:
    """Whether rows come in runs of normal and of attack, so that a row's neighbours tell its label."""
    is_attack = table.labels > 0
    by_chance = 2 * is_attack.mean() * (1 - is_attack.mean())
    return bool((is_attack[1:] != is_attack[:-1]).mean() < (1 - GIVEN_AWAY) * by_chance)
