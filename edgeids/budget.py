"""Keeps work that can wait, or be left out, from taking the processor from capture."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, thread_time


class Budget:
    """Seconds of one thread's processor time: a burst, and then a share of the time that passes."""

    def __init__(self, burst: float, share: float) -> None:
        self._burst, self._share = burst, share
        self._left, self._at = burst, monotonic()

    def has_time(self) -> bool:
        now = monotonic()
        self._left, self._at = min(self._left + (now - self._at) * self._share, self._burst), now
        return self._left > 0

    @contextmanager
    def spending(self) -> Iterator[None]:
        started = thread_time()
        try:
            yield
        finally:
            self._left -= thread_time() - started
