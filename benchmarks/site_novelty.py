"""Scores the site-trained autoencoder on SKAB: one int8 bundle for each run, made as a user makes it.

EDGEIDS_CORPUS=... python benchmarks/site_novelty.py    # about ten minutes
"""

import lzma
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from telemetry_quality import LABELS, SKAB_LEARNED_ROWS, read

from edgeids.cli import main as edgeids
from edgeids.config.telemetry import TelemetrySettings
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.models import bundle
from edgeids.telemetry.sampler import Sampler
from edgeids_trainer.cli import main as trainer
from edgeids_trainer.recipe import ModelRecipe, load_recipe


def trial(path: Path, folder: Path) -> list[tuple[float, bool, bool]]:
    """For each row after the learned ones: its oddness, the `telemetry` detector's verdict, and its label."""
    lines = lzma.decompress(path.read_bytes()).splitlines(keepends=True)
    (folder / "normal.csv").write_bytes(b"".join(lines[: 1 + SKAB_LEARNED_ROWS]))
    (folder / "config.yaml").write_text(f"telemetry: {{ignore: {list(LABELS)}}}")
    assert not edgeids(
        ["export", "windows", f"{folder}/normal.csv", f"--out={folder}", f"--config={folder}/config.yaml"]
    )
    assert not trainer(["fit", str(folder), f"--out={folder}/model"])
    model = bundle.load_novelty(f"{folder}/model")
    assert model.manifest.period_s
    sampler = Sampler(model.manifest.features, model.manifest.period_s, model.manifest.rows)
    detector, oddness, verdicts = TelemetryDetector(TelemetrySettings(), float("inf")), 0.0, []
    for at, (row, label) in enumerate(read(path)):
        if at == SKAB_LEARNED_ROWS:
            detector.end_learning()
        detector.row(*row)
        if (window := sampler.window(detector.site)) is not None:  # a verdict stands until the next
            oddness = float(model.judge(window)[0][0])
        verdicts.append((oddness, bool(detector.abnormal), label))
    return verdicts[SKAB_LEARNED_ROWS:]


def show(title: str, flags: np.ndarray, labels: np.ndarray) -> None:
    f1 = 2 * (flags & labels).sum() / (flags.sum() + labels.sum())
    print(f"{title:36} F1 {f1:.3f}, false alarms {flags[~labels].mean():.1%}, missed {1 - flags[labels].mean():.1%}")


if __name__ == "__main__":
    rows = []
    for path in sorted(Path(os.environ["EDGEIDS_CORPUS"], "tables/skab").glob("*/[0-9]*.csv.xz")):
        with TemporaryDirectory() as name:
            rows += trial(path, Path(name))
    oddness, rules, labels = (np.array(column) for column in zip(*rows, strict=True))
    network = load_recipe("site", ModelRecipe).network
    assert network and network.novelty_margin
    print(f"SKAB, {len(rows):,} rows judged")
    show("novelty", oddness > 1, labels)
    show("telemetry", rules, labels)
    show("either", rules | (oddness > 1), labels)
    show("every row flagged", np.ones_like(labels), labels)
    for margin in 1, 1.25, 2:
        show(f"novelty, with a margin of {margin}", oddness * network.novelty_margin > margin, labels)
