"""The plots that the papers draw, on one sheet: confusion, ROC, accuracy and loss by epoch, and the chosen features."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import ConfusionMatrixDisplay, auc, roc_curve

from edgeids.text import printable
from edgeids_trainer.fitting import Trained

SHOWN_FEATURES = 25


@rc_context({"text.parse_math": False})  # the names come from a table
def draw_sheet(path: Path, title: str, trained: Trained, truth: NDArray[Any], scores: NDArray[np.float32]) -> None:
    names = [printable(name, 24) for name in trained.problem.classes]
    curves = [name for name in ("accuracy", "loss") if name in trained.history]
    panels = 2 + len(curves) + bool(trained.chosen)
    figure = Figure((6 * panels, 5.5), layout="constrained")
    figure.suptitle(printable(title))
    sheet = iter(figure.subplots(1, panels))

    ConfusionMatrixDisplay.from_predictions(
        truth,
        scores.argmax(axis=1),
        labels=range(len(names)),
        display_labels=names,
        normalize="true",
        values_format=".2f",
        xticks_rotation="vertical",
        cmap="Blues",
        colorbar=False,
        ax=next(sheet),
    )
    axes = next(sheet)
    for label in np.unique(truth):
        false, true, _ = roc_curve(truth == label, scores[:, label])
        axes.plot(false, true, label=f"{names[label]} ({auc(false, true):.3f})")
    axes.set(title="ROC, each class against the rest", xlabel="False-positive rate", ylabel="Recall")
    axes.legend()
    for name in curves:
        axes = next(sheet)
        for key, label in (name, "training"), (f"val_{name}", "validation"):
            values = trained.history.get(key, [])
            axes.plot(range(1, len(values) + 1), values, label=label)
        axes.set(title=name.capitalize(), xlabel="Epoch")
        axes.legend()
    if trained.chosen:
        axes, shown = next(sheet), list(trained.chosen.items())[:SHOWN_FEATURES][::-1]
        axes.barh([printable(name, 40) for name, _ in shown], [score for _, score in shown])
        axes.set(title=f"{len(trained.chosen)} features chosen", xlabel="The selector's score")
    figure.savefig(path, dpi=70)
