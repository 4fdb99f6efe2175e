"""MQTT, Modbus and HTTP as streams."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeids.protocols.facts import Malformed
from support import corpus
from support.packets import Session
from support.traffic import Observed, pcap_of, timed, tshark

CLIENT, SERVER = "10.0.0.1", "10.0.0.2"
READ, WRITE = bytes.fromhex("0001 0000 0006 01 03 0064 000a"), bytes.fromhex("0002 0000 0006 01 05 0007 ff00")
CONNECT = b"\x10\x10\0\x04MQTT\x04\x02\0\x3c\0\x04pump"
PUBLISH = b"\x30\x09\0\x03a/b21.5"
INJECTION = b"POST /q HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nid=1'\r\n9\r\n or 1=1--\r\n0\r\n\r\n"
STREAMS = {502: READ + WRITE + READ, 1883: CONNECT + PUBLISH * 2 + b"\xc0\0", 80: b"GET / HTTP/1.1\r\n\r\n" + INJECTION}


def sent(port, pieces, **options):
    session = Session(CLIENT, SERVER, port, **options)
    for piece in pieces:
        session.ask(piece)
    return session.packets


def summary(packets):
    seen = Observed(packets)
    return [message.fields for message in seen.messages], seen.total(CLIENT, "http_sql")


def ours(path, protocol, field):
    messages = [message for message in Observed(path).messages if message.protocol == protocol]
    cells = [str(message.fields[field]) for message in messages if field in message.fields]
    return [value for cell in cells for value in cell.rstrip("\0").split("\0")]


def test_mqtt_agrees_with_tshark():
    fields = {"type": "mqtt.msgtype", "length": "mqtt.len", "topic": "mqtt.topic", "client": "mqtt.clientid"}
    paths = sorted(corpus("captures/protocols").glob("mqtt*"))
    assert len(paths) > 25
    for path in paths:
        rows = tshark(path, *fields.values())
        for column, field in enumerate(fields):
            theirs = [value for row in rows for value in row[column]]
            assert [value for value in ours(path, "mqtt", field) if value] == theirs, f"{path.name}: {field}"


@pytest.mark.parametrize("name", ["protocols/modbus.pcap", "benign/ITI__ICS-Security-Tools/modbus_test_2.pcap"])
def test_modbus_agrees_with_tshark(name):
    fields = {"transaction": "mbtcp.trans_id", "unit": "mbtcp.unit_id", "function": "modbus.func_code"}
    rows = tshark(corpus("captures", name), *fields.values())
    for column, field in enumerate(fields):
        assert ours(corpus("captures", name), "modbus", field) == [value for row in rows for value in row[column]] != []


@pytest.mark.parametrize("port", STREAMS)
def test_a_message_split_at_any_byte_is_parsed(port):
    stream = STREAMS[port]
    whole = summary(sent(port, [stream]))
    assert (len(whole[0]), whole[1]) == {502: (3, 0), 1883: (4, 0), 80: (0, 1)}[port]
    assert summary(sent(port, [bytes([byte]) for byte in stream])) == whole
    for at in range(1, len(stream)):
        assert summary(sent(port, [stream[:at], stream[at:]])) == whole, at


@pytest.mark.parametrize("port", STREAMS)
def test_reordered_and_repeated_segments_change_nothing(port):
    stream = STREAMS[port]
    packets = sent(port, [stream[at : at + 9] for at in range(0, len(stream), 9)])
    for seed in range(5):
        data = packets[3:] + Random(seed).sample(packets[3:], 2)
        Random(seed).shuffle(data)
        assert summary(packets[:3] + data) == summary(packets)


@pytest.mark.parametrize("port", STREAMS)
def test_protocols_are_recognised_on_other_ports(port):
    assert summary(sent(31000, [STREAMS[port]])) == summary(sent(port, [STREAMS[port]]))


def test_http_on_the_modbus_port_is_not_taken_for_modbus():
    assert summary(sent(502, [STREAMS[80]])) == ([], 1)


def test_a_session_under_way_is_picked_up_at_the_next_whole_message():
    seen = Observed(sent(502, [READ[5:], WRITE], handshake=False))
    assert [message.fields["function"] for message in seen.messages] == [5]
    assert not [fact for fact in seen.facts if isinstance(fact, Malformed)]


def test_a_lost_segment_costs_only_its_own_messages():
    session = Session(CLIENT, SERVER, 502).ask(READ).ask(READ[:6]).ask(READ[6:]).ask(WRITE).answer(WRITE)
    del session.packets[4]
    assert [message.fields["function"] for message in Observed(session.packets).messages] == [3, 5, 5]


def test_a_request_cut_by_the_snap_length_is_not_left_unfinished():
    packets = sent(80, [b"GET / HTTP/1.1\r\nHost: hmi.plant.example\r\n\r\n"] * 3)
    seen = Observed(pcap_of((time, data[:76]) for time, data in timed(packets)))
    assert (seen.total(CLIENT, "http_requests"), seen.total(CLIENT, "http_unfinished")) == (3, 0)


def test_invalid_coil_writes_do_not_hide_a_valid_one():
    seen = Observed(sent(502, [WRITE[:-2] + b"\x12\x34"] * 20 + [WRITE]))
    assert (len(seen.messages), seen.total(CLIENT, "modbus_malformed")) == (21, 20)


def test_a_256_megabyte_mqtt_length_holds_nothing():
    seen = Observed(sent(1883, [CONNECT, b"\x30\xff\xff\xff\x7f\0\x03a/b", *[bytes(1400)] * 100]))
    assert seen.messages[-1].fields["length"] == 2**28 - 1
    assert seen.traffic.transport.budget.held == 0


OPENINGS = {
    **STREAMS,
    22: b"SSH-2.0-x\r\n",
    445: b"\0\0\0\x40\xfeSMB",
    88: b"\0\0\0\x20\x6a",
    21: b"USER a\r\n",
    23: b"a",
}


@settings(derandomize=True, max_examples=250, deadline=None)
@given(
    st.sampled_from(sorted(OPENINGS)), st.integers(1, 99), st.lists(st.tuples(st.booleans(), st.binary(max_size=60)))
)
def test_no_stream_breaks_a_parser(port, kept, rest):
    session = Session(CLIENT, SERVER, port).ask(OPENINGS[port][:kept])
    for from_client, data in rest:
        session.segment(int(not from_client), "PA", data)
    assert Observed(session.close().packets).traffic.faults == 0
