"""Everything that the service reads from files, at its start and at each reload. Loading it changes nothing."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from edgeids.broker import Broker
from edgeids.config import Settings
from edgeids.console.access import Access
from edgeids.models import bundle
from edgeids.service.options import settings_from
from edgeids.sources.live import check_sources

if TYPE_CHECKING:
    from edgeids.models.autoencoder import Autoencoder

# These size or place what holds the packets, flows and incidents that a reload must keep.
NEED_RESTART = (
    "tables",
    "state_dir",
    "networks",
    "baseline",
    "telemetry",
    "capture.ring_mb",
    "capture.promiscuous",
    "evidence",
    "console.enabled",
)


class Setup(NamedTuple):
    settings: Settings
    model: bundle.Bundle
    broker: Broker | None
    access: Access | None = None  # to the console
    novelty: "Sequence[Autoencoder]" = ()


def load(options: Namespace) -> Setup:
    settings = settings_from(options)
    check_sources(settings)
    broker = Broker(settings.mqtt, "run", _identity(settings.sensor)) if settings.mqtt.url else None
    access = Access(settings.console) if settings.console.enabled else None
    novelty = [bundle.load_novelty(str(each)) for each in settings.novelty]
    return Setup(settings, bundle.load(settings.model), broker, access, novelty)


def _identity(sensor: str) -> bytes:
    """The same after a power cut, so that the dead session's will cannot follow the new status; not so on a clone."""
    macs = sorted(path.with_name("address").read_text() for path in Path("/sys/class/net").glob("*/device"))
    return repr((sensor, macs)).encode()


def reloadable(running: Settings, wanted: Settings) -> tuple[Settings, list[str]]:
    """The wanted settings as far as they can be applied now, and the names of those that cannot."""
    waiting = []
    for name in NEED_RESTART:
        kept = _with_old(running, wanted, *name.split("."))
        if kept != wanted:
            waiting.append(name)
        wanted = kept
    if wanted.subscribes != running.subscribes:
        waiting.append("mqtt.url to telemetry")
    return wanted, waiting


def _with_old(old: Any, new: Any, key: str, *inner: str) -> Any:
    return replace(
        new, **{key: _with_old(getattr(old, key), getattr(new, key), *inner) if inner else getattr(old, key)}
    )
