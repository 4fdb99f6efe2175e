import json
import subprocess
from contextlib import contextmanager

from support import EDGEIDS, edgeids
from support.broker import Mosquitto, free_port, wait_for


def alert(sensor, name, explanation="it happened"):
    body = {"signature": "Port scan", "severity": 3, "context": {"alert_id": name, "explanation": explanation}}
    record = {"timestamp": "2030-01-02T03:04:05.000000+0000", "event_type": "alert", "host": sensor, "alert": body}
    return f"edgeids/{sensor}/alerts", json.dumps(record | {"src_ip": "10.0.0.66"})


@contextmanager
def watching(folder, broker, *arguments):
    """Gives functions that read what it has printed, and remarked."""
    out, remarks = folder / "out", folder / "remarks"
    with out.open("w") as stdout, remarks.open("w") as stderr:
        process = subprocess.Popen([EDGEIDS, "watch", "--mqtt", broker.url, *arguments], stdout=stdout, stderr=stderr)
    try:
        wait_for(lambda: "watching" in remarks.read_text(), what=remarks.read_text)
        yield out.read_text, remarks.read_text
        assert process.poll() is None, remarks.read_text()
    finally:
        process.kill()
        process.wait()


def test_a_fleet_is_followed_through_junk_repeats_and_a_restart_of_the_broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        broker.publish("edgeids/north/status", '{"sensor": "north", "state": "lost"}', retain=True)
        with watching(tmp_path, broker) as (printed, remarked):
            junk = [b"\xff\xfe", b"[]", b'{"alert": 1}', b'{"sensor": 1, "state": 1, "faults": 1}', b"[" * 100_000]
            for payload in junk:
                broker.publish("edgeids/south/alerts", payload)
            broker.publish(*alert("south", "a-1"))
            broker.publish(*alert("south", "a-1"))
            broker.publish(*alert("south", "b-1", "\x1b[2J\nforged line"))
            wait_for(lambda: "forged" in printed())
            broker.stop()
            broker.start()
            wait_for(lambda: remarked().count("watching") == 2)
            broker.publish(*alert("north", "c-1"))
            wait_for(lambda: "north ALERT" in printed())
    lost, *alerts = printed().splitlines()
    assert "north LOST" in lost
    assert alerts == [
        "2030-01-02 03:04:05 south ALERT severity 3: Port scan from 10.0.0.66: it happened",
        "2030-01-02 03:04:05 south ALERT severity 3: Port scan from 10.0.0.66: \\x1b[2J\\nforged line",
        "2030-01-02 03:04:05 north ALERT severity 3: Port scan from 10.0.0.66: it happened",
    ]
    assert remarked().count("skipped") == len(junk)


def test_one_gateway_as_json(tmp_path):
    with Mosquitto(tmp_path) as broker, watching(tmp_path, broker, "--sensor", "north", "--json") as (printed, _):
        broker.publish(*alert("south", "a-1"))
        broker.publish(*alert("north", "b-1"))
        assert json.loads(wait_for(printed)) == json.loads(alert("north", "b-1")[1])


def test_a_broker_that_is_not_there_is_an_error():
    done = edgeids("watch", "--mqtt", f"mqtt://127.0.0.1:{free_port()}")
    assert (done.returncode, "cannot be reached" in done.stderr) == (1, True)
