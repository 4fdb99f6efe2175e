"""Writes the settings of a plant's servers, and the files that its clients use."""

import random
import string
import subprocess
import sys
from pathlib import Path

from edgeids_trainer.lab.layout import KERBEROS, MQTT_GUARDED, MQTT_OPEN, PASSWORD, SERVER, USER

PROGRAMS = (
    *("mosquitto", "mosquitto_passwd", "nginx", "sshd", "ssh-keygen", "vsftpd", "smbd", "dnsmasq", "openssl"),
    *("krb5kdc", "kdb5_util", "kadmin.local", "kinit"),
)
WAIT_FOR = (21, 22, 23, 53, 80, 88, 445, 502, MQTT_OPEN)
PAGES = 60

ACCOUNTS = """root:x:0:0::/root:/bin/sh
nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin
sshd:x:65533:65534::/run/sshd:/usr/sbin/nologin
ftp:x:65532:65534::/nonexistent:/usr/sbin/nologin
tcpdump:x:65531:65534::/nonexistent:/usr/sbin/nologin
{user}:x:65530:65534::{home}/files:/bin/sh
"""

SETTINGS = {
    "krb5.conf": """[libdefaults]
default_realm = PLANT.TEST
dns_lookup_kdc = false
udp_preference_limit = {kerberos_udp}
[realms]
PLANT.TEST = {{
kdc = {server}
database_name = {home}/kerberos
key_stash_file = {home}/kerberos.key
}}
[logging]
default = FILE:/dev/null
""",
    "mosquitto.conf": """per_listener_settings true
user root
listener {mqtt_open}
allow_anonymous true
listener {mqtt_guarded}
password_file {home}/mosquitto.passwords
""",
    "nginx.conf": """daemon off; user root; pid {home}/nginx.pid; error_log /dev/null;
events {{ worker_connections 4000; }}
http {{ access_log off; client_max_body_size 20m; client_body_temp_path {home}/bodies; keepalive_requests 5000;
  server {{ listen 80; listen 8080; root {home}/files;
    location /private/ {{ auth_basic plant; auth_basic_user_file {home}/web.passwords; alias {home}/files/; }}
    location /api/ {{ return 200 '{{"result": "ok"}}'; }}
    location /expired/ {{ return 401; }}
    location ~ ^/(login|search|upload)\\.php$ {{ default_type text/html; return 200 '<p>Not found. Try again.</p>'; }}
}} }}
""",
    "sshd.conf": """Port 22
Port 2200
HostKey {home}/host.key
PidFile none
UsePAM no
UseDNS no
StrictModes no
MaxStartups 100
MaxAuthTries {tries}
AuthorizedKeysFile {home}/user.key.pub
Subsystem sftp internal-sftp
""",
    "vsftpd.conf": """listen=YES
anonymous_enable=NO
local_enable=YES
seccomp_sandbox=NO
isolate_network=NO
secure_chroot_dir={home}/empty
pam_service_name=other
delay_failed_login=0
max_login_fails={tries}
max_per_ip=0
""",
    "smb.conf": """[global]
server role = standalone server
server min protocol = NT1
client min protocol = NT1
disable netbios = yes
load printers = no
private dir = {home}/samba
lock directory = {home}/samba
state directory = {home}/samba
cache directory = {home}/samba
pid directory = {home}/samba
ncalrpc dir = {home}/samba/rpc
log file = /dev/null
[files]
path = {home}/files
""",
}


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def _words(rng: random.Random, path: Path, number: int) -> None:
    words = ("".join(rng.choices(string.ascii_lowercase + "0123", k=rng.randint(4, 12))) for _ in range(number))
    path.write_text("\n".join(words) + "\n")


def prepare(home: Path, rng: random.Random) -> None:
    for folder in ("etc", "files", "empty", "samba", "bodies"):
        (home / folder).mkdir(exist_ok=True)
    home.chmod(0o755)
    values = {"home": home, "user": USER, "mqtt_open": MQTT_OPEN, "mqtt_guarded": MQTT_GUARDED}
    values |= {"server": SERVER, "kerberos_udp": rng.choice([1, 1465])}
    for name, text in SETTINGS.items():
        (home / name).write_text(text.format(**values, tries=rng.choice([3, 4, 6, 10])))
    hashed = _output("openssl", "passwd", "-1", PASSWORD)  # the cheapest kind: it is checked thousands of times
    (home / "etc/passwd").write_text(ACCOUNTS.format(**values))
    (home / "etc/shadow").write_text(f"{USER}:{hashed}:19000:0:99999:7:::\n")
    (home / "web.passwords").write_text(f"{USER}:{hashed}\n")
    _output("mosquitto_passwd", "-c", "-b", home / "mosquitto.passwords", USER, PASSWORD)
    for key in ("host.key", "user.key", "stranger1.key", "stranger2.key"):
        _output("ssh-keygen", "-q", "-t", rng.choice(["ed25519", "ecdsa"]), "-N", "", "-f", home / key)
    for page in range(PAGES):
        (home / f"files/page{page}.html").write_bytes(b"x" * int(200 * 40 ** rng.random()))
    (home / "files/index.html").write_text("<p>Plant</p>" * rng.randint(5, 200))
    (home / "files/firmware.bin").write_bytes(rng.randbytes(rng.randint(500_000, 3_000_000)))
    (home / "files/small.bin").write_bytes(rng.randbytes(rng.randint(2_000, 80_000)))
    _words(rng, home / "passwords.txt", rng.randint(150, 400))
    _words(rng, home / "some.txt", rng.randint(12, 60))
    _words(rng, home / "two.txt", 2)
    Path("/run/sshd").mkdir(exist_ok=True)  # sshd's fixed, empty jail


def first_steps(home: Path) -> list[list[str]]:
    """What must run on the server before `servers`."""
    add_user = 'printf "%s\\n%s\\n" "$1" "$1" | smbpasswd -c "$0" -s -a "$2"'
    return [
        ["sh", "-c", add_user, str(home / "smb.conf"), PASSWORD, USER],
        [*KERBEROS, "kdb5_util", "create", "-s", "-P", PASSWORD],
        [*KERBEROS, "kadmin.local", "-p", USER, "-q", f"addprinc -pw {PASSWORD} +requires_preauth {USER}"],
    ]


def servers(home: Path, sshd: str) -> list[list[str]]:
    names = ["--no-resolv", "--no-hosts", "--local=/#/", f"--address=/test/{SERVER}", "--txt-record=info.test,v=1"]
    return [
        ["mosquitto", "-c", f"{home}/mosquitto.conf"],
        ["nginx", "-e", "/dev/null", "-c", f"{home}/nginx.conf"],
        [sshd, "-D", "-f", f"{home}/sshd.conf"],
        ["vsftpd", f"{home}/vsftpd.conf"],
        ["smbd", "--foreground", "--no-process-group", f"--configfile={home}/smb.conf", f"--log-basename={home}/samba"],
        ["dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--pid-file=", "--user=root", *names],
        [*KERBEROS, "krb5kdc", "-n"],
        [sys.executable, "-m", "edgeids_trainer.lab.servers"],
    ]
