"""A small plant in network namespaces, with no way out, and the daemon running unprivileged on its mirror port.

with Plant() as plant, plant.broker() as broker, plant.daemon("--mqtt", broker.url) as daemon:
    alerts = broker.listen("edgeids/+/alerts")
    plant.client.run("some-client", plant.server.ip)
    wait_for(lambda: alerts)
"""

import ctypes
import json
import os
import shlex
import shutil
import signal
import socket
import sqlite3
import struct
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import yaml

from edgeids.errors import InputError
from edgeids.service.state import ask
from support import EDGEIDS, ROOT, require, run
from support.broker import Mosquitto, wait_for

NOBODY = 65534
CLONE_NEWNET = 0x4000_0000
MIRROR = "mirror0"
MODBUS_PORT = 502
GOOD_WRITE = struct.pack("!HHHBBHH", 1, 0, 6, 1, 5, 7, 0xFF00)
BAD_WRITE = struct.pack("!HHHBBHH", 1, 0, 6, 1, 5, 7, 0x1234)  # a coil is either on or off
MALFORMED_MODBUS = 9_200_005


class Host:
    def __init__(self, name, ip=None):
        self.name, self.ip = f"edgeids-{os.urandom(3).hex()}-{name}", ip
        self.inside = ["ip", "netns", "exec", self.name]
        run("ip", "netns", "add", self.name, check=True)
        self.call(
            Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text, "1"
        )  # so that a quiet link is silent
        self.configure("link set lo up")

    def configure(self, *commands):
        """Each is the arguments of an `ip` command."""
        done = run("ip", "-n", self.name, "-batch", "-", input="\n".join(commands), text=True)
        assert done.returncode == 0, done.stderr

    def run(self, *command, **options):
        return run(*self.inside, *command, **options)

    def call(self, function, *arguments):
        """Call a function on this host. Sockets that it makes stay on the host."""

        def enter():
            with Path("/run/netns", self.name).open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
            return function(*arguments)

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(enter).result()

    @contextmanager
    def entered(self):
        """This thread, and the programs that it starts, are on the host for a while."""
        with Path("/proc/thread-self/ns/net").open() as home, Path("/run/netns", self.name).open() as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
            try:
                yield
            finally:
                assert ctypes.CDLL(None).setns(home.fileno(), CLONE_NEWNET) == 0

    def connect(self, ip, port=MODBUS_PORT):
        return self.call(socket.create_connection, (ip, port), 10)


def exchange(connection, *requests):
    for request in requests:
        connection.sendall(request)
        assert connection.recv(len(request), socket.MSG_WAITALL) == request


@contextmanager
def repeating(action):
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.01):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _echo(connection):
    with connection, suppress(OSError):
        while data := connection.recv(4096):
            connection.sendall(data)


