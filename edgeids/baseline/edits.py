"""What an operator can do to a baseline. Each edit is one transaction, is logged, and can be undone."""

import os
import time
from typing import Any

import msgspec
from msgspec import Struct

from edgeids.baseline.habits import Habit
from edgeids.baseline.store import Blob, Change, Learning, Store, Window
from edgeids.baseline.wording import describe, listed
from edgeids.config.section import Address
from edgeids.errors import InputError
from edgeids.text import duration

MAX_WINDOWS = 100
MAX_WINDOW_HOSTS = 100
LONGEST_WINDOW_S = 14 * 86400


class Undo(Struct):
    """How things stood before an edit, as far as it touched them."""

    habits: list[tuple[Habit, int | None]] = []
    learning: Learning | None = None  # with it, `habits` are all that there were
    windows: list[Window] | None = None
    telemetry: Blob | None = None


def _log(store: Store, action: str, words: str, before: Undo | None, **more: Any) -> Change:
    user = os.environ.get("SUDO_USER") or os.environ.get("USER") or f"user {os.getuid()}"
    change = Change(time=time.time(), user=ascii(user)[1:-1], action=action, words=words, **more)
    store.log(change, msgspec.msgpack.encode(before) if before else None)
    return change


def _addresses(texts: list[str]) -> list[Address]:
    try:
        return [Address(part.strip()) for text in texts for part in text.split(",") if part.strip()]
    except ValueError as error:
        raise InputError(str(error)) from None


def accept(store: Store, incident: str) -> tuple[Change, list[str]]:
    """Also returns each thing that is now known, in words."""
    incident = incident.strip().lower().partition("-")[0]  # an alert's id will do
    with store.transaction():
        offered = store.offered(incident) if incident.isascii() else []
        if not offered:
            raise InputError(
                f"{store.path} holds no incident '{incident}' that can be accepted. Only what a baseline can learn "
                "can be: for a scan, a flood or the like, see `suppress` in the settings"
            )
        known = store.habits()
        new = [(habit, value) for habit, value in offered if known.get(habit, -1) < value]
        if not new:
            raise InputError(f"all of incident {incident} is in the baseline already")
        subjects = [habit.detail for habit, _ in new if habit.kind == "telemetry"]
        taught = [entry for entry in new if entry[0].kind != "telemetry"]
        store.put_habits(taught)
        before = Undo([(habit, known.get(habit)) for habit, _ in taught])
        before.telemetry = store.get("telemetry", Blob) if subjects else None
        devices = {device.key: device for device in store.devices()}
        lines = [describe(habit, value, devices) for habit, value in new]
        words = f"accepted incident {incident}: {listed(lines, 3, '; ')}"
        return _log(store, "accept", words, before, incident=incident, telemetry_subjects=subjects), lines


def forget(store: Store, hosts: list[str]) -> Change:
    addresses = _addresses(hosts)
    with store.transaction():
        devices = {device.key: device for device in store.devices()}

        def is_named(key: str) -> bool:
            ips, mac = (devices[key].ips, devices[key].mac) if key in devices else ([key], key)
            return any(address.covers(ip, mac) for address in addresses for ip in ips or [""])

        habits = store.habits()
        keys = set(filter(is_named, {habit.actor for habit in habits}))
        if not keys:
            raise InputError(f"the baseline has learned nothing about {', '.join(hosts)}")
        before = Undo([(habit, value) for habit, value in habits.items() if habit.actor in keys])
        store.put_habits((habit, None) for habit, _ in before.habits)
        names = sorted(devices[key].address if key in devices else key for key in keys)
        return _log(store, "forget", f"forgot all that was learned of {listed(names)}", before, forgotten=sorted(keys))


def relearn(store: Store, period: float | None) -> Change:
    with store.transaction():
        old = store.get("learning", Learning)
        before = Undo(list(store.habits().items()), old, telemetry=store.get("telemetry", Blob))
        store.put_habits((), replace_all=True)
        store.put("learning", Learning(period or old.period, period is not None, round=old.round + 1))
        store.put("telemetry", Blob())
        words = "began to learn afresh" + (f", for {duration(period)} of traffic" if period else "")
        return _log(store, "relearn", words, before, replaces_telemetry=True)


def _open_windows(store: Store) -> list[Window]:
    return [window for window in store.get("windows", list[Window]) if window.end > time.time()]


def begin_maintenance(store: Store, hosts: list[str], length: float) -> Change:
    names = [address.text for address in _addresses(hosts)]
    if length > LONGEST_WINDOW_S or not 0 < len(names) <= MAX_WINDOW_HOSTS:
        raise InputError(
            f"a window takes 1 to {MAX_WINDOW_HOSTS} hosts or ranges, for {duration(LONGEST_WINDOW_S)} at most"
        )
    with store.transaction():
        windows, now = _open_windows(store), time.time()
        if len(windows) >= MAX_WINDOWS:
            raise InputError(f"{MAX_WINDOWS} maintenance windows are open already")
        store.put("windows", [*windows, Window(names, now, now + length)])
        words = f"opened a maintenance window of {duration(length)} for {listed(names)}"
        return _log(store, "maintenance", words, Undo(windows=windows))


def end_maintenance(store: Store, hosts: list[str]) -> Change:
    """For these hosts, as they were named; or for all."""
    names = {address.text for address in _addresses(hosts)}
    with store.transaction():
        windows = _open_windows(store)
        ended = sorted({host for window in windows for host in window.hosts if host in names or not names})
        if not ended:
            raise InputError("no maintenance window is open" + (f" for {', '.join(hosts)}" if hosts else ""))
        left = [Window([host for host in one.hosts if host not in ended], one.start, one.end) for one in windows]
        store.put("windows", [window for window in left if window.hosts])
        return _log(store, "maintenance", f"ended maintenance for {listed(ended)}", Undo(windows=windows))


def undo(store: Store) -> Change:
    with store.transaction():
        last = store.pop_undo()
        if last is None:
            raise InputError("there is no change left to undo")
        before = msgspec.msgpack.decode(last[1], type=Undo)
        store.put_habits(before.habits, replace_all=before.learning is not None)
        if before.learning:
            before.learning.round = store.get("learning", Learning).round + 1
            store.put("learning", before.learning)
        if before.windows is not None:
            store.put("windows", before.windows)
        if before.telemetry:
            store.put("telemetry", before.telemetry)
        return _log(store, "undo", f"undid: {last[0].words}", None, replaces_telemetry=before.telemetry is not None)
