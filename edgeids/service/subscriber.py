"""The service's second source: telemetry from the broker."""

import time

from edgeids.alerts.findings import Finding
from edgeids.config.alerts import Mqtt
from edgeids.detectors.keeper import Telemetry
from edgeids.service.health import Changes
from edgeids.sources.subscription import Subscription
from edgeids.text import duration


class Subscriber:
    def __init__(self, telemetry: Telemetry, mqtt: Mqtt, topics: tuple[str, ...]) -> None:
        self._telemetry = telemetry
        self._mqtt, self._topics = mqtt, topics
        self._subscription = Subscription(mqtt, topics)
        self._changes: Changes[str] = Changes()

    def configure(self, mqtt: Mqtt) -> None:
        """A working subscription is left alone, so that a reload loses no message."""
        if mqtt != self._mqtt or self._subscription.problem:
            fresh = Subscription(mqtt, self._topics)
            self.close()
            self._mqtt, self._subscription = mqtt, fresh

    def findings(self) -> list[Finding]:
        detector, subscription = self._telemetry.detector, self._subscription
        found = [finding for message in subscription.take() for finding in detector.message(*message)]
        return found + detector.tick(subscription.caught_up_to(), subscription.listening)

    def clock_stepped(self) -> None:
        self._telemetry.detector.tick(time.time(), listening=False)

    def faults(self, period: float) -> dict[str, str]:
        subscription, faults = self._subscription, {}
        if subscription.problem:
            faults["telemetry"] = f"no telemetry is being read: {subscription.problem}"
        elif not subscription.received and self._changes.age("received", 0) >= period:
            faults["telemetry"] = f"no message has come in the first {duration(period)}; check telemetry.topics"
        if self._changes.is_recent("dropped", subscription.dropped, period):
            faults["telemetry-overload"] = "messages are too many or too large, and some are missed; narrow the topics"
        return faults

    def counters(self) -> dict[str, int]:
        return {"messages_dropped": self._subscription.dropped}

    def close(self) -> None:
        self._subscription.close()
