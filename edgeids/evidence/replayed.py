"""Evidence in a replay, where nothing is in a hurry."""

from math import inf
from pathlib import Path

from edgeids.budget import Budget
from edgeids.config import Settings
from edgeids.decode.packet import Frames
from edgeids.errors import InputError
from edgeids.evidence.keeper import Evidence
from edgeids.evidence.shelf import FOLDER, Shelf
from edgeids.pipeline import Pipeline
from edgeids.sources.captures import Warn
from edgeids.text import counted

BUFFER_MB = 64
UNJUDGED = 16 << 20  # bytes of packets that may wait for a full batch of windows


class ReplayEvidence:
    def __init__(self, folder: Path, settings: Settings, pipeline: Pipeline) -> None:
        if folder.resolve() == (settings.state_dir / FOLDER).resolve():
            raise InputError(f"{folder} is the daemon's, which a replay never changes; name another folder")
        shelf = Shelf(folder, settings.evidence.quota_mb << 20, makes_room=False)
        try:
            shelf.open()
        except OSError as error:
            raise InputError(f"{folder} cannot be used for evidence: {error.strerror}") from None
        self._evidence = Evidence(settings.evidence, shelf, max(BUFFER_MB, settings.evidence.buffer_mb))
        self._pipeline = pipeline
        self._judged_to = 0
        pipeline.watchers.append(self._evidence)

    def feed(self, frames: Frames) -> None:
        pipeline = self._pipeline
        pipeline.feed(self._evidence.through(frames))
        if pipeline.traffic.bytes - self._judged_to > UNJUDGED:
            self._judged_to = pipeline.traffic.bytes
            pipeline.judge()
        self._work(False)

    def finish(self, warn: Warn) -> None:
        self._evidence.buffer.seal()
        self._work(True)
        if missed := self._evidence.counters()["evidence_missed"]:
            warn(f"{counted(missed, 'evidence file')} could not be made; raise evidence.quota_mb or buffer_mb")

    def _work(self, is_last: bool) -> None:
        self._evidence.work(Budget(inf, 0), is_last)
        if self._evidence.problem:
            raise InputError(self._evidence.problem)
