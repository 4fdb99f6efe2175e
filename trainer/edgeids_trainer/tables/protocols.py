"""The two ways to split and prepare a table.

The papers' way splits at random with duplicates on both sides, and fits the preparation on every row. The clean way
drops duplicates, takes the official split where there is one, and fits everything on training rows alone.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeids.errors import InputError
from edgeids.models.bundle import NORMAL
from edgeids_trainer.datasets.problem import Problem, Rows, draw, draw_each, in_parts
from edgeids_trainer.recipe import ModelRecipe
from edgeids_trainer.tables.preparation import Preparation
from edgeids_trainer.tables.table import Matrix, Table, spool

FITTING_ROWS = 50_000  # the preparation is fitted on a sample
VALIDATION_SHARE = 0.1  # of the training rows, for early stopping and thresholds
NEIGHBOURS = 5
LEAST_ROWS = 20


class TableProblem(Problem):
    """A window is a row with those before it. `previous` links them, and so says which rows may share a window."""

    previous: Rows
    length: int

    def stored(self, rows: Rows) -> Matrix:
        window = [rows]
        while len(window) < self.length:
            window.insert(0, self.previous[window[0]])
        return np.asarray(self.values[np.stack(window, axis=1)][:, :, self.columns])


class Split(NamedTuple):
    problem: TableProblem
    test: Rows
    preparation: Preparation
    method: str
    origins: Rows  # where each row is in the table; SMOTE's come after these


def stratified(rows: Rows, labels: NDArray[np.integer], share: float, seed: int) -> tuple[Rows, Rows]:
    """The rest, and that share of each class. The rest keeps at least one row of every class."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    groups = [shuffled[labels[shuffled] == label] for label in np.unique(labels[rows])]
    taken = np.concatenate([group[: min(round(share * len(group)), len(group) - 1)] for group in groups])
    return np.setdiff1d(rows, taken), np.sort(taken)


def _smote(values: Matrix, labels: NDArray[np.int8], most: int, seed: int) -> tuple[Matrix, NDArray[np.int8]]:
    """New rows between neighbours, which lift each class to the size of the largest, or to `most`."""
    from imblearn.over_sampling import SMOTE

    counts = np.bincount(labels)
    wanted = {
        label: min(counts.max(), most) for label, count in enumerate(counts) if 1 < count < min(counts.max(), most)
    }
    if not wanted:
        return values[:0], labels[:0]
    neighbours = int(min(NEIGHBOURS, counts[list(wanted)].min() - 1))
    more, more_labels = SMOTE(sampling_strategy=wanted, k_neighbors=neighbours, random_state=seed).fit_resample(
        values, labels
    )
    return more[len(values) :], more_labels[len(values) :]


def _unrepeated(keys: NDArray[np.uint64], rows: Rows, test: Rows) -> Rows:
    """The first of each kind of row, unless the test rows have it too."""
    rows = rows[~np.isin(keys[rows], keys[test])]
    return np.sort(rows[np.unique(keys[rows], return_index=True)[1]])


def split(table: Table, recipe: ModelRecipe, clean: bool, most_rows: int | None = None) -> Split:
    seed, steps, share = recipe.seed, recipe.preparation, recipe.paper.test_share
    labels = table.labels.clip(max=1) if recipe.is_binary else table.labels
    rows, test = np.flatnonzero(~table.is_test), np.flatnonzero(table.is_test & clean)
    method = "official split" if len(test) else f"random {100 * (1 - share):.0f}/{100 * share:.0f}"
    if clean:
        rows = _unrepeated(table.row_keys(labels), rows, test)
    if len(rows) < LEAST_ROWS:
        raise InputError(f"at least {LEAST_ROWS} different rows are needed to learn from, and there are {len(rows)}")
    if most_rows and len(rows) > most_rows:
        rows = stratified(rows, labels, 1 - most_rows / len(rows), seed)[0]
    origins = np.union1d(rows, test)  # from here on, a row's number is its place among these
    rows, test, labels = np.searchsorted(origins, rows), np.searchsorted(origins, test), labels[origins]

    def divide(rows: Rows) -> tuple[Rows, Rows, Rows]:
        rest, held = (rows, test) if len(test) else stratified(rows, labels, share, seed)
        return *stratified(rest, labels, VALIDATION_SHARE, seed), held

    training, validation, held = divide(rows)
    fitting = draw(training if clean else rows, FITTING_ROWS, seed)
    preparation = Preparation(steps, table.columns, table.values[origins[fitting]])
    parts: Iterator[Matrix] = (preparation(table.values[part]) for part in in_parts(origins))
    if steps.smote:
        is_early = recipe.paper.oversamples_first and not clean
        source = draw_each(rows if is_early else training, labels, steps.smote, seed)
        more, more_labels = _smote(preparation(table.values[origins[source]]), labels[source], steps.smote, seed)
        added, labels = len(labels) + np.arange(len(more)), np.concatenate([labels, more_labels])
        parts = chain(parts, [more])
        training, validation, held = (
            divide(np.r_[rows, added]) if is_early else (np.r_[training, added], validation, held)
        )
    if not len(held):
        raise InputError(f"a test share of {share} leaves no row to test on")

    classes = [NORMAL, "attack"] if recipe.is_binary else table.classes
    counts = np.bincount(labels[training], minlength=len(classes))
    weights = (counts.mean() / np.maximum(counts, 1)) ** steps.class_weights
    values = spool(parts, len(preparation.features))
    problem = TableProblem(values, preparation.features, labels, classes, weights, training, validation)
    problem.length, problem.previous = steps.window, np.arange(len(labels))
    for part in (training, validation, held) if clean else (np.arange(len(origins)),):
        problem.previous[part[1:]] = part[:-1]
    return Split(problem, held, preparation, method, origins)
