"""The service's evidence. Files are written by a thread of their own, so that a slow disk never holds up capture."""

from concurrent.futures import Future, ThreadPoolExecutor
from time import monotonic

from edgeids.budget import Budget
from edgeids.config import Settings
from edgeids.decode.packet import SECOND
from edgeids.evidence.keeper import Evidence
from edgeids.evidence.shelf import FOLDER, Shelf

KEPT_S = 600  # packets are forgotten after this long, even if there is room
PAUSE_S = 0.2
WRITING = 0.5, 0.1  # seconds at a stretch, and the share of all time
LAST_WORDS_S = 0.5


class Recorder:
    def __init__(self, settings: Settings) -> None:
        shelf = Shelf(settings.state_dir / FOLDER, settings.evidence.quota_mb << 20, makes_room=True)
        self.evidence = Evidence(settings.evidence, shelf, settings.evidence.buffer_mb)
        self._writer = ThreadPoolExecutor(1, "evidence")
        self._writing: Future[None] | None = None
        self._budget = Budget(*WRITING)
        self._due = 0.0

    def advance(self, now: float) -> None:
        """Raises any fault of ours that the thread has met."""
        if monotonic() < self._due or (self._writing and not self._writing.done()):
            return
        self.evidence.buffer.forget(int((now - KEPT_S) * SECOND))
        done, self._writing = self._writing, None
        if self.evidence.is_busy:
            self._due = monotonic() + PAUSE_S
            self._writing = self._writer.submit(self.evidence.work, self._budget)
        if done:
            done.result()

    def close(self) -> None:
        self._writer.shutdown()
        self.evidence.buffer.seal()
        self.evidence.work(Budget(LAST_WORDS_S, 0), is_last=True)
