"""Evidence files: what they hold, what they must not, and their quota."""

import struct
from base64 import b64encode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.layers.inet import TCP, UDP

from edgeids.evidence.blanking import blanked
from edgeids.evidence.buffer import Frame
from edgeids.evidence.shelf import Shelf
from edgeids.protocols.webtext import credentials_in
from support import Replay, corpus
from support.control import polling
from support.packets import Session, frame, port_scan, write
from support.traffic import tshark

CLIENT, SERVER = "10.0.0.66", "10.0.0.5"
SECRET = b"Zq7wKx9Jv"
CODED = b64encode(b"\0admin\0" + SECRET)
LEMAY = "antoine-lemay__Modbus_dataset/send_a_fake_command_modbus_6RTU_with_operate.pcap"


def evidence(tmp_path, capture, *options):
    """The first alert, and its file."""
    alert = Replay(capture, "--evidence", tmp_path / "evidence", *options).alerts[0]
    return alert, tmp_path / "evidence" / f"{alert['alert']['context']['alert_id']}.pcapng"


@pytest.mark.parametrize(
    "capture",
    [
        "chrissanders__packets/synscan.pcapng",
        "chrissanders__packets/http_dvwa_sqlinjection.pcapng",
        "chiccoalbe__DAT505-Alberti-ARP_Spoofing-DNS_MitM/2-arp-poisoning-various-packets.pcap",
        "StopDDoS__packet-captures/pkt.TCP.synflood.spoofed.pcap",
    ],
)
def test_replaying_the_evidence_raises_the_alert_again(tmp_path, capture):
    def gist(alert):
        return alert["alert"]["category"], alert.get("src_ip"), alert.get("dest_ip")

    alert, file = evidence(tmp_path, corpus("captures/attack", capture))
    again = Replay(file)
    assert gist(alert) in map(gist, again.alerts)
    assert (len(tshark(file, "frame.number")), again.warnings) == (again.packets, "")
    assert file.stat().st_size <= 1 << 20


def test_a_rogue_write_s_file_holds_that_write_and_only_its_two_hosts(tmp_path):
    alert, file = evidence(tmp_path, corpus("captures/attack", LEMAY), "--learn-for", 231)
    rows = tshark(file, "ip.src", "ip.dst", "modbus.func_code", options=["-Y", "ip"])
    assert [[alert["src_ip"]], [alert["dest_ip"]], ["5"]] in rows
    assert {row[0][0] for row in rows} == {alert["src_ip"], alert["dest_ip"]}


def test_it_begins_before_the_incident_and_ends_soon_after(tmp_path):
    packets = [frame(CLIENT, SERVER, UDP(), second) for second in range(200)]
    packets += polling("10.0.0.1", "10.0.0.2", 0, 200) + port_scan(time=120)
    _, file = evidence(tmp_path, write(tmp_path / "a.pcap", packets))
    rows = tshark(file, "frame.time_epoch", "ip.src", "tcp.flags.reset")
    times = [float(row[0][0]) % 1000 for row in rows]
    assert 60 < times[0] < 92 < 128 < times[-1] < 132
    assert {row[1][0] for row in rows} == {CLIENT, SERVER}
    assert sum(row[2] in (["1"], ["True"]) for row in rows) == 300


def _mqtt(version):
    properties = b"\0" * (version == 5)
    body = b"\0\4MQTT" + bytes([version]) + b"\xc4\0\x3c" + properties + b"\0\1c" + properties + b"\0\1t\0\1w\0\5admin"
    return bytes([0x10, len(body) + 11]) + body + b"\0\x09" + SECRET


_POST = b"POST /admin HTTP/1.1\r\n\r\n"
_MYSQL = bytes([0x85, 0xA2, 0, 0, 0, 0, 0, 1, 33]) + bytes(23) + b"admin\0\x09" + SECRET
_NTLM = b"NTLMSSP\0\3\0\0\0" + struct.pack("<HHIHHI", 0, 0, 0, 9, 9, 33) + b"admin" + SECRET
# The port, and what the client sends. The user's name must survive.
LOGINS = [
    (80, b"GET /admin HTTP/1.1\r\nAuthorization: Basic %s\r\n\r\n" % CODED),
    (80, b"GET /?user=admin&PassWord=%s HTTP/1.1\r\n\r\n" % SECRET),
    (81, _POST + b"user%5Bpassword%5D=a'b " + SECRET + b"&user=admin"),
    (80, _POST + b'{"pwd":\n "a \\" & %s", "user": "admin"}' % SECRET),
    (80, _POST + b'--b\r\nContent-Disposition: form-data; name="password"\r\n\r\n%s\r\n--b--' % SECRET),
    (80, _POST + b'<wsse:Password Type="text">%s</wsse:Password>' % SECRET),
    (2121, b"USER admin\r\npass a %s\r\n" % SECRET),
    (143, b'a1 LOGIN admin "a %s"\r\n' % SECRET),
    (143, b"a1 LOGIN admin {9}\r\n%s\r\n" % SECRET),
    (25, b"EHLO admin\r\nAUTH PLAIN %s\r\n" % CODED),
    (2525, b"EHLO admin\r\nAUTH LOGIN\r\nYQ==\r\n%s\r\n" % CODED),
    (1883, _mqtt(4)),
    (11883, _mqtt(5)),
    (3307, struct.pack("<HBB", len(_MYSQL), 0, 1) + _MYSQL + b"\x09\0\0\3" + SECRET),
    (5433, b"\0\0\0\x14\0\3\0\0user\0admin\0\0p\0\0\0\x0e%s\0" % SECRET),
    (445, _NTLM),
    (445, b"\xffSMBs" + bytes(27) + b"\x0d" + bytes(14) + b"\x09\0" + bytes(12) + SECRET + b"admin"),
    (88, b"\xa1\3\2\1\2\xa2\x16\4\x14\x30\x12\xa0\3\2\1\x12\xa2\x0b\4\x09%sadmin" % SECRET),
]


