import json
import shutil
import sys
from hashlib import sha256

import numpy as np
import pytest

from edgeids.catalogue import FEATURES, ROWS
from edgeids.models import bundle
from support import EDGEIDS, ROOT, edgeids, run

MODELS = pytest.mark.parametrize("name", ["network", "forest"])
DEMO = ROOT / "examples/plant.pcap.gz"


@MODELS
def test_a_window_scores_the_same_alone_again_and_in_a_batch(name):
    model = bundle.load(name)
    windows = np.random.default_rng(1).integers(0, 60, (70, ROWS, len(FEATURES)), np.uint8)
    first, _, again = (model.predict(windows[n : n + 1]) for n in (40, 3, 40))
    assert (first == again).all()
    assert (first == model.predict(windows)[40]).all()


@MODELS
def test_a_shipped_bundle_is_small_and_names_its_sources(name):
    assert sum(path.stat().st_size for path in bundle.locate(name).iterdir()) < 2_000_000
    assert all(source.licence for source in bundle.load(name).manifest.sources)


@MODELS
def test_the_gateway_loads_nothing_of_the_trainer(name):
    done = run(sys.executable, "-X", "importtime", EDGEIDS, "replay", DEMO, "--model", name)
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"tensorflow", "keras", "sklearn", "scapy", "edgeids_trainer"}


def garbage_with_its_checksum(folder, manifest):
    file = bundle.FILES[manifest["kind"]]
    (folder / file).write_bytes(b"not a model")
    manifest["checksums"][file] = sha256(b"not a model").hexdigest()


DAMAGE = {
    "checksum": lambda folder, manifest: (folder / bundle.FILES[manifest["kind"]]).write_bytes(b"other"),
    "format version 9": lambda _, manifest: manifest.update(format_version=9),
    "does not compute": lambda _, manifest: manifest["features"].append("src_ip"),
    "threshold": lambda _, manifest: manifest["thresholds"].popitem(),
    "fit": lambda _, manifest: manifest.update(features=manifest["features"][:2]),
    "cannot be used": garbage_with_its_checksum,
}


@MODELS
@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_bundle_is_refused_with_the_cause(tmp_path, name, cause):
    folder = shutil.copytree(bundle.locate(name), tmp_path / "model")
    manifest = json.loads((folder / "manifest.json").read_text())
    DAMAGE[cause](folder, manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    done = edgeids("replay", DEMO, "--model", folder)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr


def test_a_forest_whose_packing_is_damaged_is_refused_even_with_a_fitting_checksum(tmp_path):
    folder = shutil.copytree(bundle.locate("forest"), tmp_path / "model")
    data = (folder / "forest.npz").read_bytes()
    (folder / "forest.npz").write_bytes(damaged := data[:62] + b"\xff" * 8 + data[70:])
    manifest = (folder / "manifest.json").read_text()
    (folder / "manifest.json").write_text(manifest.replace(sha256(data).hexdigest(), sha256(damaged).hexdigest()))
    done = edgeids("replay", ROOT / "examples/plant.pcap.gz", "--model", folder)
    assert (done.returncode, "its arrays cannot be read" in done.stderr) == (1, True)
