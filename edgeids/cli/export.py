"""`edgeids export`: one table, as CSV or Parquet. To add another, write a function that gives it, and list that."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from edgeids.cli import warn
from edgeids.errors import InputError
from edgeids.exports.flows import MAX_FLOWS, flow_table
from edgeids.exports.tables import WRITERS, Table
from edgeids.output import writing
from edgeids.service.options import add_options, settings_from
from edgeids.sources.captures import find_captures

FLOW_LIMITS = range(256, 20_000_001)


def configure(parser: ArgumentParser) -> None:
    tables = parser.add_subparsers(required=True, metavar="TABLE")

    def table(name: str, make: Callable[[Namespace], Table], purpose: str, captures: str = "+") -> ArgumentParser:
        one = tables.add_parser(name, help=purpose, description=purpose)
        one.set_defaults(make=make)
        one.add_argument(
            "captures",
            nargs=captures,
            type=Path,
            metavar="CAPTURE",
            help="a capture, a folder of them, or - for a pipe",
        )
        one.add_argument("--out", "-o", type=Path, metavar="FILE", help="by default, standard output")
        one.add_argument("--format", choices=WRITERS, help="by default parquet if FILE ends in .parquet, else csv")
        return one

    flows = table("flows", _flows, "one row for each flow, with CICFlowMeter's 84 columns")
    flows.add_argument(
        "--max-flows", type=int, default=MAX_FLOWS, metavar="N", help=f"held at once; {MAX_FLOWS:,} by default"
    )
    devices = table("devices", _devices, "the inventory of some captures or, with none, of the service", "*")
    devices.add_argument("--baseline", type=Path, metavar="FILE", help="the inventory of this baseline instead")
    add_options(devices, "state-dir")
    purpose = "a site's normal traffic or telemetry, for `edgeids-train fit`"
    windows = tables.add_parser("windows", help=purpose, description=purpose)
    windows.set_defaults(make=None)
    windows.add_argument("captures", nargs="+", type=Path, metavar="CAPTURE", help="captures, or recorded telemetry")
    windows.add_argument("--out", "-o", type=Path, required=True, metavar="DIR")
    windows.add_argument("--config", type=Path, metavar="FILE", help="settings, as in config.yaml")


def run(options: Namespace) -> int:
    if options.make is None:
        return _windows(options)
    out: Path | None = None if options.out == Path("-") else options.out
    kind = options.format or ("parquet" if out and out.suffix.lower() == ".parquet" else "csv")
    if out is None and kind == "parquet" and sys.stdout.isatty():
        raise InputError("Parquet is not text; give --out FILE")
    table = options.make(options)
    if out is None:
        WRITERS[kind](table, sys.stdout.buffer)
    else:
        with writing(out, [*options.captures, *(one for one in vars(options).values() if _is_input(one, out))]) as file:
            WRITERS[kind](table, file)
    return 0


def _windows(options: Namespace) -> int:
    from edgeids.config import load_settings
    from edgeids.exports.windows import export_windows

    saved = export_windows(options.captures, load_settings(options.config), options.out, warn)
    print(f"{saved}. Train on them with: edgeids-train fit {options.out} --out site-model")
    return 0


def _is_input(option: object, out: Path) -> bool:
    return isinstance(option, Path) and option is not out


def _flows(options: Namespace) -> Table:
    if options.max_flows not in FLOW_LIMITS:
        raise InputError(f"--max-flows must be from {FLOW_LIMITS[0]} to {FLOW_LIMITS[-1]:,}")
    return flow_table(find_captures(options.captures, warn), warn, options.max_flows)


def _devices(options: Namespace) -> Table:
    from edgeids.alerts.site import device_name
    from edgeids.baseline.overview import overview
    from edgeids.baseline.store import Store
    from edgeids.config import load_settings
    from edgeids.config.baseline import FILE_NAME
    from edgeids.exports.census import census
    from edgeids.exports.devices import device_table

    if options.captures and options.baseline:
        raise InputError("give captures or --baseline, and not both")
    if options.captures:
        settings = load_settings(options.config)
        store = census(find_captures(options.captures, warn), settings)
    else:
        settings = settings_from(options)
        store = Store(options.baseline or settings.state_dir / FILE_NAME)
    with closing(store):
        return device_table(overview(store, lambda party: device_name(party, settings))["devices"])
