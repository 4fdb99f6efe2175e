"""Run by test_networks.py, so that TensorFlow stays out of the tests' own process: trains and exports each network."""

import json
import sys
from pathlib import Path

import numpy as np

from edgeids_trainer.export import bundles, int8
from edgeids_trainer.fitting import fit
from edgeids_trainer.networks.architectures import VARIANTS, build
from edgeids_trainer.recipe import ModelRecipe, SelectionRecipe, load_recipe
from edgeids_trainer.selection.choose import choose
from edgeids_trainer.tables.protocols import split
from edgeids_trainer.tables.table import Table

folder = Path(sys.argv[1])
table = Table("table", folder / "flows.csv")


def convert(model, typical):
    """Without a process for each, which would load TensorFlow again."""
    model.save(folder / "model.keras")
    np.save(folder / "typical.npy", typical)
    int8.convert_saved(folder)
    return (folder / "model.tflite").read_bytes()


int8.convert = convert
found = {"accuracy": {}, "chosen": {}, "sizes": []}
for name in sys.argv[2:]:
    changes = ["selection=null", "network.epochs=6", "network.batch=64", "network.steps=2", "preparation.window=1"]
    recipe = load_recipe(name, ModelRecipe, changes)
    problem, test, *_ = split(table, recipe, clean=True)
    trained = fit(problem, recipe, folder / name)
    found["accuracy"][name] = (trained.probabilities(test).argmax(axis=1) == problem.labels[test]).mean()
    bundles.write_bundle(folder / name, *bundles.export(trained, recipe, []))

problem = split(table, load_recipe("forest", ModelRecipe, ["preparation.window=4"]), clean=False).problem
for method in "deep-cnn", "deep-bilstm":
    found["chosen"][method] = list(choose(problem, SelectionRecipe(method, 3, rounds=False), 1))
for variant in VARIANTS:
    model = build(
        load_recipe("lstm-cnn-attention", ModelRecipe, [f"network.variant={variant}"]).network, 10, 8, 3
    ).classifier
    found["sizes"].append((model.count_params(), len(model.layers)))
(folder / "found.json").write_text(json.dumps(found))
