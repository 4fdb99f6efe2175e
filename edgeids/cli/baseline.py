"""`edgeids baseline`: shows and corrects what has been learned. A running daemon takes changes in at once."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

import msgspec

from edgeids.alerts.site import device_name
from edgeids.baseline import edits
from edgeids.baseline.overview import overview
from edgeids.baseline.store import Change, Store
from edgeids.config.baseline import FILE_NAME, seconds
from edgeids.exports.devices import device_table
from edgeids.exports.tables import write_csv
from edgeids.service.options import add_options, settings_from

HOSTS = "IP addresses, ranges or MAC addresses"


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, purpose: str) -> ArgumentParser:
        one = actions.add_parser(name, help=purpose, description=purpose)
        one.add_argument("--baseline", type=Path, metavar="FILE", help="a baseline other than the daemon's")
        add_options(one, "state-dir")
        return one

    show = action("show", "list the devices, the masters and the latest changes")
    show.add_argument("host", nargs="?", metavar="HOST", help="show all that is known of this address instead")
    action("accept", "make what an incident reported normal").add_argument("incident", metavar="INCIDENT")
    action("forget", "drop all that was learned of some hosts").add_argument(
        "hosts", nargs="+", metavar="HOST", help=HOSTS
    )
    action("undo", "take back the latest change")
    relearn = action("relearn", "drop all that was learned, and learn afresh")
    relearn.add_argument("--for", dest="length", metavar="DURATION", help="as in 12h or 7d; by default, as configured")
    maintenance = action("maintenance", "for a while, record what some hosts do, and neither alert on it nor learn it")
    maintenance.add_argument("hosts", nargs="*", metavar="HOST", help=HOSTS)
    when = maintenance.add_mutually_exclusive_group()
    when.add_argument("--for", dest="length", default="2h", metavar="DURATION", help="as in 30m; 2h by default")
    when.add_argument("--end", action="store_true", help="end it now, for these hosts or for all")
    export = action("export", "print the whole baseline as JSON, or the inventory as CSV")
    export.add_argument("--format", choices=("json", "csv"), default="json")


def run(options: Namespace) -> int:
    settings = settings_from(options)
    with closing(Store(options.baseline or settings.state_dir / FILE_NAME)) as store:
        if options.action not in ("show", "export"):
            words = _edit(store, options).words
            if options.action != "accept":
                print(f"{words[0].upper()}{words[1:]}.")
            return 0
        contents = overview(store, lambda party: device_name(party, settings))
    if options.action == "show":
        from edgeids.console.learned import show

        show(contents, options.host)
    elif options.format == "json":
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(contents)) + b"\n")
    else:
        write_csv(device_table(contents["devices"]), sys.stdout.buffer)
    return 0


def _edit(store: Store, options: Namespace) -> Change:
    if options.action == "accept":
        change, lines = edits.accept(store, options.incident)
        print(f"Accepted incident {change.incident}. From now on it is normal that:", *lines, sep="\n  ")
        return change
    if options.action == "forget":
        return edits.forget(store, options.hosts)
    if options.action == "relearn":
        return edits.relearn(store, None if options.length is None else seconds(options.length))
    if options.action == "undo":
        return edits.undo(store)
    if options.end:
        return edits.end_maintenance(store, options.hosts)
    return edits.begin_maintenance(store, options.hosts, seconds(options.length))
