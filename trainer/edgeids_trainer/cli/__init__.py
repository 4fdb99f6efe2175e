"""The `edgeids-train` command: one file for each subcommand."""

import os
import sys
from collections.abc import Sequence

from edgeids.cli import dispatch

COMMANDS = {
    "lab": "record labelled traffic in network namespaces of its own",
    "extract": "turn labelled captures into windows to learn from",
    "select": "choose features, by any of the selectors",
    "fit": "train a model and export it as a bundle",
    "evaluate": "write a model card for a bundle",
    "reproduce": "run a paper's recipe on a public data set, beside the paper's figures",
    "audit": "name the columns of a table that give its label away",
}


def main(arguments: Sequence[str] | None = None) -> int:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        return dispatch("edgeids-train", __name__, COMMANDS, arguments)
    except ModuleNotFoundError as error:
        print(f"edgeids-train: {error.name} is missing; install edgeids with its `train` extra", file=sys.stderr)
        return 1
