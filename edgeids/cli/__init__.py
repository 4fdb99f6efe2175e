"""The `edgeids` command. Each subcommand is one file with `configure` and `run`, imported only when it is used."""

import gc
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

from edgeids import __version__
from edgeids.errors import InputError
from edgeids.text import printable

YOUNG_OBJECTS = 20_000  # between collections; at Python's 700, the collector takes a tenth of a short run
COMMANDS = {
    "replay": "find attacks in capture files",
    "baseline": "show and correct what has been learned about the site",
    "export": "write flows or devices as a table for other tools, or windows to train on",
    "run": "watch live traffic and publish alerts; this is what the service runs",
    "check": "test the settings, rights, model, broker and traffic, and say how to mend each",
    "status": "show the running service's health, rates, drops and open incidents",
    "watch": "follow the alerts and status of one gateway, or a fleet, through the broker",
}


def warn(message: str) -> None:
    print(f"edgeids: warning: {printable(message)}", file=sys.stderr)


def dispatch(program: str, package: str, commands: dict[str, str], arguments: Sequence[str] | None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = ArgumentParser(prog=program)
    parser.add_argument("--version", action="version", version=f"{program} {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    try:
        for name, purpose in commands.items():
            subparser = subparsers.add_parser(name, help=purpose, description=purpose)
            if name in arguments[:1]:
                import_module(f"{package}.{name}").configure(subparser)
        options = parser.parse_args(arguments)
        status: int = import_module(f"{package}.{options.command}").run(options)
        sys.stdout.flush()
    except InputError as error:
        print(f"{program}: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would cost 0.1 s at every start
    gc.set_threshold(YOUNG_OBJECTS)
    return dispatch("edgeids", __name__, COMMANDS, arguments)
