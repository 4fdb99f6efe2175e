import time
from contextlib import closing, contextmanager

import pytest

from edgeids.config.alerts import Mqtt
from edgeids.config.telemetry import TelemetrySettings
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.sources.subscription import Subscription
from support.broker import Mosquitto, wait_for
from support.telemetry import FLOW, LEARN, plant


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@contextmanager
def subscribed(broker, topics=("plant/#",), **options):
    with closing(Subscription(Mqtt().at(broker.url), topics, **options)) as subscription:
        wait_for(lambda: subscription.listening, what=lambda: subscription.problem)
        yield subscription


def test_a_forged_value_alerts_after_a_broker_restart_and_a_retained_one_never(broker):
    detector = TelemetryDetector(TelemetrySettings(), LEARN)
    for message in plant(LEARN + 10, start=time.time() - 3600):
        detector.message(*message)
    broker.publish(FLOW, "777", retain=True)
    with subscribed(broker) as subscription:
        wait_for(lambda: subscription.received == 1)
        broker.stop()
        wait_for(lambda: not subscription.listening and subscription.problem)
        broker.start()
        wait_for(lambda: subscription.listening)
        broker.publish(FLOW, "900")
        wait_for(lambda: subscription.received == 3)
        (finding,) = [finding for message in subscription.take() for finding in detector.message(*message)]
    assert finding.explanation.startswith("plant/flow is 900;")
    assert detector.counters()["retained"] == 2


def test_overlapping_filters_give_a_message_once(broker):
    with subscribed(broker, ["plant/+", "plant/#", FLOW, "plant/#", "end"]) as subscription:
        for topic in FLOW, "office/door", "end":
            broker.publish(topic, "1")
        wait_for(lambda: subscription.received >= 2)
        assert [message.topic for message in subscription.take()] == [FLOW, "end"]


def test_a_full_queue_drops_and_counts_and_blames_no_sensor(broker):
    with subscribed(broker, most_waiting=3) as subscription:
        for payload in b"x" * 300_000, b"1", b"2", b"3", b"4", b"5":
            broker.publish(FLOW, payload)
        wait_for(lambda: subscription.dropped == 3)
        assert not subscription.listening
        oldest = subscription.caught_up_to()
        messages = list(subscription.take())
        assert ([each.payload for each in messages], messages[0].time) == ([b"1", b"2", b"3"], oldest)
        assert list(subscription.take()) == []
        assert subscription.listening
