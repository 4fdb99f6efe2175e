"""Opens the service's baseline. Neither damage nor a full disk may keep the service from starting."""

from edgeids.alerts.journal import move_aside
from edgeids.baseline.memory import Baseline
from edgeids.baseline.store import DamagedError, Store, UnusableError
from edgeids.config import Settings
from edgeids.config.baseline import FILE_NAME

PATIENCE_S = 1.0  # for an operator's edit to finish; packets wait meanwhile


def _open(settings: Settings, store: Store) -> Baseline:
    try:
        store.verify()
        return Baseline(store, settings.baseline, settings.watches)
    except UnusableError:
        store.close()
        raise


def open_baseline(settings: Settings) -> tuple[Baseline, str | None]:
    """Also gives the reason, if it had to be held in memory alone."""
    path = settings.state_dir / FILE_NAME
    try:
        try:
            return _open(settings, Store(path, create=True, patience_s=PATIENCE_S)), None
        except DamagedError:
            move_aside(path)
            return _open(settings, Store(path, create=True, patience_s=PATIENCE_S)), None
    except (UnusableError, OSError) as error:
        return _open(settings, Store(None, create=True)), f"{error}; mend that and restart, or nothing learned is kept"
