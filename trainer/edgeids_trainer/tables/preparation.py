"""From a table's cells to a model's inputs. Everything is fitted on the rows given, and then works on any."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, QuantileTransformer, StandardScaler

from edgeids_trainer.recipe import PreparationRecipe
from edgeids_trainer.tables.table import Column, Matrix

FARTHEST = 6  # standard deviations
MAX_ONE_HOT = 80  # the commonest words of a column; a rarer one sets none of its features


class Capping:
    """Caps at 1.5 interquartile ranges beyond the quartiles. A column that has no such range would lose everything."""

    def fit(self, values: Matrix) -> "Capping":
        lower, upper = np.percentile(values, [25, 75], axis=0)
        reach = np.where(upper > lower, 1.5 * (upper - lower), np.inf)
        self.lowest_, self.highest_ = lower - reach, upper + reach
        return self

    def transform(self, values: Matrix) -> Any:
        return values.clip(self.lowest_, self.highest_)


class RowRanks:
    """Quantile normalisation: each row's ranks are mapped onto the mean of the sorted rows."""

    def fit(self, values: Matrix) -> "RowRanks":
        self.reference_ = np.sort(values, axis=1).mean(axis=0)
        return self

    def transform(self, values: Matrix) -> Any:
        return np.interp(rankdata(values, axis=1) - 1, np.arange(values.shape[1]), self.reference_)


class ZScore(StandardScaler):  # type: ignore[misc]
    """A rare flag can be hundreds of deviations out, which would leave int8 no steps for anything else."""

    def transform(self, values: Matrix) -> Any:
        return super().transform(values).clip(-FARTHEST, FARTHEST)


def _signed_log(values: Matrix) -> Any:
    return np.sign(values) * np.log1p(np.abs(values))


STEPS: dict[str, Callable[[int], Any]] = {  # from the number of rows to fit on
    "median": lambda rows: SimpleImputer(strategy="median", keep_empty_features=True),
    "iqr-cap": lambda rows: Capping(),
    "log": lambda rows: FunctionTransformer(_signed_log),
    "min-max": lambda rows: MinMaxScaler(clip=True),
    "z-score": lambda rows: ZScore(),
    "quantile": lambda rows: QuantileTransformer(n_quantiles=min(rows, 1000), subsample=None),
    "row-ranks": lambda rows: RowRanks(),
}


class Preparation:
    def __init__(self, recipe: PreparationRecipe, columns: list[Column], sample: Matrix) -> None:
        self._recipe, self._columns = recipe, columns
        self._codes: dict[int, Matrix] = {}
        self.features: list[str] = []
        for at, column in enumerate(columns):
            if column.words is not None:
                codes, counts = np.unique(sample[:, at], return_counts=True)
                is_one_hot = recipe.encoding == "one-hot"
                self._codes[at] = np.sort(codes[np.argsort(-counts)[:MAX_ONE_HOT]]) if is_one_hot else codes
                if is_one_hot:
                    self.features += [f"{column.name}={word}" for word in self._words(at)]
                    continue
            self.features.append(column.name)
        self._steps: list[Any] = []
        values = self._encode(sample)
        for name in recipe.steps:
            self._steps.append(STEPS[name](len(values)).fit(values))
            values = self._steps[-1].transform(values)

    def _words(self, at: int) -> list[str]:
        return [[*(self._columns[at].words or []), "(other)"][int(code)] for code in self._codes[at]]

    def _encode(self, cells: Matrix) -> Matrix:
        parts = []
        for at, values in enumerate(cells.T):
            if (codes := self._codes.get(at)) is None:
                parts.append(values)
            elif self._recipe.encoding == "one-hot":
                parts.append(values[:, None] == codes)
            else:
                parts.append(np.where(np.isin(values, codes), np.searchsorted(codes, values) + 1, 0))
        encoded = np.column_stack(parts).astype(np.float32)
        return encoded if "median" in self._recipe.steps else np.nan_to_num(encoded)

    def __call__(self, cells: Matrix) -> Matrix:
        values = self._encode(cells)
        for step in self._steps:
            values = step.transform(values)
        return values.astype(np.float32)

    def describe(self) -> dict[str, Any]:
        """All that was fitted, in plain lists."""
        return {
            "features": self.features,
            "encoding": self._recipe.encoding,
            "words": {self._columns[at].name: self._words(at) for at in self._codes},
            "steps": [
                {"step": name} | {key: each.tolist() for key, each in vars(step).items() if type(each) is np.ndarray}
                for name, step in zip(self._recipe.steps, self._steps, strict=True)
            ],
        }
