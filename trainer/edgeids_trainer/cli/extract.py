"""`edgeids-train extract`: runs labelled traffic through the gateway's own features."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from joblib import delayed
from msgspec.structs import replace
from numpy.typing import NDArray

from edgeids.errors import InputError
from edgeids.models.bundle import CLASSES, Levels
from edgeids.text import counted, printable
from edgeids_trainer.cli.options import add_workers
from edgeids_trainer.cluster import results, workers
from edgeids_trainer.datasets import store
from edgeids_trainer.datasets.examples import TEST, TRAIN, VALIDATION, Example
from edgeids_trainer.datasets.labelling import sample
from edgeids_trainer.datasets.sources import find_examples
from edgeids_trainer.progress import progress
from edgeids_trainer.recipe import WindowsRecipe, load_recipe

HELD_OUT_WINDOWS = 5  # times as many are kept for validation, so that an example's worst window is among them


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE", help="a manifest, or a folder of captures")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--recipe", default="windows", metavar="NAME|FILE")
    parser.add_argument("--signed-only", action="store_true", help="skip attacks that show none of the recipe's signs")
    add_workers(parser)


def run(options: Namespace) -> int:
    recipe = replace(load_recipe(options.recipe, WindowsRecipe), teach_unsigned=not options.signed_only)
    found = find_examples([path.absolute() for path in options.sources], recipe)  # a worker has a folder of its own
    examples = found.only(TRAIN, VALIDATION)
    per_scene = {TRAIN: recipe.lab.windows_per_scene, VALIDATION: recipe.lab.windows_per_scene * HELD_OUT_WINDOWS}
    work: list[tuple[Example, int, bool]] = [(each, recipe.windows_per_capture, False) for each in examples.captures]
    work += [(scene, per_scene[scene.split], True) for scene in examples.scenes]
    if not work:
        raise InputError(f"every capture is marked {TEST}, and those are never learned from")
    counts: Counter[int] = Counter()
    remarks: list[str] = []

    def parts() -> Iterator[tuple[store.Entry, Levels, NDArray[np.int8]]]:
        jobs = (delayed(sample)(example, recipe, most, is_lab) for example, most, is_lab in work)
        with workers(options.cluster, options.jobs), progress("Extracting", len(work)) as step:
            for (example, *_), part in zip(work, results(jobs), strict=True):
                counts.update(part.labels.tolist())
                remarks.extend(part.remarks)
                step()
                yield (
                    store.Entry(example.name, example.split, part.innocent, len(part.labels)),
                    part.levels,
                    part.labels,
                )

    try:
        store.write(options.out, examples.sources(), parts())
    except OSError as error:
        raise InputError(f"{options.out} cannot be written: {error.strerror}") from None
    for remark in remarks:
        print(printable(remark))
    if held_back := len(found.only(TEST).captures):
        print(f"Left alone: {counted(held_back, 'capture')} marked {TEST}")
    print("Windows:", ", ".join(f"{number:,} {CLASSES[label]}" for label, number in sorted(counts.items())))
    return 0
