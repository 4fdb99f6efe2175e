import pytest

from support import Replay, corpus, edgeids
from support.packets import Session, write
from support.traffic import Observed, tshark

CLIENT, SERVER = "10.0.0.1", "10.0.0.2"


def ftp(session, password):
    session.answer(b"220 ready\r\n").ask(b"USER a\r\n").answer(b"331 go on\r\n")
    session.ask(b"PASS %s\r\n" % password).answer(b"530 no\r\n")


def telnet(session, password):
    session.answer(b"login: ").ask(b"a\r\n").answer(b"Password: ")
    for key in password + b"\r":
        session.ask(bytes([key]))
    session.answer(b"Login incorrect\r\n")


def mqtt(session, password):
    body = b"\0\x04MQTT\x04\xc2\0\x3c\0\x01c\0\x01a\0" + bytes([len(password)]) + password
    session.ask(bytes([0x10, len(body)]) + body).answer(b"\x20\x02\0\x05")


def web(session, password):
    session.ask(b"GET /?user=a&password=%s HTTP/1.1\r\n\r\n" % password)
    session.answer(b"HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n")


def imap(session, password):
    session.answer(b"* OK ready\r\n").ask(b"a1 LOGIN a %s\r\n" % password).answer(b"a1 NO failed\r\n")


LOGINS = {21: ftp, 23: telnet, 1883: mqtt, 80: web, 143: imap}


def attempts(port, passwords, every):
    packets = []
    for number, password in enumerate(passwords):
        session = Session(CLIENT, SERVER, port, number * every, 40000 + number)
        LOGINS[port](session, password)
        packets += session.close().packets
    return packets


@pytest.mark.parametrize("port", LOGINS)
def test_guessing_alerts_and_no_password_is_shown(tmp_path, port):
    capture = write(tmp_path / "guessing.pcap", attempts(port, [b"hunter%d" % n for n in range(40)], 0.5))
    (alert,) = Replay(capture).alerts
    assert (alert["alert"]["category"], alert["src_ip"], alert["dest_ip"]) == ("bruteforce", CLIENT, SERVER)
    assert "hunter" not in str(alert) + edgeids("replay", capture).stdout


@pytest.mark.parametrize("port", [21, 80, 1883])
def test_a_stale_password_tried_for_an_hour_is_silent(tmp_path, port):
    assert Replay(write(tmp_path / "stale.pcap", attempts(port, [b"old"] * 180, 20))).alerts == []


@pytest.mark.parametrize("port", LOGINS)
def test_a_mistyped_password_is_counted_and_silent(tmp_path, port):
    passwords = [b"secert", b"sercet"]
    assert Observed(attempts(port, passwords, 0.1)).total(CLIENT, "login_failures") == 2
    assert Replay(write(tmp_path / "typo.pcap", attempts(port, passwords, 4))).alerts == []


def test_ssh_failures_are_read_from_sizes_alone():
    seen = Observed(corpus("captures/attack/zeek__zeek/sshguess.pcap"))
    assert max(seen.total("192.168.56.1", "login_failures"), 0) > 5
    assert seen.total("192.168.56.1", "login_successes") == 0


def mysql(session, accepted):
    def packet(number, body):
        return len(body).to_bytes(3, "little") + bytes([number]) + body

    session.answer(packet(0, b"\x0a10.11.6-MariaDB\0" + bytes(40))).ask(packet(1, bytes(32) + b"a\0"))
    session.answer(packet(2, b"\0\0\0\2\0\0\0" if accepted else b"\xff\x15\x04#28000Access denied"))


def postgres(session, accepted):
    def message(kind, body):
        return kind + (4 + len(body)).to_bytes(4, "big") + body

    session.ask(message(b"", b"\x04\xd2\x16\x2f")).answer(b"N").ask(message(b"", b"\0\3\0\0user\0a\0\0"))
    session.answer(message(b"R", b"\0\0\0\5salt")).ask(message(b"p", b"md5" + b"0" * 32 + b"\0"))
    session.answer(message(b"R", bytes(4)) if accepted else message(b"E", b"SFATAL\0C28P01\0Mno\0\0"))


@pytest.mark.parametrize(
    ("port", "login", "field"), [(3306, mysql, "mysql.error_code"), (5432, postgres, "pgsql.code")]
)
def test_database_logins_are_counted_as_tshark_reads_them(tmp_path, port, login, field):
    packets = []
    for number, accepted in enumerate([False, True, False]):
        session = Session(CLIENT, SERVER, port, number / 10, 40000 + number)
        login(session, accepted)
        packets += session.close().packets
    assert sum(bool(codes) for (codes,) in tshark(write(tmp_path / "a.pcap", packets), field)) == 2
    assert [Observed(packets).total(CLIENT, name) for name in ("login_failures", "login_successes")] == [2, 1]
