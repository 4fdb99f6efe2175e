"""A replay as people see it: a progress bar, then a table of incidents and a summary."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from edgeids.alerts.eve import Record
from edgeids.text import counted, duration, printable

MAX_SHOWN = 1000  # incidents in the table; --json has them all
COLOURS = {1: "bold red", 2: "red", 3: "yellow"}
PIPED_WIDTH = 120


def _party(record: Record, side: str, role: str) -> str:
    address = record.get(f"{side}_ip") or record.get("ether", {}).get(f"{side}_mac") or ""
    name = record["alert"]["context"].get(f"{role}_name")
    return printable(f"{address} ({name})" if name else address)


class Terminal:
    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)
        if not self._console.is_terminal:
            self._console.width = PIPED_WIDTH
        self._incidents: dict[str, Record] = {}
        self._started = monotonic()

    @contextmanager
    def progress(self, total: int | None) -> Iterator[Callable[[int], None]]:
        """Gives a function that takes the bytes read so far."""
        errors = Console(stderr=True)
        if not errors.is_terminal:
            yield lambda _: None
            return
        from rich.progress import Progress

        with Progress(console=errors, transient=True) as bar:
            task = bar.add_task("Reading", total=total)
            yield lambda done: bar.update(task, completed=done)

    def add(self, record: Record) -> None:
        context = record["alert"]["context"]
        is_shown = context["incident_id"] in self._incidents
        if context["reason"] == "worse" if is_shown else len(self._incidents) < MAX_SHOWN:
            self._incidents[context["incident_id"]] = record

    def finish(self, record: Record) -> None:
        records = sorted(self._incidents.values(), key=lambda shown: shown["event_type"])
        if records:
            self._console.print(self._table(records))
        packets, counters = record["stats"]["decoder"]["pkts"], record["stats"]["edgeids"]
        attacks = sum(shown["event_type"] == "alert" for shown in records)
        verdict = counted(attacks, "incident") if attacks else "No attack found"
        if len(records) > attacks:
            verdict += f", and {counted(len(records) - attacks, 'notice')},"
        read = f"{counted(packets, 'packet')} among {counted(counters['devices'], 'device')}"
        if telemetry := counters.get("telemetry"):
            readings = f"{counted(telemetry['readings'], 'reading')} of {counted(telemetry['signals'], 'signal')}"
            read = f"{read}, and {readings}" if packets else readings
        took = monotonic() - self._started
        self._console.print(
            Text(verdict, "bold red" if attacks else "bold green"),
            f"in {read}.",
            f"Read in {f'{took:.1f} s' if took < 60 else duration(took)}.",
        )
        if counters["incidents"] > len(records):
            self._console.print(f"{counters['incidents'] - len(records):,} more are not shown; --json lists them all.")

    def _table(self, records: list[Record]) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=1)
        table.add_column("When (UTC)", no_wrap=True)
        table.add_column("Who, to whom", overflow="fold", min_width=17, max_width=42)
        table.add_column("What, and why", overflow="fold")
        table.add_column("Sure", justify="right", no_wrap=True)
        for record in records:
            alert, context = record["alert"], record["alert"]["context"]
            is_notice = record["event_type"] == "notice"
            what = Text(alert["signature"], "dim" if is_notice else COLOURS[alert["severity"]])
            what.append(" (notice)" if is_notice else f" ({alert['category']}, severity {alert['severity']})", "dim")
            attacker, victim = _party(record, "src", "attacker"), _party(record, "dest", "victim")
            table.add_row(
                context["first_seen"][:19].replace("T", "\n"),
                Text((attacker or "unknown" * (bool(victim) and not is_notice)) + f"\n> {victim}" * bool(victim)),
                Text.assemble(what, "\n", printable(context["explanation"])),
                "" if is_notice else f"{min(context['confidence'], 0.99):.0%}",
            )
        return table
