"""`edgeids-train select`: prints the features that deep feature selection ranks highest."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from edgeids.catalogue import COLUMN, FEATURES
from edgeids.errors import InputError
from edgeids_trainer.datasets.store import Windows
from edgeids_trainer.datasets.task import Task


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("windows", type=Path, metavar="WINDOWS", help="a folder that `extract` made")
    parser.add_argument("--keep", type=int, default=20, help="how many features (default: 20)")
    parser.add_argument("--seed", type=int, default=1)


def run(options: Namespace) -> int:
    if options.keep < 1:
        raise InputError("--keep must be at least 1")
    task = Task(Windows(options.windows), 1)
    from edgeids_trainer.selection import deep  # TensorFlow takes seconds to load

    for name, loss in deep.rank(task, options.keep, options.seed).items():
        print(f"{loss:7.4f}  {name:30} {FEATURES[COLUMN[name]].meaning}")
    return 0
