"""Live capture on real interfaces, and what the daemon says when it cannot see."""

import signal
import socket
import subprocess
import time
from contextlib import ExitStack, closing

import pytest

from edgeids.config import Capture, Interface, Settings
from edgeids.decode.packet import Packet
from edgeids.features.traffic import Sizes, Traffic
from edgeids.models import bundle
from edgeids.service.daemon import Daemon
from edgeids.service.loading import Setup
from edgeids.sources import captures, live
from support import require
from support.broker import wait_for
from support.network import BAD_WRITE, GOOD_WRITE, MALFORMED_MODBUS, MIRROR, MODBUS_PORT, exchange, repeating
from support.packets import Session

SO_TIMESTAMP = 29
VLAN_TAG = b"\x81\x00\x00\x07"
QUICK = {"silent_after_s": 1}


def udp_socket(host):
    return host.call(socket.socket, socket.AF_INET, socket.SOCK_DGRAM)


class Features:
    def __init__(self):
        self.traffic = Traffic(Sizes(), 1)

    def consume(self, frames):
        while self.traffic.consume(frames):
            pass

    def result(self):
        self.traffic.flush()
        return self.traffic.packets, [(window.ip, window.time, window.levels) for window in self.traffic.take()[0]]


def test_the_same_packets_give_the_same_features_live_and_replayed(plant, tmp_path):
    require("tcpdump")
    heard, replayed, file = Features(), Features(), tmp_path / "same.pcap"
    command = ["tcpdump", "-Z", "root", "-U", "--immediate-mode", "-s", "2000", "-i", MIRROR, "-w", file]
    with ExitStack() as stack:
        # So the kernel stamps a packet once, and not once for each reader. It would not for a local TCP socket's.
        stack.enter_context(udp_socket(plant.sensor)).setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        wire = stack.enter_context(plant.client.call(socket.socket, socket.AF_PACKET, socket.SOCK_RAW))
        tcpdump = stack.enter_context(subprocess.Popen([*plant.sensor.inside, *command], stderr=subprocess.PIPE))
        stack.callback(tcpdump.terminate)
        assert b"listening" in tcpdump.stderr.readline()
        source = stack.enter_context(closing(plant.sensor.call(live.Live, Capture((Interface(MIRROR),)), None)))
        for turn in range(25):
            if turn < 20 and turn % 7 < 4:
                session = Session(plant.client.ip, plant.server.ip, MODBUS_PORT, client_port=40000 + turn)
                for request in [GOOD_WRITE] * turn + [BAD_WRITE]:
                    session.ask(request).answer(request)
                for frame in map(bytes, session.close().packets):
                    wire.sendto(frame[:12] + VLAN_TAG * (turn % 2) + frame[12:], ("eth0", 0))
            time.sleep(0.1)
            source.read(heard.consume, 0)
            heard.traffic.tick(source.frames.time)
    for frames in captures.Capture(file, pytest.fail):
        replayed.consume(frames)
    packets, windows = heard.result()
    assert packets > 200
    assert len(windows) >= 4
    assert (packets, windows) == replayed.result()


def test_one_burst_and_then_silence_still_closes_its_window(plant):
    with plant.daemon() as daemon:
        with plant.client.connect(plant.server.ip) as connection:
            exchange(connection, GOOD_WRITE)
        daemon.wait(lambda status: status["counters"]["windows_judged"] == 2, timeout=4)  # before ARP asks again


def test_an_interface_may_be_missing_go_down_lose_its_link_and_be_replaced(plant):
    def sees_traffic():
        daemon.wait_for_faults()
        packets = daemon.status()["counters"]["packets"]
        plant.misbehave()
        daemon.wait(lambda status: status["counters"]["packets"] >= packets + 10)

    def fault():
        return daemon.wait_for_faults("interface:usb0")["interface:usb0"]

    with plant.daemon("--interface", "usb0") as daemon:
        assert "does not exist" in fault()
        port = plant.plug(plant.sensor, "usb0")
        sees_traffic()
        assert "promiscuity 1" in plant.sensor.run("ip", "-d", "link", "show", "usb0").stdout
        plant.sensor.configure("link set usb0 down")
        assert "ip link set usb0 up" in fault()
        plant.hub.configure(f"link set {port} down")
        plant.sensor.configure("link set usb0 up")
        daemon.wait(lambda status: "check the cable" in status["faults"]["interface:usb0"])
        plant.hub.configure(f"link set {port} up")
        sees_traffic()
        daemon.process.send_signal(signal.SIGSTOP)  # so that it never sees the name unused
        plant.sensor.configure("link delete usb0")
        plant.plug(plant.sensor, "usb0")
        daemon.process.send_signal(signal.SIGCONT)
        time.sleep(1.5)
        sees_traffic()


def test_a_silent_broadcast_only_or_one_way_feed_is_a_fault(plant, broker):
    statuses = broker.listen("edgeids/gate/status")
    with plant.daemon("--mqtt", broker.url, capture=QUICK) as daemon, udp_socket(plant.client) as shouter:
        daemon.wait_for_faults(f"silent:{MIRROR}")
        wait_for(lambda: statuses and statuses[-1].json["state"] == "degraded")
        assert daemon.command("status").returncode == 3
        shouter.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        with repeating(lambda: shouter.sendto(b"anyone there?", ("198.18.0.255", 9999))):
            daemon.wait_for_faults(f"broadcast-only:{MIRROR}")
        with plant.client.connect(plant.server.ip) as session, repeating(lambda: exchange(session, GOOD_WRITE)):
            daemon.wait_for_faults()
            wait_for(lambda: statuses[-1].json["state"] == "healthy")
            daemon.reload(capture={"filter": f"src host {plant.client.ip}"})
            daemon.wait_for_faults("one-way")


