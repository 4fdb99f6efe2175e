"""Every paper's network learns, and becomes an int8 file that the last tflite-runtime runs too."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

from edgeids.models import bundle
from support import ROOT, lacking, run
from support.training import flows

RECIPES = ["cnn-ah-bilstm-smo", "lstm-cnn-attention", "bilstm-ae-mrmr", "cnn-bilstm"]  # test_reproduce.py has dae-dffnn
OLD_RUNTIME = Path(os.environ.get("EDGEIDS_TFLITE_RUNTIME", ROOT / ".venv/tflite-runtime"))
INVOKE = """
import importlib, json, sys, numpy
runtime, results = importlib.import_module(sys.argv[1] + ".interpreter"), []
for path in sys.argv[2:]:
    built_in = runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    model = runtime.Interpreter(path, experimental_op_resolver_type=built_in)
    (given,), (taken,) = model.get_input_details(), model.get_output_details()
    shape = [50, *given["shape"][1:]]
    model.resize_tensor_input(given["index"], shape)
    model.allocate_tensors()
    assert not [each for each in model.get_tensor_details() if each["dtype"] == numpy.float32]
    model.set_tensor(given["index"], numpy.random.RandomState(1).randint(-128, 0, shape, "int8"))
    model.invoke()
    results += model.get_tensor(taken["index"]).ravel().tolist()
print(json.dumps([numpy.__version__, results]))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    flows(folder / "flows.csv", 2000)
    done = run(sys.executable, Path(__file__).with_name("each_network.py"), folder, *RECIPES, timeout=600)
    assert done.returncode == 0, done.stderr
    return folder


def test_each_network_learns_and_each_variant_is_its_own(folder):
    found = json.loads((folder / "found.json").read_text())
    assert min(found["accuracy"].values()) > 0.97, found["accuracy"]
    assert len({tuple(size) for size in found["sizes"]}) == 9


def test_either_half_of_deep_selection_finds_the_features_that_matter(folder):
    chosen = json.loads((folder / "found.json").read_text())["chosen"]
    assert list(map(set, chosen.values())) == [{"rate", "twin", "peers"}] * 2


def test_the_int8_files_run_alike_on_tflite_runtime(folder):
    if not OLD_RUNTIME.is_dir():
        lacking("needs tflite-runtime 2.14, on Python 3.11 or earlier: make .venv/tflite-runtime")
    files = [bundle.locate("network") / "model.tflite", *(folder / name / "model.tflite" for name in RECIPES)]
    old = run(sys.executable, "-c", INVOKE, "tflite_runtime", *files, env={"PYTHONPATH": str(OLD_RUNTIME)})
    new = run(sys.executable, "-c", INVOKE, "ai_edge_litert", *files)
    (version, theirs), (_, ours) = json.loads(old.stdout), json.loads(new.stdout)
    assert version.startswith("1.26")
    assert np.abs(np.subtract(theirs, ours)).max() <= 2  # of 255 steps
