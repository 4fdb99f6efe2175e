"""However a recording is saved, it gives the same readings, or a message that names the cause."""

import gzip
import os
import struct
import subprocess
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeids.errors import InputError
from edgeids.sources.recordings import is_recording, open_recording
from support.broker import Mosquitto, wait_for
from support.telemetry import metric, replay_telemetry, sparkplug

FIRST = datetime(2026, 3, 4, 10, tzinfo=timezone.utc)
ROWS = [(FIRST + timedelta(hours=7 * at), 1234.5 + at, -0.25 * at) for at in range(12)]
EXPECTED = [(when.timestamp(), [("flow", flow), ("trim", trim)]) for when, flow, trim in ROWS]


def table(time="%Y-%m-%d %H:%M:%S", number=str, separator=",", header="time,flow,trim", rows=ROWS):
    spell = time if callable(time) else lambda when: when.strftime(time)
    body = [separator.join([spell(when), *map(number, values)]) for when, *values in rows]
    return "\n".join([header.replace(",", separator), *body]) + "\n"


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def opened(tmp_path, text, name="export.csv", **options):
    path = tmp_path / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    assert is_recording(path)
    return open_recording(path, **options)


SPELLINGS = {
    "plain": table(),
    "German": "\ufeff" + table("%d.%m.%Y %H:%M", german, ";").replace("\n", "\r\n"),
    "American": table("%m/%d/%Y %I:%M:%S %p", lambda value: f'"{value:,}"'),
    "British, hours only": table("%d/%m/%y %H"),
    "month names": table("%d-%b-%y %H:%M:%S", separator="\t"),
    "zone": table(lambda when: when.astimezone(timezone(timedelta(hours=2))).isoformat(), separator="|"),
    "milliseconds": table(lambda when: str(int(when.timestamp() * 1000))),
    "serial days": table(lambda when: german(when.timestamp() / 86400 + 25569).replace(".", ""), german, ";"),
    "date and time": table("%d.%m.%Y,%H:%M:%S", header="Date,Time,flow,trim"),
    "unnamed time": table(header=",flow,trim"),
    "title": "Pump 4, hourly export\nFrom:,2026-03-04 10:00\n\n" + table(),
    "sep line": "sep=;\n" + table(separator=";"),
    "units line": table(header="time,flow,trim\n,m3/h,bar"),
    "units in cells": table(number=lambda value: f"{value} m³/h"),
    "accounting": table(number=lambda value: f"({-value})" if value < 0 else str(value)),
    "newest first": table(rows=ROWS[::-1]),
    "empty rows, total": table().replace("\n", ",\n,,,\n") + "Total,99,99\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table_as_spreadsheets_save_it(tmp_path, spelling):
    assert (
        list(opened(tmp_path, SPELLINGS[spelling], "export.txt" if spelling == "plain" else "export.csv")) == EXPECTED
    )


def test_gaps_are_left_out_and_reported(tmp_path):
    recording = opened(tmp_path, "time,a,b,note\n10:00:00,1,2,x\n10:00:01,,3,x\n10:00:02,Bad Input,4\nend,,\n")
    assert [row.readings for row in recording] == [[("a", 1), ("b", 2)], [("b", 3)], [("b", 4)]]
    for words in "1 row without a time skipped, the first at line 5", "Bad Input at line 4", "no numbers under note":
        assert words in "\n".join(recording.warnings)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("time,flow\n", "no table found"),
        ("a,b\n1,2\n3,4\n", "no table found"),
        (table().encode("utf-16"), "save it again as UTF-8"),
        (table(header="time,flow,flow"), "2 columns are called flow"),
        (table() + "2026-03-09 10:00:00,1,5,2\n", "line 14: 4 values under 3 column names"),
        ('time,a\n10:00:00,"1,234"\n', "line 2: the comma in 1,234 may mark decimals or thousands"),
        ("time,a\n13/01/2026,1\n01/14/2026,2\n", "line 2 has the day first, and line 3 the month"),
        ("time,a\n03/04/2026 10:00,1\n", "line 2: 03/04/2026 may have the day or the month first"),
        (table(rows=[ROWS[at * 5 % 12] for at in range(12)]), "not in order of time"),
        ("time,tag,value\n10:00:00,flow,1\n10:00:00,trim,2\n", "a column for each tag"),
        ('{"flow": 1}\n', "holds no message"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        opened(tmp_path, text)


@pytest.mark.parametrize(("day_first", "date"), [(False, "03/04/2026"), (True, "04/03/2026")])
def test_the_setting_decides_an_ambiguous_date(tmp_path, day_first, date):
    assert opened(tmp_path, f"time,a\n{date} 10:00,1\n", day_first=day_first).first == FIRST.timestamp()


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.sampled_from(sorted(SPELLINGS)),
    st.integers(0, 200),
    st.integers(0, 9),
    st.text('0139,.;:/-"\n\0 eZ+', max_size=8),
)
def test_a_damaged_table_is_read_or_refused(tmp_path_factory, spelling, at, cut, insert):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(SPELLINGS[spelling][:at] + insert + SPELLINGS[spelling][at + cut :], encoding="utf-8")
    with suppress(InputError):
        recording = open_recording(path)
        assert all(recording.first <= row.time <= recording.last for row in recording)


def test_captures_are_not_recordings(tmp_path):
    capture = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1) + b'{"topic": 1}'
    for name, content in (
        ("a.csv", capture),
        ("b", gzip.compress(capture)),
        ("notes.txt", b"Taken on Monday, at noon\n"),
    ):
        (tmp_path / name).write_bytes(content)
        assert not is_recording(tmp_path / name)
    assert not is_recording(tmp_path)
    assert not is_recording(tmp_path / "missing.csv")


