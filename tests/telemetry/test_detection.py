"""Each kind of trouble gives one alert that names the signal, and ordinary life gives none."""

import math
import random

import msgspec
import pytest

from edgeids.alerts.findings import Party
from edgeids.config.telemetry import TelemetrySettings
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.errors import InputError
from edgeids.sources.recordings import Message
from support import ROOT, edgeids
from support.telemetry import FLOW, LEARN, PRESSURE, START, TEMPERATURE, plant, record, records_of, replay_telemetry

ONSET = 1500


@pytest.fixture
def replay(tmp_path):
    return lambda messages, *arguments, learn_for=LEARN, **options: replay_telemetry(
        record(tmp_path / "plant.jsonl", messages), *arguments, learn_for=learn_for, **options
    )


def only_alert(result):
    assert len(result.records) == 1, [each["alert"]["context"]["explanation"] for each in result.records]
    alert = result.alerts[0]["alert"]
    assert alert["metadata"]["family"] == ["telemetry"]
    return alert["signature_id"], alert["context"]["explanation"]


def forging(topic, forge, since=ONSET, until=ONSET + 600):
    def change(second, values):
        if since <= second < until:
            values[topic] = forge(second, values[topic])

    return change


def series(values, gap=1.0, topic="tank/level"):
    return [Message(START + at * gap, topic, str(value).encode(), False) for at, value in enumerate(values)]


def learned():
    detector = TelemetryDetector(TelemetrySettings(), LEARN)
    assert not [finding for message in plant(ONSET) for finding in detector.message(*message)]
    return detector


@pytest.mark.parametrize("seed", range(3))
def test_a_healthy_plant_is_silent(replay, seed):
    result = replay(plant(5000, seed=seed))
    assert result.records == []
    assert result.warnings == ""
    assert result.counters["telemetry"]["signals_judged"] == 5
    assert result.counters["telemetry"]["relations"] == 2


@pytest.mark.parametrize(
    ("change", "signature", "words"),
    [
        (forging(TEMPERATURE, lambda *_: 95, until=ONSET + 1), 9_400_001, "plant/temperature is 95;"),
        (forging(TEMPERATURE, lambda _, value: value + 1.5), 9_400_001, "plant/temperature averages"),
        (forging(TEMPERATURE, lambda at, value: value + (at - ONSET) / 200), 9_400_001, "plant/temperature averages"),
        (forging(FLOW, lambda _, value: value + 20, until=ONSET + 1), 9_400_002, "plant/flow jumped from"),
        (forging(TEMPERATURE, lambda *_: 60.1), 9_400_003, "plant/temperature has been exactly 60.1"),
        (
            forging(PRESSURE, lambda at, value: value + (2.5 - value) * min((at - ONSET) / 300, 0.8)),
            9_400_005,
            PRESSURE,
        ),
        (forging(TEMPERATURE, lambda *_: math.nan), 9_400_006, "plant/temperature has given no value for"),
    ],
    ids=["spike", "offset", "slow ramp", "jump", "frozen", "apart", "NaN"],
)
def test_forged_values(replay, change, signature, words):
    found, explanation = only_alert(replay(plant(change=change)))
    assert found == signature
    assert words in explanation


def test_replayed_values(replay):
    earlier = [float(message.payload) for message in plant() if message.topic == TEMPERATURE]
    result = replay(plant(change=forging(TEMPERATURE, lambda at, _: earlier[at - 1003])))
    assert only_alert(result)[0] == 9_400_004


@pytest.mark.parametrize("gap", [0.5, 4])
def test_a_changed_rate(replay, gap):
    noise = random.Random(5)
    messages = [each for each in plant() if each.topic != TEMPERATURE or each.time < START + ONSET]
    for at in range(int(900 / gap)):
        messages.append(Message(START + ONSET + at * gap, TEMPERATURE, b"%.2f" % noise.gauss(60, 0.5), False))
    assert only_alert(replay(messages))[0] == 9_400_007


def test_a_link_that_stalls_and_catches_up_is_no_changed_rate(replay):
    messages = series([1] * 10_000, gap=0.02)
    late = [each._replace(time=START + 170) if 150 < each.time - START < 170 else each for each in messages]
    assert replay(late, learn_for=100).records == []