def blank(packets):
    return [bytes(one) for one in blanked([Frame(0, 1, len(packet), bytes(packet)) for packet in packets])]


def leaks(text):
    return [word for word in (SECRET, CODED[8:]) for at in range(len(word) - 2) if word[at : at + 3] in text]


@pytest.mark.parametrize(("port", "login"), LOGINS)
def test_a_password_is_blanked_whole_or_byte_by_byte_in_any_order_and_twice(port, login):
    (whole,) = blank(Session(CLIENT, SERVER, port, handshake=False).ask(login).packets)
    assert (leaks(whole), b"admin" in whole, whole[50:52]) == ([], True, b"\0\0")
    session = Session(CLIENT, SERVER, port, handshake=False)
    session.sequence[0] = 2**32 - 20
    for octet in login:
        session.sequence[0] %= 2**32
        session.ask(bytes([octet]))
    pieces = [bytes(packet) for packet in session.packets]
    assert bytes(packet[-1] for packet in blank(pieces[::-1] + pieces)) == whole[54:][::-1] + whole[54:]


@pytest.mark.parametrize(("port", "greeting"), [(23, b""), (5000, b"\xff\xfd\x18")])
def test_nothing_typed_into_telnet_is_kept_even_with_no_prompt_in_sight(port, greeting):
    session = Session(CLIENT, SERVER, port, handshake=False).answer(greeting).ask(SECRET + b"\r\n").answer(b"$ ls")
    kept = b"".join(blank(session.packets))
    assert (leaks(kept), b"$ ls" in kept) == ([], True)


def test_datagrams_and_fragments_are_blanked_too():
    datagram = frame(CLIENT, SERVER, UDP() / (b"x" * 80 + b"&password=" + SECRET))
    assert leaks(b"".join(blank([datagram, *datagram.fragment(64)]))) == []


PARTS = [b"pass", b"word", b"pw", b"pin", b"1", b"]", b'"', b"'", b"=", b":", b" ", b"&", b"zq", b"{", b"user="]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PARTS), max_size=4), st.lists(st.sampled_from(PARTS), max_size=6), st.binary(max_size=30)
)
def test_no_web_password_that_the_parser_knows_is_left_and_no_frame_changes_size(before, after, noise):
    text = b"".join([*before, b"pwd", *after, b"Zq7"])
    header = bytes(frame(CLIENT, SERVER, TCP(dport=80)))
    sent = [header[:16] + b"\0\0" + header[18:] + text, noise, header[:34] + noise]
    kept = blank(sent)
    assert list(map(len, kept)) == list(map(len, sent))
    assert not (credentials_in(kept[0][54:].lower()) or b"").endswith(b"zq7")


def test_the_file_of_a_guessing_incident_has_no_guess_in_it(tmp_path):
    packets = []
    for n in range(40):
        session = Session(CLIENT, SERVER, 21, n / 2, 40000 + n).answer(b"220 ready\r\n").ask(b"USER a\r\n")
        packets += session.answer(b"331 go\r\n").ask(b"PASS hunter%d\r\n" % n).answer(b"530 no\r\n").close().packets
    _, file = evidence(tmp_path, write(tmp_path / "a.pcap", packets))
    assert (b"hunter" in file.read_bytes(), b"PASS *****#2\r\n" in file.read_bytes()) == (False, True)
    assert [alert["alert"]["category"] for alert in Replay(file).alerts] == ["bruteforce"]


def test_the_quota_gives_up_notices_first_and_then_the_oldest_and_leaves_other_files(tmp_path):
    def names():
        return sorted(path.name[:-9] for path in tmp_path.glob("*-1.pcapng"))

    (tmp_path / "mine.pcapng").write_bytes(bytes(1 << 20))
    a, b, c, d, notice = (*(letter * 12 for letter in "abcd"), "notice-" + "e" * 12)
    for name in (a, notice, b, c):
        assert Shelf(tmp_path, 300_000, True).put(f"{name}-1.pcapng", bytes(100_000))
    assert names() == [a, b, c]
    assert not Shelf(tmp_path, 300_000, True).put(f"{notice}-1.pcapng", b"")
    assert Shelf(tmp_path, 300_000, True).put(f"{d}-1.pcapng", bytes(100_000))
    assert (len(names()), d in names(), (tmp_path / "mine.pcapng").exists()) == (3, True, True)
