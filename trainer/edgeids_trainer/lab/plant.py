"""Draws one plant, and records every act in it: one fresh host and one capture for each command."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from random import Random

import msgspec
from msgspec import Struct

from edgeids.errors import InputError
from edgeids_trainer.lab import layout, services
from edgeids_trainer.lab.network import Host, Network, stop
from edgeids_trainer.lab.scenario import NAMES, Act, expand, tool_of
from edgeids_trainer.lab.scenario import acts as all_acts
from edgeids_trainer.progress import progress

INDEX = "recordings.json"
ACT_SECONDS = 12
PLANT_SECONDS = 1800
AT_ONCE = 10
SERVER_MAC = "02:00:00:00:00:01"
SSH_OPTIONS = "-F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
BASICS = ("ip", "ss", "tcpdump", "nft", "ethtool", "sysctl", "timeout")


class Recording(Struct, frozen=True):
    file: str
    act: str
    tool: str
    actor: str
    command: str


def check_machine(acts: list[Act]) -> None:
    if os.geteuid():
        raise InputError("the lab needs root, to make its network namespaces")
    tools = {tool_of(command) for act in acts for command in act.run} - {"script"}
    if missing := sorted(name for name in {*BASICS, *services.PROGRAMS, *tools} if not shutil.which(name)):
        raise InputError(f"the lab needs these programs: {', '.join(missing)}; docs/training.md lists their packages")


def _addresses(rng: Random) -> dict[str, list[str]]:
    """Gives every address of both swept ranges to one of the four standing hosts."""
    hosts = {first: [first] for first in (layout.SERVER, layout.CLOSED, layout.FILTERED, layout.DARK)}
    for network, unused in ((layout.NEAR, layout.DARK), (layout.FAR, layout.FILTERED)):
        in_use = rng.choice([0.01, 0.03, 0.1, 0.25])
        for address in (f"{network}.{n}" for n in range(1, 255)):
            if address not in hosts:
                hosts[rng.choice([layout.SERVER, layout.CLOSED]) if rng.random() < in_use else unused].append(address)
    return hosts


def _drop(host: Host, condition: str = "") -> None:
    host.configure("nft", f"table ip lab {{ chain in {{ type filter hook input priority 0; {condition} drop; }}; }}")


def _await_servers(server: Host) -> None:
    missing = list(services.WAIT_FOR)
    for _ in range(150):
        listening = server.start(["ss", "-Hltn"], 5, subprocess.PIPE).communicate()[0].decode()
        if not (missing := [port for port in missing if f":{port} " not in listening]):
            return
        time.sleep(0.2)
    log = (server.folder / "servers.log").read_text(errors="replace")[-500:]
    raise InputError(f"the lab's servers on ports {missing} did not start: {log}")


@contextmanager
def standing_plant(rng: Random) -> Iterator[Network]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="edgeids-lab-")))
        services.prepare(home, rng)
        network = stack.enter_context(Network(home))
        server, closed, filtered, dark = (
            stack.enter_context(network.host(addresses, SERVER_MAC if first == layout.SERVER else ""))
            for first, addresses in _addresses(rng).items()
        )
        _drop(filtered)
        _drop(dark)
        dark.configure("sysctl", "-qw", "net.ipv4.conf.all.arp_ignore=8")
        closed.configure("sysctl", "-qw", f"net.ipv4.icmp_ratelimit={rng.choice([0, 1000])}")
        if loss := rng.choice([0, 0, 2, 5]):
            _drop(server, f"numgen random mod 1000 lt {loss}")
        for step in services.first_steps(home):
            server.configure(*step)
        log = stack.enter_context((home / "servers.log").open("wb"))
        for command in services.servers(home, shutil.which("sshd") or "sshd"):
            stack.callback(stop, server.start(command, PLANT_SECONDS, log))
        _await_servers(server)
        yield network


def _record(network: Network, act: Act, command: str, number: int, seed: str, folder: Path) -> Recording:
    rng, actor = Random(f"{seed} {act.name} {command}"), f"{layout.ACTORS}.{number % 250 + 1}"
    times, words = expand(command, rng, {**NAMES, "server_mac": SERVER_MAC, "ssh_options": SSH_OPTIONS})
    recording = Recording(f"{act.name}-{number}.pcap", act.name, words[0], actor, " ".join(words))
    if words[0] == "script":
        words = [sys.executable, "-m", "edgeids_trainer.lab.scripts", str(rng.getrandbits(32)), *words[1:]]
    with network.host([actor], f"02:00:00:00:01:{number % 250 + 1:02x}", act.offload) as host:
        limits = ["-c", str(act.packets), "-s", str(act.snap or (65600 if act.offload else 1600)), "-B", "16384"]
        file = ["-Z", "root", "-w", str(folder / recording.file)]
        tcpdump = ["tcpdump", "-n", "-p", "--immediate-mode", "-i", "eth0", *limits, *file, "host", actor]
        with host.start(tcpdump, ACT_SECONDS + 10, subprocess.PIPE) as capture:
            assert capture.stdout
            capture.stdout.readline()  # "listening on eth0"
            deadline = time.monotonic() + ACT_SECONDS
            for _ in range(times):
                process = host.start(words, ACT_SECONDS, subprocess.DEVNULL)
                while process.poll() is None and capture.poll() is None and time.monotonic() < deadline:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.1)
                if process.poll() is None:
                    stop(process)
                    break
            time.sleep(0.2)
            stop(capture)
    return recording


def _record_plant(acts: list[Act], seed: str, folder: Path, step: Callable[[], None]) -> None:
    """Adds to the recordings in `folder`, and replaces those of the same acts."""
    folder.mkdir(parents=True, exist_ok=True)
    kept = []
    for old in read_index(folder):
        if any(act.name == old.act for act in acts):
            (folder / old.file).unlink(missing_ok=True)
        else:
            kept.append(old)
    commands = [(act, command) for act in acts for command in act.run]
    with standing_plant(Random(seed)) as network:
        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            order = Random(seed).sample(range(len(commands)), len(commands))  # so that the heavy ones do not coincide
            jobs = [pool.submit(_record, network, *commands[n], n, seed, folder.resolve()) for n in order]
            for job in jobs:
                kept.append(job.result())
                step()
        finally:
            pool.shutdown(cancel_futures=True)
    (folder / INDEX).write_bytes(msgspec.json.format(msgspec.json.encode(sorted(kept, key=lambda r: r.file))))


def read_index(folder: Path) -> list[Recording]:
    index = folder / INDEX
    return msgspec.json.decode(index.read_bytes(), type=list[Recording]) if index.exists() else []


def record_plants(folder: Path, plants: int, seed: int, only: list[str] | None = None) -> None:
    """Records the acts named in `only`, or else all that are not there yet, so an interrupted run can go on."""
    work = {}
    for number in range(plants):
        done = {recording.act for recording in read_index(plant_folder(folder, number))}
        if wanted := [act for act in all_acts().values() if (act.name in only if only else act.name not in done)]:
            work[number] = wanted
    if not work:
        return
    check_machine([act for acts in work.values() for act in acts])
    with progress("Recording", sum(len(act.run) for acts in work.values() for act in acts)) as step:
        for number, acts in work.items():
            _record_plant(acts, f"{seed} {number}", plant_folder(folder, number), step)


def plant_folder(folder: Path, number: int) -> Path:
    return folder / f"plant-{number:03}"
