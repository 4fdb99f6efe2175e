"""`edgeids status`: asks the running service. It exits with 0 if that is healthy, 3 if degraded, 1 if absent."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import msgspec

from edgeids.config import Settings
from edgeids.errors import InputError
from edgeids.service import state
from edgeids.service.options import add_options, settings_from
from edgeids.text import counted, duration, printable

DEGRADED = 3


def configure(parser: ArgumentParser) -> None:
    add_options(parser, "state-dir")
    parser.add_argument("--json", action="store_true", help="print everything as one JSON object")


def run(options: Namespace) -> int:
    status = state.ask(_folder(options))
    if options.json:
        print(msgspec.json.encode(status).decode())
    else:
        _show(status)
    return DEGRADED if status["faults"] else 0


def _folder(options: Namespace) -> Path:
    """A mistake in the settings file is one of the things that the status may have to report."""
    try:
        return settings_from(options).state_dir
    except InputError:
        folder = Path(options.state_dir or Settings().state_dir)
        if not os.path.lexists(folder / state.SOCKET):
            raise
        return folder


def _show(status: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    verdict = Text(status["state"], "bold red" if status["faults"] else "bold green")
    console.print(printable(status["sensor"]), "is", verdict, f"(up {duration(status['uptime_s'])})")
    facts = Table.grid(padding=(0, 2))
    for text in status["faults"].values():
        facts.add_row(Text("Fault", "red"), printable(text))
    for label, text in _facts(status):
        facts.add_row(Text(label, "bold"), printable(text))
    console.print(facts)
    if incidents := status["incidents"]:
        table = Table("Last seen (UTC)", "Severity", "What", "Who", "To whom", "Findings", box=None, pad_edge=False)
        for one in incidents:
            severity = "notice" if one["event_type"] == "notice" else str(one["severity"])
            who = ", ".join(one["attackers"]) or "unknown", ", ".join(one["victims"])
            cells = one["last_seen"][:19].replace("T", " "), severity, one["signature"], *who, f"{one['count']:,}"
            table.add_row(*map(printable, cells))
        console.print("", table)
        if hidden := status["open_incidents"] - len(incidents):
            console.print(f"{hidden:,} milder or older ones are not shown.")


def _stage(counters: dict[str, int], done: str) -> str:
    if counters["learning"]:
        return f"learning ({duration(counters[done])} of {duration(counters['learn_for_s'])})"
    return "judging"


def _facts(status: dict[str, Any]) -> list[tuple[str, str]]:
    counters, broker = status["counters"], status["broker"]
    rate = f"{status['packets_per_s']:,.0f} packets/s, {status['bits_per_s'] / 1e6:,.1f} Mbit/s"
    facts = [("Traffic", f"{rate}, {counted(counters['devices'], 'device')}, lag {status['lag_s']:.1f} s")]
    for name, feed in status["interfaces"].items():
        missed = feed["dropped"] + feed["skipped"]
        share = f" ({missed / (missed + feed['packets']):.1%})" if missed else ""
        facts.append((name, f"{feed['state']}, {counted(feed['packets'], 'packet')}, {missed:,} missed{share}"))
    raised = f"{counted(counters['alerts'], 'alert')} and {counted(counters['notices'], 'notice')} since the start"
    link = "none is set"
    if broker:
        link = f"{broker['url']}, {'connected' if broker['connected'] else 'not connected'}"
        link += f", {counters['published']:,} published, {counters['outbox']:,} waiting"
    if baseline := counters.get("baseline"):
        known = f"{counted(baseline['devices'], 'device')}, {counted(baseline['habits'], 'habit')}"
        facts += [("Baseline", f"{_stage(baseline, 'learned_s')}, {known}")] * bool(status["interfaces"])
    if telemetry := counters.get("telemetry"):
        known = f"{counted(telemetry['signals'], 'signal')}, {counted(telemetry['messages'], 'message')}"
        facts.append(("Telemetry", f"{_stage(telemetry, 'observed_s')}, {known}"))
    return [
        *facts,
        ("Alerts", f"{raised}, {counted(status['open_incidents'], 'open incident')}"),
        ("Broker", link),
        ("Console", status["console"] or "off"),
        ("Model", f"{status['model']} ({status['model_hash']})"),
        ("Settings", f"{status['config_hash']}, profile {status['profile']}"),
        ("Service", f"edgeids {status['version']}, {status['memory_mb']} MB"),
    ]
