"""Bundles side by side: size, time for a window beside the first one's, and the score on the `test` captures.

EDGEIDS_CORPUS=... python benchmarks/networks.py WINDOWS BUNDLE...
"""

import os
import sys
from pathlib import Path
from statistics import fmean
from time import process_time

import numpy as np

from edgeids.catalogue import COLUMN, FEATURES, ROWS
from edgeids.models import bundle
from edgeids_trainer.datasets.examples import TEST, VALIDATION
from edgeids_trainer.datasets.sources import find_examples
from edgeids_trainer.datasets.store import Windows
from edgeids_trainer.evaluation.card import figures
from edgeids_trainer.evaluation.trial import run_trial
from edgeids_trainer.recipe import WindowsRecipe, load_recipe

TIMED = 4096


def microseconds(model: bundle.Bundle, levels: bundle.Levels) -> float:
    """The best of five, in the pipeline's batches."""
    times = []
    for _ in range(5):
        started = process_time()
        for batch in np.split(levels, len(levels) // 256):
            model.judge(batch)
        times.append(process_time() - started)
    return min(times) / len(levels) * 1e6


if __name__ == "__main__":
    windows, names = Windows(Path(sys.argv[1])), sys.argv[2:]
    levels = np.zeros((TIMED, ROWS, len(FEATURES)), np.uint8)  # the windows may lack the catalogue's newest features
    levels[:, :, [COLUMN[name] for name in windows.index.features]] = windows.levels[windows.rows(VALIDATION)[:TIMED]]
    recipe = load_recipe("windows", WindowsRecipe, ["teach_unsigned=false"])
    captures = find_examples([Path(os.environ["EDGEIDS_CORPUS"], "captures/manifest.tsv")], recipe).only(TEST).captures
    times = {name: microseconds(bundle.load(name), levels) for name in names}
    for name in names:
        manifest = bundle.load(name).manifest
        size = (bundle.locate(name) / bundle.FILES[manifest.kind]).stat().st_size
        found = figures([run_trial(capture, name, recipe) for capture in captures])
        attacks, hits, named = (
            sum(row[key] for row in found["families"].values()) for key in ("attacks", "found", "named")
        )
        print(
            f"{manifest.name}: {len(manifest.features)} features, {size // 1024} KiB,",
            f"{times[name]:.1f} µs ({times[name] / times[names[0]]:.2f}),",
            f"agrees {manifest.scores['export_agreement']:.2%};",
            f"lab recall {fmean(manifest.scores['recall'].values()):.1%};",
            f"found {hits} and named {named} of {attacks}, {found['silent']} of {found['innocent_examples']} silent",
            flush=True,
        )
