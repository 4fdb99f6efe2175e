"""A replay's baseline: what `--learn-for` and `--baseline` mean together."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edgeids.baseline.memory import Baseline
from edgeids.baseline.store import Store
from edgeids.config import Settings
from edgeids.config.baseline import FILE_NAME, seconds
from edgeids.errors import InputError
from edgeids.text import duration


def finished(path: Path | None) -> InputError:
    return InputError(f"{path} has finished learning; leave out --learn-for to judge by it, or name another file")


@contextmanager
def replay_baseline(
    path: Path | None, learn_for: str | None, settings: Settings, has_packets: bool, warn: Callable[[str], None]
) -> Iterator[Baseline]:
    """It is saved when the replay ends well."""
    learns = learn_for is not None
    period = None if learn_for is None else seconds(learn_for)
    is_the_daemons = path is not None and path.resolve() == (settings.state_dir / FILE_NAME).resolve()
    if is_the_daemons and learns:
        raise InputError(f"{path} is the daemon's, which a replay never changes; learn into another file")
    with closing(Store(path, create=learns)) as store:
        if is_the_daemons:
            store.detach()
        baseline = Baseline(store, settings.baseline, settings.watches, frozen=not learns)
        learning = baseline.learning
        if period is None:
            if has_packets and not baseline.habits:
                raise InputError(f"{path} has learned nothing yet; add --learn-for")
        elif baseline.is_learning or not has_packets:
            learning.period = period
        else:
            raise finished(path)
        yield baseline
        baseline.save()
    if baseline.problem:
        warn(f"these incidents cannot be accepted later: {baseline.problem}")
    if has_packets and learning.ended is None:
        seen = f"{duration(learning.seconds)} of the {duration(learning.period)} of traffic that it was to learn from"
        warn(f"the baseline has seen only {seen}" + ("" if baseline.frozen else ", so it has judged nothing"))
