"""Network namespaces on one private bridge, and the bounded processes that run in them."""

import os
import signal
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address, ip_network
from itertools import count
from pathlib import Path
from typing import IO

from edgeids.errors import InputError
from edgeids_trainer.lab.layout import NETWORK, PREFIX

SETTINGS = Path("/etc/netns")  # `ip netns exec` lays the files of SETTINGS/<name> over those of /etc
INSIDE = "EDGEIDS_LAB"  # set in the environment of the lab's processes


def _ip(*lines: str, namespace: str = "") -> None:
    command = ["ip", *(["-netns", namespace] if namespace else []), "-batch", "-"]
    done = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
    if done.returncode:
        raise InputError(f"the lab cannot set up its network: {done.stderr.strip()}")


def stop(process: subprocess.Popen[bytes]) -> None:
    """End a process that `Host.start` made, with its children."""
    for how in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, how)
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)


class Host:
    def __init__(self, namespace: str, folder: Path) -> None:
        self.namespace = namespace
        self.folder = folder

    def start(self, command: Sequence[str], seconds: float, output: int | IO[bytes]) -> subprocess.Popen[bytes]:
        """The process ends after `seconds` even if the lab itself is killed."""
        kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}  # no proxy settings
        return subprocess.Popen(
            ["ip", "netns", "exec", self.namespace, "timeout", "--kill-after=2", str(seconds), *command],
            cwd=self.folder,
            env={**kept, "HOME": str(self.folder), "LANG": "C.UTF-8", INSIDE: "1"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def configure(self, *command: str) -> None:
        output, _ = (process := self.start(command, 20, subprocess.PIPE)).communicate()
        if process.returncode:
            raise InputError(f"the lab cannot set up a host: {command[0]}: {output.decode(errors='replace').strip()}")


class Network:
    """A context manager. `folder` is where hosts work, and `folder/etc` is laid over their /etc."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._switch = f"edgeids-{uuid.uuid4().hex[:8]}"
        self._numbers = count()
        self._stack = ExitStack()

    def __enter__(self) -> "Network":
        (self.folder / "etc").mkdir(exist_ok=True)
        (self.folder / "etc/resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:1 attempts:1\n")
        with ExitStack() as stack:
            stack.enter_context(self._namespace(self._switch))
            _ip("link add name switch type bridge mcast_snooping 0", "link set switch up", namespace=self._switch)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @contextmanager
    def host(self, addresses: Sequence[str], mac: str = "", offload: bool = False) -> Iterator[Host]:
        if not all(ip_address(address) in ip_network(NETWORK) for address in addresses):
            raise ValueError(f"a lab host's addresses must lie in {NETWORK}")
        port = f"port{next(self._numbers)}"
        with self._namespace(f"{self._switch}-{port}") as host:
            pair = f"link add {port} type veth peer name eth0 {mac and 'address ' + mac} netns {host.namespace}"
            _ip(pair, f"link set {port} master switch up", namespace=self._switch)
            if not offload:  # so that captured frames are the size that they would be on a wire
                host.configure("ethtool", "-K", "eth0", "tso", "off", "gso", "off", "tx", "off")
            lines = [f"address add {address}/{PREFIX} dev eth0" for address in addresses]
            _ip(*lines, "link set lo up", "link set eth0 up", namespace=host.namespace)
            yield host

    @contextmanager
    def _namespace(self, name: str) -> Iterator[Host]:
        _ip(f"netns add {name}")
        try:
            SETTINGS.mkdir(exist_ok=True)
            (SETTINGS / name).symlink_to(self.folder / "etc")
            host = Host(name, self.folder)
            host.configure("sysctl", "-qew", "net.ipv6.conf.default.disable_ipv6=1")
            yield host
        finally:
            inside = subprocess.run(["ip", "netns", "pids", name], capture_output=True, text=True).stdout
            for process in inside.split():
                with suppress(ProcessLookupError):
                    os.kill(int(process), signal.SIGKILL)
            (SETTINGS / name).unlink(missing_ok=True)
            _ip(f"netns delete {name}")
