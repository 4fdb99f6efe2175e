"""Misses regular devices. Its time is the feed's, which stands still while no traffic is seen."""

from collections.abc import Iterator

from edgeids.alerts.findings import Party
from edgeids.baseline.habits import Habit
from edgeids.baseline.inventory import Device
from edgeids.baseline.memory import Baseline
from edgeids.baseline.news import SILENT, News, news_of
from edgeids.baseline.wording import listed
from edgeids.protocols.facts import Host
from edgeids.text import duration

ROLL_CALL_S = 60
SILENT_GAPS = 3  # times its longest gap, and at least:
SILENT_S = 600
REGULAR_GAPS = 10  # it has been around for this many of its longest gaps, and half a learning period
FEW = 3  # devices that fall silent together and get a notice each


class Absences:
    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self._called = baseline.feed.observed

    def heard(self, device: Device) -> None:
        observed = self.baseline.feed.observed
        if device.first_heard is None:
            device.first_heard = observed
        elif not device.silent:
            device.longest_gap = max(device.longest_gap, observed - device.heard)
        device.heard, device.silent = observed, False

    def _is_regular(self, device: Device) -> bool:
        if device.first_heard is None or device.heard - device.first_heard < REGULAR_GAPS * device.longest_gap:
            return False
        return Habit("device", device.key) in self.baseline.habits

    def roll_call(self, time: float) -> Iterator[tuple[News, list[Host]]]:
        """Each notice, with the one host that it is about, if it is about one."""
        observed, inventory = self.baseline.feed.observed, self.baseline.inventory
        if self.baseline.is_learning or observed - self._called < ROLL_CALL_S:
            return
        self._called = observed
        around = self.baseline.learning.period / 2
        missed = [
            device
            for device in inventory.devices.values()
            if not device.silent
            and device.heard - (device.first_heard or 0) >= around
            and observed - device.heard > max(SILENT_GAPS * device.longest_gap, SILENT_S)
            and self._is_regular(device)
        ]
        for device in missed:
            device.silent = True
            inventory.changed.add(device.key)
        if len(missed) > FEW:
            words = f"{len(missed):,} regular devices have fallen silent: {listed([one.address for one in missed])}"
            yield news_of(time, SILENT, words, f"silence at {time}"), []
            return
        for device in missed:
            host = Host(device.address if device.ips else None, device.mac, False)
            words = (
                f"{device.address} has sent nothing for {duration(observed - device.heard)}; "
                f"it was never quiet for more than {duration(device.longest_gap)}"
            )
            yield news_of(time, SILENT, words, "silence", victim=Party(host.ip, host.mac)), [host]
