"""What the service offers beside its outbox: the console, evidence files, syslog, and the drivers in its alerts."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from edgeids.alerts import journal
from edgeids.alerts.eve import Record
from edgeids.budget import Budget
from edgeids.config import Settings
from edgeids.console.access import Access
from edgeids.console.casebook import MAX_CASES
from edgeids.console.server import Console
from edgeids.console.survey import Survey
from edgeids.decode.packet import Frames
from edgeids.detectors.explainer import Explainer
from edgeids.pipeline import Pipeline
from edgeids.service.loading import Setup
from edgeids.service.recorder import Recorder

if TYPE_CHECKING:
    from edgeids.alerts.syslog import Syslog

CHARTED_S = 86400
EXPLAINING = 0.5, 0.05  # seconds at a stretch, and the share of all time


class Outlets:
    def __init__(self, setup: Setup, pipeline: Pipeline) -> None:
        settings = setup.settings
        self._pipeline = pipeline
        pipeline.watchers.append(Explainer(pipeline.model, settings.tables.devices, Budget(*EXPLAINING)))
        self.console: Console | None = None
        if setup.access:
            survey = Survey(pipeline, CHARTED_S)
            survey.casebook.restore(journal.latest(settings.state_dir / journal.FILE, MAX_CASES))
            pipeline.watchers.append(survey)
            self.console = Console(setup.access, survey, lambda: pipeline.settings)
        self._recorder = Recorder(settings) if settings.evidence.enabled else None
        if self._recorder:
            pipeline.watchers.append(self._recorder.evidence)
        self._syslog: Syslog | None = None
        self.configure(settings, setup.access)

    def configure(self, settings: Settings, access: Access | None) -> None:
        if self.console and access:
            self.console.configure(access)
        url = settings.syslog.url
        if self._syslog and self._syslog.url != url:
            self._syslog.close(patience=0)
            self._syslog = None
        if url and not self._syslog:
            from edgeids.alerts import syslog

            self._syslog = syslog.Syslog(url)

    def feed(self, frames: Frames) -> None:
        self._pipeline.feed(self._recorder.evidence.through(frames) if self._recorder else frames)

    def advance(self, now: float) -> None:
        if self._recorder:
            self._recorder.advance(now)

    def add(self, record: Record) -> None:
        if self._syslog:
            self._syslog.add(record)

    def show(self, status: Callable[[], Record]) -> None:
        if self.console:
            self.console.show(status())

    def faults(self) -> dict[str, str]:
        parts = {
            "console": self.console,
            "evidence": self._recorder and self._recorder.evidence,
            "syslog": self._syslog,
        }
        return {name: problem for name, part in parts.items() if part and (problem := part.problem)}

    def counters(self) -> dict[str, int]:
        counters = self._recorder.evidence.counters() if self._recorder else {}
        if self._syslog:
            counters |= {"syslog_sent": self._syslog.sent, "syslog_lost": self._syslog.lost}
        if self.console:
            survey = self.console.survey
            counters |= {"cases_evicted": survey.casebook.evicted, "links_evicted": survey.links_evicted}
        return counters

    def close(self) -> None:
        for part in (self.console, self._syslog, self._recorder):
            if part:
                part.close()