class Plant(ExitStack):
    """`client` and `server` on a hub, which also repeats all that it carries to `sensor`'s interface MIRROR."""

    def __enter__(self):
        require("ip", "setpriv", "unshare", root=True)
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="edgeids-")))
        self.folder.chmod(0o755)
        try:
            self.hub = self._host("hub")
            self.hub.configure("link add hub type bridge ageing_time 0 mcast_snooping 0", "link set hub up")
            self.client, self.server = self.add_host("client", "198.18.0.66"), self.add_host("server", "198.18.0.5")
            self.sensor = self._host("sensor")
            self.plug(self.sensor, MIRROR)
        except BaseException:
            self.close()
            raise
        return self

    def _host(self, name, ip=None):
        host = Host(name, ip)
        self.callback(run, "ip", "netns", "delete", host.name)
        return host

    def add_host(self, name, ip):
        host = self._host(name, ip)
        self.plug(host, "eth0", ip)
        return host

    def plug(self, host, interface, ip=None):
        """Give a host an interface on the hub. Return the name of the hub's port."""
        port = f"p{os.urandom(4).hex()}"
        self.hub.configure(
            f"link add {port} type veth peer name {interface} netns {host.name}", f"link set {port} master hub up"
        )
        host.configure(f"link set {interface} up", *[f"address add {ip}/24 dev {interface}"] * bool(ip))
        wait_for(
            lambda: "LOWER_UP" in (shown := self.hub.run("ip", "link", "show", port).stdout) and "state UP" in shown
        )
        host.port = port
        return port

    def serve(self, host=None, port=MODBUS_PORT):
        """A server that echoes each request, as a Modbus device does a write."""
        server = (host or self.server).call(socket.create_server, ("0.0.0.0", port))
        self.callback(server.close)
        self.callback(server.shutdown, socket.SHUT_RDWR)

        def accept():
            with suppress(OSError):
                while True:
                    threading.Thread(target=_echo, args=server.accept()[:1], daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()

    def misbehave(self, client=None):
        """Three malformed writes to the server, which `serve` must have started: one alert."""
        with (client or self.client).connect(self.server.ip) as connection:
            exchange(connection, BAD_WRITE, BAD_WRITE, BAD_WRITE)

    def broker(self, **options):
        """On the sensor's loopback, unless `host` and `inside` say otherwise."""
        return Mosquitto(self.folder, **{"inside": self.sensor.inside, **options})

    def daemon(self, *arguments, **settings):
        return Daemon(self, arguments, settings)

    def unprivileged(self, capture=True):
        """A command prefix: on the sensor, as nobody, with CAP_NET_RAW alone or with nothing."""
        rights = "-all,+net_raw" if capture else "-all"
        user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--no-new-privs"]
        user += [f"--{kind}={rights}" for kind in ("inh-caps", "ambient-caps", "bounding-set")]
        return [*self.sensor.inside, "unshare", "--mount", "sh", "-ec", _reveal(self.folder) + 'exec "$@"', "-", *user]


def _reveal(stage):
    """Python or the checkout may lie in root's home. This script shows just those, to the one process, as mounts."""
    paths = sorted({Path(path).resolve() for path in (sys.base_prefix, sys.prefix, ROOT)})
    closed = {path: [parent for parent in path.parents if not parent.stat().st_mode & 0o001] for path in paths}
    spare = {path: stage / f"mount{index}" for index, path in enumerate(paths) if closed[path]}
    steps = [["mkdir", "-p", *spare.values()]] * bool(spare) + [["mount", "--bind", *pair] for pair in spare.items()]
    steps += [["mount", "-t", "tmpfs", "-o", "mode=755", "none", top] for top in {closed[path][-1] for path in spare}]
    for path, place in spare.items():
        steps += [["mkdir", "-p", path], ["mount", "--bind", place, path]]
    return "umask 022\n" + "".join(shlex.join(map(str, step)) + "\n" for step in steps)


class Daemon:
    """`edgeids run`, started by `with`. Keyword arguments are the settings file's keys."""

    def __init__(self, plant, arguments, settings):
        self.plant, self.arguments, self.process = plant, [str(argument) for argument in arguments], None
        self.folder = Path(tempfile.mkdtemp(dir=plant.folder))
        self.folder.chmod(0o755)
        self.config, self.state = self.folder / "config.yaml", self.folder / "state"
        self.state.mkdir()
        shutil.chown(self.state, NOBODY, NOBODY)
        self.systemd = plant.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.systemd.bind(str(self.folder / "notify"))
        (self.folder / "notify").chmod(0o666)
        self.settings = {"sensor": "gate", "state_dir": str(self.state), "capture": {"interfaces": [MIRROR]}}
        self.configure(**settings)

    def configure(self, **settings):
        capture = self.settings["capture"] | settings.get("capture", {})
        self.settings |= settings | {"capture": capture}
        self.config.write_text(yaml.safe_dump(self.settings))

    def start(self):
        command = [*self.plant.unprivileged(), EDGEIDS, "run", "--config", self.config, *self.arguments]
        environment = os.environ | {"NOTIFY_SOCKET": str(self.folder / "notify")}
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stderr=log, env=environment, cwd=self.folder)
        self.wait(lambda status: True)
        return self

    def command(self, name, *arguments, capture=True):
        """Another edgeids command, as the same user with the same settings."""
        user = self.plant.unprivileged(capture)
        return run(*user, EDGEIDS, *name.split(), "--config", self.config, *arguments, cwd="/")

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def status(self):
        return ask(self.state)

    def wait(self, condition, timeout=30):
        """The first status that meets the condition."""
        seen = [None]

        def met():
            assert self.process.poll() is None, self.log
            with suppress(InputError):
                seen[0] = self.status()
            return seen[0] and condition(seen[0]) and seen[0]

        return wait_for(met, timeout, lambda: f"{seen[0]}\n{self.log[-3000:]}")

    def wait_for_faults(self, *names):
        return self.wait(lambda status: set(status["faults"]) == set(names))["faults"]

    def reload(self, **settings):
        """With no settings given, the file is left as it is."""
        before = self.status()["counters"]["reloads"]
        if settings:
            self.configure(**settings)
        self.process.send_signal(signal.SIGHUP)
        return self.wait(lambda status: status["counters"]["reloads"] > before)

    def journal(self):
        with closing(sqlite3.connect(f"file:{self.state}/journal.db?mode=ro", uri=True)) as database:
            return [json.loads(eve) for (eve,) in database.execute("SELECT eve FROM records ORDER BY number")]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log
        assert "Traceback" not in self.log, self.log

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, failure, *_):
        try:
            if not failure and self.process.poll() is None:
                self.stop()
        finally:
            self.kill()
