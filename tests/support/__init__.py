"""What the tests share: running the installed commands, and saying what a test needs."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EDGEIDS = str(Path(sysconfig.get_path("scripts"), "edgeids"))
TRAINER = EDGEIDS + "-train"


def lacking(reason):
    """Skip, except in CI, where everything must run."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(*tools, root=False):
    if root and os.geteuid():
        lacking("needs root")
    for tool in tools:
        if not shutil.which(tool):
            lacking(f"needs {tool}")


def corpus(*parts):
    """A path in the folder of public captures and tables."""
    if not os.environ.get("EDGEIDS_CORPUS"):
        lacking("EDGEIDS_CORPUS is not set")
    return Path(os.environ["EDGEIDS_CORPUS"]).resolve().joinpath(*parts)


def run(*command, timeout=120, **options):
    options.setdefault("text", "input" not in options)
    done = subprocess.run([str(part) for part in command], capture_output=True, timeout=timeout, **options)
    assert "Traceback" not in str(done.stderr), done.stderr
    return done


def edgeids(*arguments, **options):
    return run(EDGEIDS, *arguments, **options)


class Replay:
    """The result of `edgeids replay --json`, which must succeed."""

    def __init__(self, *arguments, prefix=(), **options):
        done = run(*prefix, EDGEIDS, "replay", "--json", *arguments, **options)
        assert done.returncode == 0, done.stderr
        *self.records, last = map(json.loads, done.stdout.splitlines())
        self.alerts = [record for record in self.records if record["event_type"] == "alert"]
        self.notices = [record for record in self.records if record["event_type"] == "notice"]
        self.packets = last["stats"]["decoder"]["pkts"]
        self.counters = last["stats"]["edgeids"]
        self.warnings = done.stderr
        assert self.counters["internal_faults"] == 0


def confined(*arguments):
    """A replay that may use little memory and CPU time."""
    require("prlimit")
    return Replay(*arguments, prefix=["prlimit", f"--data={250 << 20}", "--cpu=20"])
