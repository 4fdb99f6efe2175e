"""`edgeids-train lab`: it takes no target, only how many plants to draw and where to put their recordings."""

import signal
from argparse import ArgumentParser, Namespace
from pathlib import Path

from edgeids.errors import InputError
from edgeids_trainer.lab.plant import record_plants
from edgeids_trainer.lab.scenario import acts

MAX_PLANTS = 1000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="DIR", help="gets one folder of recordings for each plant")
    parser.add_argument("--plants", type=int, default=10, help="how many to draw (default: 10)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--acts", nargs="+", metavar="ACT", help="record only these, again if they are there already")


def run(options: Namespace) -> int:
    if unknown := set(options.acts or []) - set(acts()):
        raise InputError(f"no act {', '.join(sorted(unknown))}; there are: {', '.join(acts())}")
    if not 1 <= options.plants <= MAX_PLANTS:
        raise InputError(f"--plants must be from 1 to {MAX_PLANTS}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    record_plants(options.out, options.plants, options.seed, options.acts)
    return 0