def test_an_upset_of_many_signals_is_one_alert(replay):
    def trip(second, values):
        for delay, topic in enumerate([FLOW, PRESSURE, TEMPERATURE]):
            if second >= ONSET + 10 * delay:
                values[topic] *= 10

    assert "plant/flow is" in only_alert(replay(plant(change=trip)))[1]


def test_a_broken_sensor_hides_no_later_attack(replay):
    def change(second, values):
        forging(TEMPERATURE, lambda *_: -999, until=9999)(second, values)
        forging(FLOW, lambda *_: 500, since=2200, until=9999)(second, values)

    assert [each["alert"]["context"]["signals"] for each in replay(plant(change=change)).alerts] == [
        [TEMPERATURE],
        [FLOW],
    ]


def test_a_long_fault_in_hourly_readings_is_one_alert(replay):
    noise = random.Random(1)
    values = [noise.gauss(5, 0.1) + 3 * (300 < hour < 350) for hour in range(400)]
    assert only_alert(replay(series(values, gap=3600), learn_for=7 * 86400))[0] == 9_400_001


def test_a_glitch_while_learning_neither_blinds_nor_alerts(replay):
    noise = random.Random(1)
    values = [-127 if at % 500 == 99 else noise.gauss(20, 0.2) for at in range(3000)]
    assert replay(series(values)).records == []
    assert "is 25;" in only_alert(replay(series([*values, 25])))[1]
    assert "is -127;" in only_alert(replay(series([*values, -127, -127])))[1]


def test_a_daily_cycle_has_a_range(replay):
    noise = random.Random(1)
    values = [20 + 5 * math.sin(at * math.tau / 288) + noise.gauss(0, 0.05) for at in range(288 * 12)]
    assert replay(series(values, gap=300), learn_for=7 * 86400).records == []
    heated = [value + max(0, at - 288 * 9) / 30 for at, value in enumerate(values[: 288 * 11])]
    assert replay(series(heated, gap=300), learn_for=7 * 86400).alerts[0]["alert"]["signature_id"] == 9_400_001


@pytest.mark.parametrize(
    "value",
    [
        lambda at, noise: at % 2000 * 3,
        lambda at, noise: at % 256,
        lambda at, noise: round(100 - at / 100 + noise.gauss(0, 0.02), 2),
        lambda at, noise: round(math.sin(at * math.tau / 50) + math.sin(at * math.tau / 5), 3),
        lambda at, noise: 0 if at % 500 > 300 or at > 2800 else round(noise.gauss(40, 1), 1),
        lambda at, noise: at // 200 % 2,
        lambda at, noise: 0.1,
        lambda at, noise: round(noise.gauss(20, 0.3)),
    ],
    ids=["counter reset", "wraps", "battery", "simulator", "pump at rest", "switch", "constant", "coarse"],
)
def test_ordinary_signals_are_silent(replay, value):
    noise = random.Random(2)
    result = replay(series(value(at, noise) for at in range(6000)))
    assert result.records == []
    assert result.counters["telemetry"]["signals_judged"] == 1


def test_related_signals_that_are_polled_one_after_another(replay):
    noise, messages = random.Random(3), []
    for cycle in range(600):
        load = noise.uniform(0, 100)
        for at in range(4):
            messages.append(Message(START + cycle * 10 + at / 50, f"t/{at}", b"%.2f" % noise.gauss(load, 1), False))
    result = replay(messages, learn_for=3000)
    assert (result.records, result.counters["telemetry"]["relations"]) == ([], 4)


@pytest.mark.parametrize("outage", [25, 45, 70, 86400, -3600])
@pytest.mark.parametrize("at", [600, ONSET])
def test_an_outage_or_a_clock_step_is_neither_learned_nor_missed(at, outage):
    detector = TelemetryDetector(TelemetrySettings(), LEARN)
    for time, *rest in plant():
        assert detector.message(time + outage * (time >= START + at), *rest) == []
    assert detector.counters()["observed_s"] == pytest.approx(2400, abs=30)


def test_silence_shows_on_ticks_but_not_while_the_broker_is_away():
    detector = learned()
    assert not [each for at in range(600) for each in detector.tick(START + ONSET + at, listening=False)]
    alerts = records_of(each for at in range(600, 1200) for each in detector.tick(START + ONSET + at))
    assert [each["alert"]["signature_id"] for each in alerts] == [9_400_006]
    assert "(4 other signals too)" in alerts[0]["alert"]["context"]["explanation"]