def test_a_forged_value_in_a_table_is_found(tmp_path):
    rows = [(FIRST + timedelta(minutes=at), 900 if at == 250 else 40 + at * 7 % 5, 0.5) for at in range(300)]
    (tmp_path / "export.csv").write_text(table("%d.%m.%Y %H:%M", german, ";", rows=rows))
    (alert,) = replay_telemetry(tmp_path / "export.csv").alerts
    assert alert["timestamp"].startswith("2026-03-04T14:10:00")
    assert alert["alert"]["context"]["explanation"] == "flow is 900; it has kept between 40 and 44"


HEX = '{"tst":%U,"topic":"%t","retain":%r,"hex":"%x"}'


@pytest.mark.parametrize("form", ["%j", "%J", HEX])
def test_what_mosquitto_sub_writes(tmp_path, form):
    path, binary = tmp_path / "log", sparkplug(0, metric(2.0, "level", 0))
    payloads = [b'{"a":{"b":1.5}}', b"7"] + [binary] * (form != "%J")
    with Mosquitto(tmp_path) as broker, path.open("wb") as file:
        broker.publish("plant/a", b"1", retain=True)
        began = datetime.now().timestamp()
        command = ["mosquitto_sub", "-h", broker.host, "-p", str(broker.port), "-t", "plant/#", "-F", form, "-W", "30"]
        with subprocess.Popen([*command, "-C", str(len(payloads) + 1)], stdout=file, env={**os.environ, "TZ": "XXX-2"}):
            wait_for(path.read_bytes)
            for payload in payloads:
                broker.publish("plant/a", payload)
    assert is_recording(path)
    recording = open_recording(path)
    messages = list(recording)
    assert [each.retained for each in messages[:3]] == [True, False, False]
    assert [each.payload.replace(b" ", b"") for each in messages[1:3]] == payloads[:2]
    assert [each.payload for each in messages[3:]] == [binary] * (form == HEX)
    assert ("1 binary payload cut short" in "".join(recording.warnings)) == (form == "%j")
    assert began - 1 <= recording.first <= datetime.now().timestamp()
