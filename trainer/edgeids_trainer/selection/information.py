"""Selectors that rank by mutual information, measured on each feature's quantiles."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

BINS = 32
ROWS_A_CELL = 20  # of two features' joint table; with fewer, any two would seem related

Codes = NDArray[np.intp]


def binned(values: NDArray[Any]) -> Codes:
    """Features by rows. The bins are quantiles of the different values, so a feature that is mostly 0 keeps detail."""
    codes, bins = [], int(np.clip(round((len(values) / ROWS_A_CELL) ** 0.5), 2, BINS))
    for column in values.T:
        different, places = np.unique(column, return_inverse=True)
        codes.append(places * min(bins, len(different)) // len(different))
    return np.array(codes)


def entropy(codes: Codes) -> float:
    shares = np.bincount(codes) / len(codes)
    return float(-(shares[shares > 0] * np.log(shares[shares > 0])).sum())


def information(codes: Codes, other: Codes) -> NDArray[np.float64]:
    """Between each feature and `other`, in nats."""
    own, width = entropy(other), int(other.max()) + 1
    return np.array([entropy(each) + own - entropy(each * width + other) for each in codes])


def pairwise(codes: Codes) -> NDArray[np.float64]:
    return np.array(Parallel()(delayed(information)(codes, each) for each in codes))


def by_information(values: NDArray[Any], labels: Codes, keep: int) -> dict[int, float]:
    relevance = information(binned(values), labels)
    return {int(at): float(relevance[at]) for at in np.argsort(-relevance, kind="stable")[:keep]}


def mrmr(values: NDArray[Any], labels: Codes, keep: int) -> dict[int, float]:
    """Each next feature is the one whose relevance most exceeds its mean redundancy with those already chosen."""
    codes = binned(values)
    relevance, redundancy = information(codes, labels), pairwise(codes)
    relevance[codes.max(axis=1) == 0] = -1e9  # a constant is redundant with nothing, and would look good
    chosen: dict[int, float] = {}
    while len(chosen) < min(keep, len(codes)):
        gain = relevance - redundancy[list(chosen)].sum(axis=0) / max(len(chosen), 1)
        gain[list(chosen)] = -np.inf
        chosen[int(gain.argmax())] = float(max(gain.max(), -np.log(BINS)))
    return chosen
