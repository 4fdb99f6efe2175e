"""The `telemetry` section of the settings."""

from typing import Annotated

import msgspec


class TelemetrySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    topics: tuple[str, ...] = ()
    """MQTT topic filters to watch. With none, the daemon reads no telemetry; a recording is read whole."""
    ignore: tuple[str, ...] = ()
    """Signals to leave alone, as shell patterns such as `*/battery`."""
    max_signals: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 5000

    def __post_init__(self) -> None:
        for topic in self.topics:
            *levels, last = topic.split("/")
            wrong = any(level != "+" and {"+", "#"} & set(level) for level in [*levels, "" if last == "#" else last])
            if wrong or "\0" in topic or not 0 < len(topic.encode()) <= 65535:
                raise ValueError(f"{topic!r} is not a topic filter: + and # stand for whole levels, and # comes last")
