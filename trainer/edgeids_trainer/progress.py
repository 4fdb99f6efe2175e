"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Gives a function to call after each step. A note stands beside the bar, or on a line of its own in a log."""
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(title, total=total)

        def step(done: int | None = None, note: str = "") -> None:
            bar.update(task, advance=1, completed=done)
            if note and bar.console.is_terminal:
                bar.update(task, description=f"{title}: {note}")
            elif note:
                bar.console.print(note, highlight=False)

        yield step