def test_a_tap_with_an_interface_for_each_direction_is_read_in_order(plant):
    require("tc")
    for name, host in ("tap0", plant.client), ("tap1", plant.server):
        port = plant.plug(plant.sensor, name)
        plant.hub.configure(f"link set {port} nomaster")
        plant.hub.run("tc", "qdisc", "add", "dev", host.port, "ingress", check=True)
        copy = f"tc filter add dev {host.port} ingress u32 match u32 0 0 action mirred egress mirror dev {port}"
        plant.hub.run(*copy.split(), check=True)
    turns = []

    def note(frames):
        packet = Packet()
        while frames.next(packet):
            if packet.data[packet.start : packet.end].endswith(GOOD_WRITE):
                turns.append(socket.inet_ntoa(packet.data[packet.start + 26 : packet.start + 30]))

    with closing(plant.sensor.call(live.Live, Capture((Interface("tap0"), Interface("tap1"))), None)) as source:
        with plant.client.connect(plant.server.ip) as session:
            exchange(session, *[GOOD_WRITE] * 50)
        wait_for(lambda: source.read(note) or len(turns) == 100)
    assert turns == [plant.client.ip, plant.server.ip] * 50


def test_overload_is_counted_to_the_packet_and_passes(plant):
    sent, capture = 40_000, {"interfaces": ["lo"], "ring_mb": 2, "filter": "udp"}
    with plant.daemon(capture=capture) as daemon, udp_socket(plant.sensor) as sock:
        sock.bind(("127.0.0.1", 9999))
        memory = daemon.status()["memory_mb"]
        daemon.process.send_signal(signal.SIGSTOP)  # stands for a machine that is too slow
        for _ in range(sent):
            sock.sendto(b"reading", ("127.0.0.1", 9999))
        daemon.process.send_signal(signal.SIGCONT)
        status = daemon.wait(lambda now: now["counters"]["packets"] + now["counters"]["packets_missed"] == sent)
        assert 0 < status["interfaces"]["lo"]["dropped"] < sent
        assert "overload:lo" in status["faults"]
        assert daemon.wait(lambda now: now["lag_s"] < 1)["memory_mb"] < memory + 20


def test_packets_that_waited_too_long_are_skipped_and_counted(plant, monkeypatch):
    monkeypatch.setattr(live, "MAX_LAG_S", 1)
    heard = Features()
    source = plant.sensor.call(live.Live, Capture(interfaces=(Interface("lo"),)), None)
    with closing(source), udp_socket(plant.sensor) as sock:
        sock.bind(("127.0.0.1", 9999))
        for pause in 1.5, 0:
            for _ in range(100):
                sock.sendto(b"reading", ("127.0.0.1", 9999))
            time.sleep(pause)
        source.read(heard.consume)
        assert source.feeds["lo"].skipped >= 100
        wait_for(lambda: source.read(heard.consume) or heard.traffic.packets + source.feeds["lo"].skipped == 200)


@pytest.mark.parametrize("step", [400 * 86400, -3600, -55 * 365 * 86400])
def test_setting_the_clock_ends_no_flow_and_no_incident(plant, tmp_path, monkeypatch, step):
    """Only this process's clock is set, so the kernel goes on giving stamps like those of packets left in the ring."""
    settings = Settings(capture=Capture(interfaces=(Interface(MIRROR),)), state_dir=tmp_path)
    daemon = plant.sensor.call(Daemon, Setup(settings, bundle.load(settings.model), None), None)

    def findings(count):
        exchange(session, BAD_WRITE)
        daemon.detect()
        found = [one for one in daemon.pipeline.incidents if one.finding.signature.id == MALFORMED_MODBUS]
        return found and found[0].count >= count and found

    with closing(daemon.live), closing(daemon.outbox), plant.client.connect(plant.server.ip) as session:
        (incident,) = wait_for(lambda: findings(1))
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + step)
        count = incident.count
        assert wait_for(lambda: findings(count + 1)) == [incident]
        assert (incident.alerts, daemon.live.clock_steps, daemon.pipeline.counters()["flows"]) == (1, 1, 1)
        assert incident.last_seen == pytest.approx(time.time(), abs=10)
        assert ("clock" in daemon.sight.faults(60)) == (time.time() < 1e9)


def test_its_own_mqtt_traffic_is_left_out_even_when_the_login_fails(plant):
    plant.plug(plant.sensor, "eth0", "198.18.0.2")
    where = {"host": plant.server.ip, "inside": plant.server.inside, "users": {"gate": "right"}}
    with plant.broker(**where) as broker, plant.daemon(capture={"filter": "tcp"}) as daemon:
        daemon.reload(mqtt={"url": broker.url.replace("//", "//gate:wrong@")})
        wait_for(lambda: broker.log.count("not authorised") >= 2)
        daemon.reload(mqtt={"url": broker.url.replace("//", "//gate:right@")})
        status = daemon.wait(lambda status: status["broker"]["connected"] and status["counters"]["own_packets"] > 25)
        assert status["counters"]["packets"] == 0
        plant.sensor.connect(plant.server.ip, broker.port).close()  # another program on the gateway is still watched
        daemon.wait(lambda status: status["counters"]["packets"] >= 3)
    assert "wrong" not in daemon.log
