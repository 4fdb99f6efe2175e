"""The selectors, on this machine's cores and on clusters."""

import os
import sys
from secrets import token_hex
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from edgeids_trainer.recipe import ModelRecipe, SelectionRecipe, load_recipe
from edgeids_trainer.selection.choose import choose
from edgeids_trainer.selection.genetic import best_first, merit
from edgeids_trainer.selection.monkeys import Troop
from edgeids_trainer.tables.protocols import split
from edgeids_trainer.tables.table import Table
from support import TRAINER, require, run
from support.packets import port_scan, write
from support.training import flows, refusal, train

CLUSTERS = {
    "dask": (
        f"{sys.executable} -m distributed.cli.dask_scheduler --host 127.0.0.1 --no-dashboard &"
        f"{sys.executable} -m distributed.cli.dask_worker 127.0.0.1:8786 --no-dashboard --no-nanny --nthreads 2 &",
        "dask://127.0.0.1:8786",
    ),
    "ray": (
        f"{sys.executable} -m ray.scripts.scripts start --head --node-ip-address 127.0.0.1 --num-cpus 2"
        " --include-dashboard false --disable-usage-stats --object-store-memory 100000000;",
        "ray",
    ),
}


@pytest.fixture(scope="module")
def problem(tmp_path_factory):
    table = Table("table", flows(tmp_path_factory.mktemp("flows") / "flows.csv"))
    return split(table, load_recipe("forest", ModelRecipe), clean=True).problem


def test_mutual_information_takes_a_copy_and_mrmr_does_not(problem):
    assert set(choose(problem, SelectionRecipe("mutual-information", 2), 1)) == {"rate", "twin"}
    assert set(choose(problem, SelectionRecipe("mrmr", 2), 1)) in ({"rate", "peers"}, {"twin", "peers"})


@pytest.mark.parametrize("method", ["genetic", "spider-monkey"])
def test_a_search_keeps_what_tells_the_classes_apart_and_no_noise(problem, method):
    chosen = choose(problem, SelectionRecipe(method, population=12, generations=12), 1)
    assert {"peers"} < set(chosen) <= {"rate", "twin", "peers"}


def test_merit_is_halls_and_a_tie_goes_to_the_smaller_subset():
    subsets = np.array([[True, True, False], [True, False, False], [True, False, True]])
    merits = merit(subsets, np.array([0.6, 0.6, 0.4]), np.array([[1, 1, 0.2], [1, 1, 0.2], [0.2, 0.2, 1]]))
    assert merits == pytest.approx([0.6, 0.6, 2 * 0.5 / np.sqrt(2 + 2 * 0.2)])
    assert best_first(subsets, merits).tolist() == subsets[[2, 1, 0]].tolist()


def test_monkeys_find_a_peak_and_split_and_merge_when_they_stall():
    troop, sizes = Troop(lambda places: -((places - 0.3) ** 2).sum(axis=1).round(5), 20, 8, 1), []
    for _ in range(80):
        troop.forage(0.2)
        sizes.append(len(troop.groups))
    assert troop.leader == pytest.approx([0.3] * 8, abs=0.01)
    assert 1 in sizes[sizes.index(4) :]


@pytest.mark.parametrize("cluster", CLUSTERS)
def test_a_cluster_gives_what_this_machine_gives(tmp_path, cluster):
    """It lives in namespaces of its own: it can reach nothing, and ends with the test."""
    require("unshare", "ip", root=True)
    write(tmp_path / "scan.pcap", port_scan())
    (tmp_path / "labels.csv").write_text("file,family\nscan.pcap,recon\n")
    select = f"select {flows(tmp_path / 'flows.csv')} --dataset table"
    select += " --recipe cnn-ah-bilstm-smo --set selection.generations=2"
    start, address = CLUSTERS[cluster]
    script = f"""ip link set lo up; cd /; {{ {start} }} >{tmp_path}/log 2>&1; cd {tmp_path}
        {TRAINER} {select} --cluster {address} >chosen &&
        {TRAINER} extract labels.csv --out there --cluster {address}"""
    with TemporaryDirectory() as short:  # Ray's sockets must fit in 107 bytes
        ray = {"RAY_TMPDIR": short, "RAY_AUTH_TOKEN": token_hex(), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        alone = "unshare", "--net", "--pid", "--kill-child", "--mount-proc"
        done = run(*alone, "sh", "-c", script, env=os.environ | ray, timeout=300)
    assert done.returncode == 0, done.stderr + (tmp_path / "log").read_text()
    assert done.stderr.count(f"on a {cluster} cluster with 2 cores") == 2
    assert (tmp_path / "chosen").read_text() == train(*select.split(), "--jobs", "1")
    train("extract", tmp_path / "labels.csv", "--out", tmp_path / "here", "--jobs", "1")
    assert (tmp_path / "there/levels.u8").read_bytes() == (tmp_path / "here/levels.u8").read_bytes() != b""


def test_an_unknown_kind_of_cluster_is_refused(tmp_path):
    assert "give dask://" in refusal("select", flows(tmp_path / "a.csv"), "--dataset", "table", "--cluster", "spark")
