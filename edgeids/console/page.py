"""The one page that is both a replay's report and the live console."""

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from hashlib import sha256
from math import ceil, inf
from pathlib import Path
from time import monotonic, time
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from edgeids import __version__
from edgeids.alerts import techniques
from edgeids.alerts.eve import Record, timestamp
from edgeids.config import Settings
from edgeids.console.account import account
from edgeids.console.casebook import Case
from edgeids.console.chart import chart
from edgeids.console.directory import Directory
from edgeids.console.netmap import Map, network_map
from edgeids.console.survey import Survey
from edgeids.evidence.shelf import FOLDER
from edgeids.text import counted, duration, printable

TEMPLATES = Path(__file__).parent / "templates"
LIVE_ROWS = {"incidents": 25, "notices": 10, "devices": 50}
REPORT_ROWS = {"incidents": 1000, "notices": 1000, "devices": 10_000}
GRADES = {1: "Critical", 2: "Serious", 3: "Minor"}
REDRAWN = 50  # the live map and directory are kept for this many times as long as they took to make

T = TypeVar("T")


class Rows(NamedTuple):
    items: list[Any]
    start: int
    matches: int
    total: int
    previous: str | None  # links
    next: str | None


def grade(case: Case) -> str:
    return "Notice" if case.notice else GRADES[case.severity]


def _shown(value: object) -> object:
    return printable(value) if type(value) is str and not value.isprintable() else value


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _inline(name: str) -> tuple[Markup, str]:
    """A file's text, and the source by which the page's policy allows it."""
    text = (TEMPLATES / name).read_text()
    return Markup(text), f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _matcher(search: str) -> Callable[[str], object]:
    """A whole address is not the start of a longer one. page.js does the same."""
    is_address = re.fullmatch(r"\d+(\.\d+){3}", search)
    return re.compile(rf"(?<![\d.]){re.escape(search)}(?!\d)" if is_address else re.escape(search), re.I).search


class Pages:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        environment = Environment(
            loader=FileSystemLoader(TEMPLATES),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=_shown,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters.update(counted=counted, duration=duration, amount=_amount, grade=grade, stamp=timestamp)
        environment.globals.update(style=_inline("page.css"), script=_inline("page.js"))
        environment.globals.update(version=__version__, attack_version=techniques.VERSION)
        self._template = environment.get_template("page.html")
        self._drawn: tuple[Directory, Map | None] | None = None
        self._drawn_for: object = None
        self._redraw_at = -inf

    def report(self, settings: Settings, replay: Record, evidence: Path | None) -> str:
        alerts, notices = (
            sorted(self._survey.casebook.cases(kind), key=lambda case: (case.severity, case.first_seen))
            for kind in (False, True)
        )
        fields = self._fields(settings, alerts, alerts, notices, {}, REPORT_ROWS, evidence)
        drawn = chart(self._survey.timeline, alerts, None)
        return self._template.render(fields, live=None, replay=replay, chart=drawn, recent=[], serves_evidence=False)

    def live(self, settings: Settings, status: Record, query: dict[str, str], serves_evidence: bool) -> str:
        book = self._survey.casebook

        def urgency(case: Case) -> tuple[int, float]:
            return case.severity if book.is_open(case) else 4, -case.first_seen

        alerts, notices = (sorted(book.cases(kind), key=urgency) for kind in (False, True))
        current = list(filter(book.is_open, alerts))
        fields = self._fields(settings, current, alerts, notices, query, LIVE_ROWS, settings.state_dir / FOLDER)
        now = time()
        drawn = chart(self._survey.timeline, alerts, now)
        recent = [case for case in alerts[len(current) :] if case.last_seen > now - 86400]
        recent.sort(key=lambda case: case.severity)
        return self._template.render(
            fields, live=status, replay=None, chart=drawn, now=now, recent=recent, serves_evidence=serves_evidence
        )

    def _draw(self, settings: Settings, current: list[Case]) -> tuple[Directory, Map | None]:
        started, subject = monotonic(), (id(settings), [case.id for case in current[:3]])
        if self._drawn is None or started >= self._redraw_at or subject != self._drawn_for:
            directory = Directory(self._survey, settings, current)
            self._drawn, self._drawn_for = (
                (directory, network_map(directory.links, current, directory.is_ours)),
                subject,
            )
            self._redraw_at = started + min(REDRAWN * (monotonic() - started), 20)
        return self._drawn

    def _fields(
        self,
        settings: Settings,
        current: list[Case],
        alerts: list[Case],
        notices: list[Case],
        query: dict[str, str],
        sizes: dict[str, int],
        evidence: Path | None,
    ) -> Record:
        """`current` are the incidents that the verdict is about."""
        directory, drawn = self._draw(settings, current)
        search = query.get("q", "").strip()[:100]
        matches = _matcher(search)

        def words(case: Case) -> str:
            ends = [part for address in case.attackers + case.victims for part in directory.who(address)[:3]]
            told = case.record()["alert"]["context"]["explanation"]
            return " ".join([case.id, grade(case), case.title, told, *ends])

        def rows(name: str, items: Sequence[T], text: Callable[[T], str], tell: Callable[[T], object]) -> Rows:
            found, size = [item for item in items if matches(text(item))] if search else items, sizes[name]
            last, asked = max(ceil(len(found) / size), 1), query.get(name, "")
            page = min(max(int(asked), 1), last) if re.fullmatch(r"[0-9]{1,9}", asked) else 1
            kept = {key: value for key, value in query.items() if key == "q" or key in sizes}
            before, after = (
                f"?{urlencode(kept | {name: str(other)})}#{name}" if 1 <= other <= last else None
                for other in (page - 1, page + 1)
            )
            start = (page - 1) * size
            return Rows(list(map(tell, found[start : start + size])), start, len(found), len(items), before, after)

        def told(case: Case) -> object:
            return account(case, directory, evidence)

        return {
            "settings": settings,
            "survey": self._survey,
            "directory": directory,
            "search": search,
            "words": words,
            "current": current,
            "worst": told(current[0]) if current else None,
            "incidents": rows("incidents", alerts, words, told),
            "notices": rows("notices", notices, words, told),
            "devices": rows("devices", directory.devices, directory.words, directory.entry),
            "map": drawn,
        }
