import pytest

from support import Replay, corpus, edgeids
from support.packets import Session, write
from support.traffic import Observed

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
