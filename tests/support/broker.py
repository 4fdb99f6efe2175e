"""A real Mosquitto, on loopback or in a test's own network namespace, and Mosquitto's own subscriber to listen with."""

import json
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import NamedTuple

from support import require, run


def wait_for(condition, timeout=30, what=None):
    """The first true result of `condition`. `what` gives the text for a failure."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, what() if what else "timed out"
        time.sleep(0.02)
    return result


def free_port():
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        return spare.getsockname()[1]


class Received(NamedTuple):
    topic: str
    payload: str
    retained: bool
    qos: int
    time: float

    @property
    def json(self):
        return json.loads(self.payload)


class Mosquitto:
    """`with Mosquitto(tmp_path) as broker`. The product uses `url`; `listen` and `publish` use a second, open port.

    `users` maps names to passwords, `acl` is the text of an access file, `listener` holds more lines for the
    product's port, and `inside` is the command prefix of a network namespace in which `host` is an address.
    """

    def __init__(self, folder, users=None, acl=None, listener="", host="127.0.0.1", inside=()):
        require("mosquitto", "mosquitto_sub", "mosquitto_pub")
        self.folder = Path(folder, "mosquitto")
        self.folder.mkdir(exist_ok=True)
        self.host, self.port, self.inside = host, free_port(), list(inside)
        self.url = f"mqtt://{host}:{self.port}"
        self._open_port = next(port for port in iter(free_port, None) if port != self.port)
        self._client = ["-h", "127.0.0.1", "-p", str(self._open_port), "-q", "1"]
        self._process, self._listeners = None, []
        lines = ["per_listener_settings true", "user root", "max_queued_messages 0", "log_dest stderr"]
        lines += ["persistence true", f"persistence_location {self.folder}/", "set_tcp_nodelay true"]
        lines += [f"listener {self._open_port} 127.0.0.1", "allow_anonymous true"]
        lines += [f"listener {self.port} {host}", f"allow_anonymous {'false' if users else 'true'}", listener]
        if users:
            passwords = self._file("passwords", "".join(f"{name}:{word}\n" for name, word in users.items()))
            run("mosquitto_passwd", "-U", passwords, check=True)
            lines.append(f"password_file {passwords}")
        if acl:
            lines.append(f"acl_file {self._file('acl', acl)}")
        self._config = self._file("mosquitto.conf", "\n".join(lines) + "\n")

    def _file(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def start(self):
        with (self.folder / "log").open("w") as log:
            self._process = subprocess.Popen([*self.inside, "mosquitto", "-c", self._config], stderr=log)
        wait_for(lambda: " running" in self.log, what=lambda: self.log)
        return self

    def stop(self):
        """Listeners keep their sessions, and get what is published after the next `start`."""
        self._process.terminate()
        self._process.wait()

    def publish(self, topic, payload, retain=False):
        command = [*self.inside, "mosquitto_pub", *self._client, "-t", topic, "-s", *["-r"] * retain]
        run(*command, input=payload if isinstance(payload, bytes) else payload.encode(), check=True)

    def listen(self, topic="#"):
        """A list that fills with `Received` messages. The subscription stands when this returns."""
        name = f"listener-{len(self._listeners)}"
        command = ["mosquitto_sub", *self._client, "-c", "-i", name, "-t", topic, "-t", name, "-F", "%j"]
        self.publish(name, "ready", retain=True)
        process = subprocess.Popen([*self.inside, *command], stdout=subprocess.PIPE)
        self._listeners.append(process)
        messages, ready = [], threading.Event()

        def collect():
            with process.stdout:
                for one in map(json.loads, process.stdout):
                    if one["topic"] == name:
                        ready.set()
                    elif not one["topic"].startswith("listener-"):
                        fields = one["topic"], one["payload"], bool(one["retain"]), one["qos"]
                        messages.append(Received(*fields, time.time()))

        threading.Thread(target=collect, daemon=True).start()
        assert ready.wait(30), self.log
        return messages

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        for process in self._listeners:
            process.kill()
            process.wait()
        self.stop()
