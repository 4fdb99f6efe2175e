"""The live console, its metrics and its guards, with the daemon's evidence and syslog."""

import json
import socket
import ssl
import stat
from base64 import b64encode
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection
from shutil import chown

from prometheus_client.parser import text_string_to_metric_families
from scapy.layers.inet import UDP

from edgeids.alerts.journal import Entry, Journal
from support import Replay, edgeids, require, run
from support.broker import wait_for
from support.browser import browsing
from support.network import MALFORMED_MODBUS, MIRROR, NOBODY
from support.packets import frame, port_scan, write

PORT = 8470
URL = f"http://127.0.0.1:{PORT}/"
PASSWORD = "a long password"
BEARER = {"Authorization": f"Bearer {PASSWORD}"}


def ask(host, path="/", headers=None, method="GET", ip="127.0.0.1", tls=None):
    def request():
        with closing(HTTPSConnection(ip, PORT, context=tls) if tls else HTTPConnection(ip, PORT, 20)) as connection:
            connection.request(method, path, headers=headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read()

    return host.call(request)


def metrics(host):
    families = text_string_to_metric_families(ask(host, "/metrics")[1].decode())
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def scan(plant):
    for port in range(1, 400):
        with socket.socket() as probe:
            probe.connect_ex((plant.server.ip, port))


def test_a_new_alert_arrives_and_leads_to_its_explanation_and_outlives_a_restart(plant, broker):
    daemon = plant.daemon("--mqtt", broker.url, devices={plant.server.ip: "Boiler PLC"})
    with browsing(plant.sensor) as browser, daemon:
        browser.get(URL)
        assert browser.text("#verdict h1") == "No open incident"
        for words in ("packets/s", "Connected", "Learning, 0%"):
            browser.shows("#health", words)
        plant.client.call(scan, plant)
        browser.shows("#verdict", "1 open incident")
        browser.click("#verdict [data-case]")
        browser.shows("#incidents .account", "T1046")
        assert browser.count("#incidents .drivers tr") > 1
        plant.misbehave()
        browser.shows("#incidents", "Malformed Modbus")
        assert browser.text("#incidents summary").startswith("Serious")
        assert (browser.count("#incidents .drivers"), browser.title[:3]) == (1, "(2)")  # what was open stays so
        browser.shows("#map text", "Boiler PLC")
        assert browser.fits()
        assert browser.complaints() == []
        daemon.stop()
        browser.shows("#lost", "does not answer")
        daemon.start()
        browser.shows("#verdict", "No open incident, but 2 in the last 24 hours")
        assert (browser.count("#lost"), browser.count("#incidents .drivers")) == (0, 1)


def test_a_thousand_devices_and_ten_thousand_incidents_are_paged_and_searched(plant, tmp_path):
    daemon = plant.daemon()
    hosts = [f"10.0.{n // 250}.{n % 250 + 1}" for n in range(1000)]
    packets = [
        frame(host, "224.0.0.9", UDP(), second + n / 1000) for n, host in enumerate(hosts) for second in range(6)
    ]
    edgeids(
        "replay", write(tmp_path / "site.pcap", packets), "--learn-for", 4, "--baseline", daemon.state / "baseline.db"
    )
    (alert,) = Replay(write(tmp_path / "scan.pcap", port_scan())).alerts
    template = json.dumps(alert).replace(alert["alert"]["context"]["incident_id"], "NAME")
    records = [template.replace("NAME", f"{n:012x}").replace("10.0.0.66", hosts[n % 1000]) for n in range(10_000)]
    with closing(Journal(daemon.state / "journal.db")) as journal:
        journal.write([Entry("alert", record.encode(), False) for record in records], [], 100_000)
    for file in daemon.state.iterdir():
        chown(file, NOBODY, NOBODY)
    with browsing(plant.sensor) as browser, daemon:
        assert len(ask(plant.sensor)[1]) < 200_000
        browser.get(URL)
        assert "1 to 25 of 10,000" in browser.text("#incidents .pager")
        browser.click("#devices .pager a")
        browser.shows("#devices .pager", "51 to 100 of 1,00")
        browser.search("10.0.3.2")
        browser.shows("#incidents .pager", "1 to 10 of 10 that match")
        assert (browser.count("#devices tbody tr"), browser.fits()) == (1, True)


def test_by_default_it_is_read_only_on_loopback_and_no_client_holds_up_capture(plant):
    sensor = plant.sensor
    with plant.daemon() as daemon, ExitStack() as idlers:
        assert sensor.run("ss", "-Hltn").stdout.split()[3::5] == [f"127.0.0.1:{PORT}"]
        for name, status in (
            ("localhost:9", 200),
            ("[::1]", 200),
            ("evil.example", 403),
            ("127.0.0.1.evil.example", 403),
        ):
            assert ask(sensor, headers={"Host": name})[0] == status
        assert [ask(sensor, method=method)[0] for method in ("HEAD", "POST", "DELETE")] == [200, 405, 405]
        assert ask(sensor, "/?incidents=-1&devices=999999999999&q=%ff%00(<b>")[0] == 200
        for start in [b"", b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", b"GET / HT", b"\xff" * 100 + b"\r\n"] * 15:
            idlers.enter_context(sensor.connect("127.0.0.1", PORT)).sendall(start)
        plant.misbehave()
        (record,) = wait_for(daemon.journal)
        wait_for(lambda: metrics(sensor)["edgeids_alerts_total",] == 1)
        found = metrics(sensor)
        assert (found["edgeids_healthy",], found["edgeids_open_incidents", "2"]) == (1, 1)
        assert found["edgeids_interface_packets_total", MIRROR] > 6
        name = f"{record['alert']['context']['alert_id']}.pcapng"
        wait_for((daemon.state / "evidence" / name).exists)
        assert ask(sensor, f"/evidence/{name}")[0] == 403
        assert ask(sensor, "/health") == (200, b'{"sensor":"gate","state":"healthy","faults":{}}')
        sensor.configure(f"link set {MIRROR} down")
        wait_for(lambda: ask(sensor, "/health")[0] == 503)
        assert metrics(sensor)["edgeids_fault", f"interface:{MIRROR}"] == 1
        assert b"the sensor needs attention" not in (page := ask(sensor)[1])  # the incident comes first
        assert b"Sensor fault" in page


def test_elsewhere_it_needs_a_password_which_also_opens_the_evidence(plant, tmp_path):
    require("openssl")
    plant.plug(plant.sensor, "office0", ip := "198.18.0.2")
    daemon = plant.daemon(console={"listen": f"0.0.0.0:{PORT}"})
    assert "needs a password" in daemon.command("run").stderr
    (secret := daemon.folder / "password").write_text("short\n")
    daemon.configure(console=(console := {"listen": f"0.0.0.0:{PORT}", "password_file": "password"}))
    assert "12 or more" in daemon.command("check settings").stdout
    secret.write_text(PASSWORD + "\n")
    with daemon:
        plant.misbehave()
        (file,) = wait_for(lambda: list(daemon.state.glob("evidence/*-1.pcapng")))
        assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]
        basic = {"Authorization": "Basic " + b64encode(f"anyone:{PASSWORD}".encode()).decode()}
        for path in ("/", "/metrics", "/health", f"/evidence/{file.name}"):
            tries = {}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic \xff"}, BEARER, basic
            assert [ask(plant.server, path, one, ip=ip)[0] for one in tries] == [401, 401, 401, 200, 200]
        assert ask(plant.server, "/evidence/../journal.db", BEARER, ip=ip)[0] == 404
        assert f'href="evidence/{file.name}"'.encode() in ask(plant.server, "/", BEARER, ip=ip)[1]
        (tmp_path / "got").write_bytes(ask(plant.server, f"/evidence/{file.name}", BEARER, ip=ip)[1])
        assert [one["alert"]["signature_id"] for one in Replay(tmp_path / "got").alerts] == [MALFORMED_MODBUS]

        pem = daemon.folder / "console.pem"
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", pem
        run("openssl", "req", "-x509", *key, "-out", pem, "-subj", "/CN=gate", "-addext", f"subjectAltName=IP:{ip}")
        pem.chmod(0o644)
        daemon.reload(console=console | {"cert_file": "console.pem"})
        assert ask(plant.server, "/health", BEARER, ip=ip, tls=ssl.create_default_context(cafile=pem))[0] == 200
        with plant.sensor.call(socket.create_server, ("127.0.0.1", PORT + 1)):
            daemon.reload(console={"listen": PORT + 1})
            daemon.wait(lambda status: "console" in status["faults"])
        daemon.wait(lambda status: "console" not in status["faults"])
        assert f"0.0.0.0:{PORT}" not in plant.sensor.run("ss", "-Hltn").stdout.split()
    assert PASSWORD not in daemon.log


def test_syslog_gets_each_record_also_after_its_server_was_away(plant):
    with plant.sensor.call(socket.socket, socket.AF_INET, socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 514))
        server.settimeout(30)
        with plant.daemon(syslog={"url": "127.0.0.1"}, devices={plant.server.ip: "Kessel Süd"}) as daemon:
            plant.misbehave()
            *head, body = server.recv(65536).decode("ascii").split(" ", 7)
            (record,) = wait_for(daemon.journal)
            assert head == ["<163>1", record["timestamp"][:26] + "Z", "gate", "edgeids", "-", "alert", "-"]
            assert json.loads(body) == record
            daemon.reload(syslog={"url": "tcp://127.0.0.1:601"})
            plant.client.call(scan, plant)
            daemon.wait(lambda status: "syslog" in status["faults"])
            with plant.sensor.call(socket.create_server, ("127.0.0.1", 601)) as listener:
                listener.settimeout(30)
                with listener.accept()[0] as connection, connection.makefile() as lines:
                    assert json.loads(lines.readline().split(" ", 7)[7])["alert"]["category"] == "recon"
            daemon.wait(lambda status: "syslog" not in status["faults"])
