"""The `telemetry` section of the settings."""

from typing import Annotated

from msgspec import Meta

from edgeids.config.section import Section


class TelemetrySettings(Section, frozen=True):
    topics: tuple[str, ...] = ()
    """MQTT topic filters to watch. With none, the daemon reads no telemetry; a recording is read whole."""
    subscribe: bool = True
    """Whether the daemon asks `mqtt.url` for them. If not, or with no broker, they are read from captured packets."""
    ignore: tuple[str, ...] = ()
    """Signals to leave alone, as shell patterns such as `*/battery`."""
    max_signals: Annotated[int, Meta(ge=1, le=100_000)] = 5000
    day_first: bool | None = None
    """Whether 03/04/2026 in a table is in April. By default the table's other dates decide."""

    def __post_init__(self) -> None:
        for topic in self.topics:
            *levels, last = topic.split("/")
            wrong = any(level != "+" and {"+", "#"} & set(level) for level in [*levels, "" if last == "#" else last])
            if wrong or "\0" in topic or not 0 < len(topic.encode()) <= 65535:
                raise ValueError(f"{topic!r} is not a topic filter: + and # stand for whole levels, and # comes last")
