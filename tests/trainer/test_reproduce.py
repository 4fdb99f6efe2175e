"""`reproduce` and `fit` on tables."""

import json
import signal
import subprocess

import pytest

from edgeids.errors import InputError
from edgeids_trainer.export import arrays, bundles
from edgeids_trainer.fitting import fit
from edgeids_trainer.recipe import ModelRecipe, load_recipe
from edgeids_trainer.tables.protocols import split
from edgeids_trainer.tables.table import Table
from support import ROOT, TRAINER, corpus, edgeids, run
from support.training import flows, refusal, train

MEASURES = {"accuracy", "precision", "recall", "macro_f1", "false_positive_rate", "mcc"}


def trained(tmp_path, *changes):
    recipe = load_recipe("cnn-bilstm-dfs", ModelRecipe, ["selection.method=mrmr", "preparation.window=1", *changes])
    data = split(Table("table", flows(tmp_path / "flows.csv")), recipe, clean=True)
    return fit(data.problem, recipe, tmp_path), data.test, recipe


def test_an_interrupted_run_goes_on_and_prints_both_protocols(tmp_path):
    command = [TRAINER, "reproduce", "dae-dffnn", "--dataset", "nsl-kdd", "--data", corpus("tables/nsl-kdd"), "--json"]
    command += ["--quick", "--out", tmp_path, "--jobs", "1", "--set", "network.epochs=25"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as first:
        assert any(line.startswith("epoch 8,") for line in first.stderr)
        first.send_signal(signal.SIGKILL)
    done = run(*command, timeout=300)
    before, after = done.stderr.split("Learning to reconstruct")[0].split("Training ━")
    assert "epoch 7," not in before and "epoch 12," in before and "epoch 1," in after
    assert "Training with Keras on tensorflow, on the " in before
    results = json.loads(done.stdout.splitlines()[-1])
    assert results["paper_protocol"].keys() >= MEASURES and results["clean"].keys() >= MEASURES
    assert results["paper_protocol"]["accuracy"] > 0.97 > results["clean"]["accuracy"] > 0.7
    assert (results["clean"]["test_rows"], results["paper"]["accuracy"]) == (22_544, 0.99)
    assert {path.name for path in tmp_path.iterdir()} == {"clean.png", "paper_protocol.png", "scores.json"}


def test_jax_trains_a_bundle_from_a_table_and_the_gateway_refuses_it(tmp_path):
    options = "--dataset table --recipe dae-dffnn --backend jax --classes multiclass --set selection=null --jobs 1"
    done = run(
        TRAINER, "fit", flows(tmp_path / "flows.csv"), *options.split(), "--out", tmp_path / "model", timeout=300
    )
    assert (done.returncode, "Keras on jax" in done.stderr) == (0, True), done.stderr
    assert json.loads((tmp_path / "model/manifest.json").read_text())["scores"]["recall"] == {"flood": 1, "scan": 1}
    assert json.loads((tmp_path / "model/preparation.json").read_text())["words"] == {"proto": ["tcp", "udp"]}
    done = edgeids("replay", ROOT / "examples/plant.pcap.gz", "--model", tmp_path / "model")
    assert done.returncode == 1
    assert "a table's columns" in done.stderr and "edgeids-train extract" in done.stderr


@pytest.mark.parametrize("classes", ["binary", "multiclass"])
@pytest.mark.parametrize("classifier", ["tree", "knn", "logistic", "bayes"])
def test_each_light_classifier_learns(tmp_path, classifier, classes):
    model, test, _ = trained(tmp_path, "forest=null", f"classifier={classifier}", f"paper.classes={classes}")
    assert (model.probabilities(test).argmax(axis=1) == model.problem.labels[test]).mean() > 0.95


def test_a_tree_becomes_arrays_and_a_model_with_no_export_is_refused(tmp_path):
    command = ["fit", flows(tmp_path / "flows.csv"), "--dataset", "table", "--out", tmp_path / "model"]
    command += ["--recipe", "forest", "--set", "forest=null", "--set"]
    assert "agrees with its source on 100.00%" in train(*command, "classifier=tree")
    assert "has no export" in refusal(*command, "classifier=knn")


def test_an_export_that_disagrees_with_its_source_fails(tmp_path, monkeypatch):
    forest, _, recipe = trained(tmp_path)
    assert bundles.export(forest, recipe, [])[0].scores["export_agreement"] == 1
    monkeypatch.setattr(arrays, "_narrowed", lambda thresholds, _: (thresholds + 2).astype("float32"))
    with pytest.raises(InputError, match="agrees with its source on only"):
        bundles.export(forest, recipe, [])
