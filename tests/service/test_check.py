"""`edgeids check`, which is also the quickest way to every kind of broker connection."""

import pytest

from support import edgeids, require, run
from support.broker import Mosquitto, free_port
from support.network import GOOD_WRITE, exchange, repeating


def test_a_sound_gateway_passes_and_nothing_is_written(plant, broker):
    daemon = plant.daemon(mqtt={"url": broker.url})
    with plant.client.connect(plant.server.ip) as session, repeating(lambda: exchange(session, GOOD_WRITE)):
        done = daemon.command("check", "--seconds", "1")
    assert done.returncode == 0, done.stdout
    parts = {line.split()[1] for line in done.stdout.splitlines() if line.startswith("ok")}
    assert parts == {"settings", "rights", "model", "state", "broker", "traffic"}
    assert "2 devices in sight" in done.stdout
    assert not list(daemon.state.iterdir())


def test_each_failure_is_reported_with_its_remedy(plant):
    expired = {"reason": "audit", "family": "recon", "until": "2020-01-01"}
    daemon = plant.daemon(model="netwrok", mqtt={"url": "127.0.0.1:1"}, state_dir="/proc/state", suppress=[expired])
    done = daemon.command("check", capture=False)
    assert done.returncode == 1
    for advice in "ended on 2020-01-01", "CAP_NET_RAW", "no model 'netwrok'", "cannot write", "cannot be reached":
        assert advice in done.stdout
    done = daemon.command("check", "traffic", "--seconds", "0.5", "--interface", "mirror0", "--interface", "eht0")
    assert done.returncode == 1
    assert "mirror0 has carried nothing" in done.stdout
    assert "eht0 does not exist" in done.stdout


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    require("openssl")
    folder = tmp_path_factory.mktemp("keys")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2"
    signed = "-nodes -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    for name, options in [
        ("ca", "-nodes"),
        ("server", f"{signed} -addext subjectAltName=IP:127.0.0.1"),
        ("client", signed),
        ("locked", "-passout pass:secret"),
    ]:
        run(*f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {options}".split(), cwd=folder, check=True)
    return folder


def check_broker(folder, mqtt, **options):
    (folder / "config.yaml").write_text(f"mqtt: {{{mqtt}}}")
    done = edgeids("check", "broker", "--config", folder / "config.yaml", **options)
    assert done.returncode == ("FAILED" in done.stdout)
    return done.stdout + done.stderr


def test_tls_verifies_by_default_and_presents_a_client_certificate(keys):
    listener = f"cafile {keys}/ca.pem\ncertfile {keys}/server.pem\nkeyfile {keys}/server.key\nrequire_certificate true"
    client = "cert_file: client.pem, key_file: client.key"
    with Mosquitto(keys, listener=listener) as broker:
        for url, tls, expected in [
            ("mqtts://127.0.0.1", f"ca_file: ca.pem, {client}", "accepts an anonymous client"),
            ("mqtts://127.0.0.1", client, "is not trusted"),
            ("mqtts://localhost", f"ca_file: ca.pem, {client}", "Hostname mismatch"),
            ("mqtts://127.0.0.1", f"verify: no, {client}", "certificate is not verified"),
            ("mqtts://127.0.0.1", "ca_file: ca.pem", "client certificate"),
            ("mqtts://127.0.0.1", "ca_file: absent.pem", "absent.pem cannot be read"),
            ("mqtts://127.0.0.1", "cert_file: client.pem, key_file: server.key", "cannot be used"),
            ("mqtts://127.0.0.1", "cert_file: locked.pem, key_file: locked.key", "has a passphrase"),
            ("mqtt://127.0.0.1", "", "needs mqtts://"),
            ("mqtt://127.0.0.1", "ca_file: ca.pem", "nothing would be encrypted"),
        ]:
            assert expected in check_broker(keys, f"url: '{url}:{broker.port}', tls: {{{tls}}}")


def test_a_password_comes_from_a_file_a_credential_or_the_url_and_is_never_shown(tmp_path, monkeypatch):
    (tmp_path / "notepad.txt").write_bytes(b"\xef\xbb\xbfs3cret #1\r\n")
    (tmp_path / "mqtt-password").write_text("s3cret #1\n")
    (tmp_path / "old.txt").write_text("s3cret #0")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    with Mosquitto(tmp_path, users={"gate": "s3cret #1"}) as broker:
        place = f"127.0.0.1:{broker.port}"
        for mqtt, expected in [
            (f"url: '{place}', username: gate, password_file: notepad.txt", "accepts gate over MQTT 5"),
            (f"url: '{place}', username: gate, version: 3.1.1", "accepts gate over MQTT 3.1.1"),
            (f"url: 'mqtt://gate:s3cret%20%231@{place}'", "crosses the network unencrypted"),
            (f"url: 'mqtt://gate:s3cret #1@{place}'", "a broker is written"),
            (f"url: '{place}', username: gate, password_file: old.txt", "check mqtt.username and the password"),
            (f"url: '{place}', username: gate, password_file: old.txt, version: 3.1.1", "check mqtt.username"),
            (f"url: '{place}', username: gate, password: s3cret", "did you mean password_file?"),
            (f"url: '{place}', password_file: old.txt", "mqtt.username must be too"),
            (f"url: 'mqtts://{place}'", "whether that port speaks TLS"),
            (f"url: '127.0.0.1:{free_port()}'", "Connection refused"),
        ]:
            said = check_broker(tmp_path, mqtt)
            assert expected in said
            assert "s3cret" not in said
