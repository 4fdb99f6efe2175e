"""The figures that the papers report."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, matthews_corrcoef, precision_recall_fscore_support

TITLES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "macro_f1": "macro F1",
    "false_positive_rate": "false-positive rate",
    "mcc": "MCC",
}


def measure(truth: NDArray[Any], verdicts: NDArray[Any], classes: int) -> dict[str, float]:
    """With two classes, precision and recall are the attack's; with more, the mean over the classes in `truth`."""
    present = np.unique(truth)
    precision, recall, *_ = precision_recall_fscore_support(
        truth, verdicts, labels=[1] if classes == 2 else present, average="macro", zero_division=0
    )
    return {
        "accuracy": float((truth == verdicts).mean()),
        "precision": float(precision),
        "recall": float(recall),
        "macro_f1": float(f1_score(truth, verdicts, labels=present, average="macro", zero_division=0)),
        "false_positive_rate": float((verdicts[truth == 0] != 0).sum() / max((truth == 0).sum(), 1)),
        "mcc": float(matthews_corrcoef(truth, verdicts)),
    }