def test_the_publisher_of_a_forged_value_is_named():
    (alert,) = records_of(learned().message(START + ONSET, FLOW, b"900", publisher=Party("198.18.0.66")))
    assert alert["src_ip"] == "198.18.0.66"


def test_an_accepted_change_is_learned_afresh():
    detector, findings = learned(), []
    for message in list(plant(ONSET + 2000, forging(TEMPERATURE, lambda _, value: value + 30, until=9999)))[
        4 * ONSET :
    ]:
        for finding in detector.message(*message):
            findings.append(finding.subject)
            detector.accept(finding.subject)
    assert findings == [TEMPERATURE]
    assert "plant/temperature is 60;" in detector.message(START + ONSET + 2000, TEMPERATURE, b"60")[0].explanation


def test_junk_does_no_harm(replay):
    noise = random.Random(4)
    junk = [Message(START + at, FLOW, b"9999", True) for at in (0, ONSET)]
    for at in range(2400):
        junk.append(Message(START + at + 0.5, FLOW, noise.choice([b"NaN", b"", b"\xff\x00", b"1e999", b"null"]), False))
        junk.append(Message(START + at + 0.6, "edgeids/gateway/alerts", b'{"count": %d}' % (at > ONSET), False))
        junk += [Message(START + at + 0.7, f"request/{at}/{each}", b"1", False) for each in range(5)]
    spike = forging(FLOW, lambda *_: 500, 2000, 2001)
    result = replay([*plant(change=spike), *junk], max_signals=50)
    assert "plant/flow is 500" in only_alert(result)[1]
    assert result.counters["telemetry"]["signals"] == 50
    assert result.counters["telemetry"]["signals_evicted"] == 12_000 - 45


def test_only_the_chosen_topics_and_signals_are_read(replay):
    result = replay(plant(300), topics=("+/state/#", FLOW), ignore=("*:uptime",), learn_for=100)
    assert result.counters["telemetry"]["signals"] == 2


def test_a_name_cannot_steer_a_terminal(replay):
    assert "\x1b" not in only_alert(replay(series([1] * 200 + [9], topic="a\x1b[2J"), learn_for=100))[1]


@pytest.mark.parametrize("stop", [700, ONSET - 100], ids=["while learning", "afterwards"])
def test_what_was_learned_survives_a_restart(replay, stop, tmp_path):
    messages = list(plant(change=forging(PRESSURE, lambda at, value: value + min((at - ONSET) / 100, 0.6))))
    site = "--baseline", tmp_path / "site.db"
    assert replay(messages[: 4 * stop], *site).records == []
    later = replay(messages[4 * stop :], *site, learn_for=LEARN if stop < LEARN else None)
    assert only_alert(later)[0] == 9_400_005


def test_a_baseline_that_does_not_fit_the_command_is_refused(replay, tmp_path):
    site, path = ("--baseline", tmp_path / "site.db"), tmp_path / "plant.jsonl"
    replay(plant(200), *site, learn_for=100)
    assert "has finished learning" in edgeids("replay", path, *site, "--learn-for", 100).stderr
    assert "No attack found in 1,000 readings of 5 signals" in edgeids("replay", path, *site).stdout
    assert edgeids("baseline", "relearn", *site).returncode == 0
    assert "has learned no telemetry" in edgeids("replay", path, *site).stderr
    assert "one at a time" in edgeids("replay", path, ROOT / "examples/plant.pcap.gz").stderr


def test_damaged_state_is_refused():
    saved = learned().save()
    for blob, words in (saved[:-9], "damaged"), (b"", "damaged"), (msgspec.msgpack.encode({"version": 9}), "format 9"):
        with pytest.raises(InputError, match=words):
            TelemetryDetector(TelemetrySettings(), LEARN, blob)


def test_a_replay_says_what_it_learned_from_or_that_it_judged_nothing(replay):
    result = replay(plant(change=forging(FLOW, lambda *_: 500)), learn_for=None)
    assert only_alert(result)[0] == 9_400_001
    assert "first third of the recording (13 min)" in result.warnings
    assert "still learning" in replay(plant(100)).warnings
    assert "needs 64 readings" in replay(plant(30), learn_for=None).warnings


@pytest.mark.parametrize("topic", ["a/#/b", "a+", "", "#a"])
def test_a_wrong_filter_is_refused(topic):
    with pytest.raises(msgspec.ValidationError, match="not a topic filter"):
        msgspec.convert({"topics": [topic]}, TelemetrySettings)
