import json
import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from edgeids.config.telemetry import TelemetrySettings
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.sources.recordings import Message
from edgeids.telemetry.payloads import readings
from edgeids.telemetry.sparkplug import Sparkplug
from edgeids.topics import matcher
from support.telemetry import START, metric, record, replay_telemetry, sparkplug

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def topic(kind, device=""):
    return f"spBv1.0/site/{kind}/edge{device}"


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (b"21.5", {"t": 21.5}),
        (b" +021.5\r\n\0", {"t": 21.5}),
        (b'"7"', {"t": 7}),
        (b"OFF", {"t": 0}),
        (b'{"a": {"b": [1, true]}, "c": "2.5", "d": "idle", "e": null}', {"t:a.b.0": 1, "t:a.b.1": 1, "t:c": 2.5}),
        (b'{"a": NaN, "b": 2, "c": 3.4e38}', {"t:b": 2}),
        (b'[{"n": "volts", "v": 230}, {"n": "amps", "v": 2}]', {"t:volts.v": 230, "t:amps.v": 2}),
        (json.dumps(list(range(500))).encode(), {}),
        pytest.param(b"[" * 100_000, {}, id="deep"),
        pytest.param(json.dumps({"k" * 100_000: dict.fromkeys(range(99), 1)}).encode(), {}, id="long name"),
        pytest.param(b"9" * 5000, {}, id="long"),
        (b"\x89PNG\r\n", {}),
    ],
)
def test_payloads(payload, expected):
    assert dict(readings("t", payload)) == expected


documents = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=4) | st.just("\ud800"),
    lambda part: st.lists(part, max_size=3) | st.dictionaries(st.sampled_from(["n", "v", "\ud800"]), part),
    max_leaves=8,
)


@seeded
@given(st.lists(st.binary(max_size=30) | documents.map(lambda each: json.dumps(each).encode()), max_size=8))
def test_no_payload_stops_the_detector_or_spoils_its_state(payloads):
    detector = TelemetryDetector(TelemetrySettings(), 3)
    for second, payload in enumerate(payloads):
        assert all(math.isfinite(value) for _, value in readings("t", payload))
        for name in "t", topic("NBIRTH"), topic("DDATA", "/d"), topic("NDEATH"):
            detector.message(second, name, payload)
    restored = TelemetryDetector(TelemetrySettings(), 3, detector.save())
    assert restored.counters()["signals"] == detector.counters()["signals"]


@seeded
@given(
    st.from_regex(r"((a|\$b|\+|)/){0,2}(a|\+|#)", fullmatch=True), st.from_regex(r"((a|\$b|)/){0,3}a", fullmatch=True)
)
def test_filters_match_as_pahos_do(topic_filter, name):
    assert matcher([topic_filter])(name) == topic_matches_sub(topic_filter, name)


def test_births_give_aliases_their_names_and_signs():
    reader = Sparkplug()
    assert reader.read(topic("NDATA"), sparkplug(9, metric(1.0, alias=1))).readings == []
    assert reader.unknown_aliases == 1
    reader.read(topic("NBIRTH"), sparkplug(0, metric(0, "bdSeq", datatype=4), metric(5, "trim", 1, datatype=2)))
    reader.read(topic("DBIRTH", "/pump"), sparkplug(1, metric(1.5, "flow", 2, datatype=10)))
    restarted = Sparkplug()
    restarted.restore(reader.save())
    for each in reader, restarted:
        data = sparkplug(2, metric(-3, alias=1), metric(8, alias=1, historical=True), metric(alias=1))
        assert each.read(topic("NDATA"), data).readings == [("spBv1.0/site/edge:trim", -3)]
        data = sparkplug(3, metric(2.5, alias=2))
        assert each.read(topic("DDATA", "/pump"), data).readings == [("spBv1.0/site/edge/pump:flow", 2.5)]
    reader.read(topic("NBIRTH"), sparkplug(0, metric(0.0, "other", 1, datatype=10)))
    assert reader.read(topic("NDATA"), sparkplug(1, metric(4.0, alias=1))).readings == [("spBv1.0/site/edge:other", 4)]
    assert reader.read(topic("NCMD"), sparkplug(None, metric(4.0, alias=1))) is None


def node(first=0, last=900, session=0):
    noise = random.Random(first)
    birth = sparkplug(0, metric(session, "bdSeq", datatype=4), metric(20.0, "level", 1, datatype=10))
    yield Message(START + first, topic("NBIRTH"), birth, False)
    for seq in range(1, last - first):
        yield Message(START + first + seq, topic("NDATA"), sparkplug(seq, metric(noise.gauss(20, 1), alias=1)), False)


def death(second, session):
    return Message(START + second, topic("NDEATH"), sparkplug(None, metric(session, "bdSeq", datatype=4)), False)


def signatures(tmp_path, messages):
    others = [Message(START + second + 0.5, "other", b"1", False) for second in range(900)]
    result = replay_telemetry(record(tmp_path / "node.jsonl", [*messages, *others]), learn_for=300)
    assert result.counters["telemetry"]["signals_judged"] == 2
    return [each["alert"]["signature_id"] for each in result.records]


def test_wrapping_numbers_lost_messages_a_rebirth_and_a_late_will_are_no_news(tmp_path):
    messages = [each for each in [*node(0, 600), *node(600, 900, session=1)] if each.time % 50 != 7]
    assert signatures(tmp_path, [*messages, death(610.2, session=0)]) == []


def test_a_death_is_one_notice_and_no_silence(tmp_path):
    assert signatures(tmp_path, [*node(0, 600), death(600, session=0)]) == [9_400_009]


def test_a_second_sender_shows_in_the_sequence_numbers(tmp_path):
    forged = [
        Message(START + at + 0.2, topic("NDATA"), sparkplug(7, metric(20.5, alias=1)), False)
        for at in range(500, 600, 10)
    ]
    assert signatures(tmp_path, [*node(), *forged]) == [9_400_008]
