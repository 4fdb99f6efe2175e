"""Traffic of no particular protocol: polls, streams, retries, probes, and harmless imitations of a backdoor."""

import socket
import struct
import time
from contextlib import ExitStack, suppress
from random import Random

from edgeids_trainer.lab import layout
from edgeids_trainer.lab.scripts import HOSTS, ask, connect, word

PAUSE = 0.002


def _request(rng: Random, size: int, reply: int) -> bytes:
    return struct.pack("!II", reply, size) + rng.randbytes(size)


def _exchange(connection: socket.socket, request: bytes, reply: int) -> None:
    connection.sendall(request)
    while reply > 0 and (received := connection.recv(1 << 20)):
        reply -= len(received)


def poll(rng: Random, size: int, reply: int, count: int, each: int = 1000, sessions: int = 1, reset: int = 0) -> None:
    """`count` exchanges over TCP, on new connections after `each` of them."""
    port = rng.choice(layout.CHATTER_TCP)
    shapes = [
        (int(size * rng.uniform(0.5, 1.5)), 2 * int(reply * rng.uniform(0.3, 0.8))) for _ in range(rng.randint(1, 6))
    ]
    for first in range(0, count, each):
        with ExitStack() as stack:
            connections = [stack.enter_context(connect(port, 5)) for _ in range(sessions)]
            for step in range(first, min(first + each, count)):
                asked, wanted = shapes[step % len(shapes)]
                _exchange(connections[step % sessions], _request(rng, asked, wanted), wanted)
                time.sleep(PAUSE)
            for connection in connections if reset else []:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def desktop_login(rng: Random, tries: int, steps: int = 0) -> None:
    """The shape of an encrypted login: a handshake of a few turns, and then `steps` of a session, if it succeeded."""
    port = rng.choice(layout.REMOTE_DESKTOP)
    turns = [(rng.randint(10, 600), 2 * rng.randint(5, 600)) for _ in range(rng.randint(2, 6))]
    for _ in range(tries):
        with connect(port) as connection:
            for size, reply in turns + [(50, 2 * rng.randint(20, 3000)) for _ in range(steps)]:
                _exchange(connection, _request(rng, size, reply), reply)
        time.sleep(PAUSE)


def datagrams(
    rng: Random, size: int, reply: int, count: int, each: int = 100_000, host: int = 0, vary: int = 0
) -> None:
    """`count` UDP messages, from a new port after `each` of them. With no `reply`, it is a one-way stream."""
    target = HOSTS[host], rng.choice(layout.CHATTER_UDP)
    for first in range(0, count, each):
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.settimeout(0.02)
            for _ in range(first, min(first + each, count)):
                sender.sendto(_request(rng, rng.randint(size // 4, size) if vary else size, reply), target)
                with suppress(OSError):
                    sender.recv(65536) if reply else time.sleep(0.0001)


def _knock(host: str, port: int, timeout: float) -> None:
    with suppress(OSError):
        socket.create_connection((host, port), timeout).close()


def retry(rng: Random, host: int, count: int, ports: int = 1, patient: int = 0) -> None:
    """Tries again and again to reach a device that is off or not listening."""
    wanted = rng.sample([502, 502, 102, 1883, 44818, 4840, 20000, 2404, 443, 80, 8883, 9100, 5007, 445, 22], ports)
    for step in range(count):
        _knock(HOSTS[host], wanted[step % ports], 1.2 if patient else 0.02)
        time.sleep(PAUSE)


def check_health(rng: Random, ports: int, count: int, down: int = 0) -> None:
    """A monitoring server's "is the port open?" checks."""
    wanted = [
        *rng.sample([21, 22, 23, 80, 443, 445, 502, 102, 1883, 3389, 8080], ports),
        *rng.sample(range(1, 9000), down),
    ]
    for port in wanted * count:
        _knock(layout.SERVER, port, 0.05)
        time.sleep(PAUSE)


def find_relay(rng: Random, tries: int, count: int) -> None:
    """A cloud client that tries a few ports until one gets through."""
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for port in [rng.randrange(1024, 60000) for _ in range(tries)] * 3:
            sender.sendto(rng.randbytes(40), (layout.FILTERED, port))
            time.sleep(PAUSE)
    poll(rng, 100, 100, count)


def serial_tunnel(rng: Random, size: int, count: int) -> None:
    """A serial device server that carries a binary protocol on the Telnet port."""
    with connect(23) as connection:
        for _ in range(count):
            ask(connection, b"\x01\x03" + rng.randbytes(size))
            time.sleep(PAUSE)


def telnet_login(rng: Random, wrong: int, right: int, each: int = 3) -> None:
    passwords = [word(rng) for _ in range(wrong)] + [layout.PASSWORD] * right
    for first in range(0, len(passwords), each):
        with connect(23) as connection:
            connection.recv(100)
            for password in passwords[first : first + each]:
                time.sleep(PAUSE)
                ask(connection, b"admin\r\n")
                if b"$" in ask(connection, password.encode() + b"\r\n"):
                    for _ in range(rng.randint(1, 10)):
                        ask(connection, word(rng).encode() + b"\r\n")
                    break


def connect_scan(rng: Random, host: int, count: int, high: int = 0) -> None:
    for port in rng.sample(range(1, 65535 if high else 1024), count):
        _knock(HOSTS[host], port, 0.003)


def hold_connections(rng: Random, count: int) -> None:
    port = rng.choice([80, 8080, 443, 4840])
    held = [connect(port) for _ in range(count)]
    time.sleep(0.5)
    del held


def heartbeat(rng: Random, count: int) -> None:
    """The shape of a Mirai bot's check-in: a few bytes of greeting, then a tiny message that is echoed."""
    with connect(rng.choice([23, 2323])) as connection:
        ask(connection, b"\0\0\0" + bytes([rng.randint(1, 3)]))
        beat = bytes(rng.randint(1, 2))
        for _ in range(count):
            time.sleep(PAUSE)
            ask(connection, beat)


def backdoor(rng: Random, count: int, size: int) -> None:
    """Text that looks like a shell's, and then filler of the size that stolen or encrypted files would have."""
    greetings = [
        f"uid=0(root) gid=0(root) groups=0({word(rng)})\n",
        "sh: 0: can't access tty; job control turned off\n# ",
        f"{word(rng)}@{word(rng)}:~$ ",
        "Microsoft Windows [Version 10.0.19045]\r\n\r\nC:\\Users\\Public>",
    ]
    with connect(layout.BACKDOOR) as connection:
        ask(connection, rng.choice(greetings).encode())
        for _ in range(count):
            time.sleep(PAUSE)
            ask(connection, word(rng, size // 2, size).encode())


def fetch_program(rng: Random, count: int) -> None:
    """Is sent bytes that only begin like a program, and then chatters, as a staged backdoor does."""
    with connect(rng.choice([4444, 443, 50000])) as connection:
        _exchange(connection, _request(rng, 0, 1), 60_000)
        for _ in range(count):
            _exchange(connection, _request(rng, rng.randint(50, 400), 200), 200)
            time.sleep(PAUSE)
