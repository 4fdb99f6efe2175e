"""MQTT clients: honest ones through paho, and floods and malformed messages written by hand."""

import socket
import struct
import time
from contextlib import suppress
from random import Random

from edgeids_trainer.lab import layout
from edgeids_trainer.lab.scripts import ask, connect, word


def sensor(rng: Random, topics: int, size: int, count: int, listens: int = 0, clients: int = 1) -> None:
    """Publishes to some topics, and subscribes to `listens` of them. A gateway may hold several sessions."""
    from paho.mqtt.client import Client, MQTTv5, MQTTv311
    from paho.mqtt.enums import CallbackAPIVersion

    guarded, quality = rng.random() < 0.4, rng.choice([0, 0, 1, 1, 2])
    names = [f"{word(rng)}/{word(rng)}/{word(rng)}" for _ in range(topics)]
    sessions = []
    for _ in range(clients):
        client = Client(CallbackAPIVersion.VERSION2, word(rng), protocol=rng.choice([MQTTv311, MQTTv5]))
        if guarded:
            client.username_pw_set(layout.USER, layout.PASSWORD)
        client.connect(layout.SERVER, layout.MQTT_GUARDED if guarded else layout.MQTT_OPEN)
        client.loop_start()
        sessions.append(client)
    for name in names[:listens]:
        sessions[0].subscribe(name)
    for step in range(count):
        payload = rng.randbytes(rng.randint(size * 3 // 4, size))
        sessions[step % clients].publish(names[step % topics], payload, quality).wait_for_publish(1)
        time.sleep(0.002)
    for client in sessions:
        client.disconnect()
    time.sleep(0.05)


def _string(text: str) -> bytes:
    return struct.pack("!H", len(text)) + text.encode()


def _message(first: int, body: bytes) -> bytes:
    length, size = b"", len(body)
    while size >= 0x80:
        length, size = length + bytes([size & 0x7F | 0x80]), size >> 7
    return bytes([first]) + length + bytes([size]) + body


def _session(name: str, password: str = "", user: str = layout.USER) -> socket.socket:
    connection = connect(layout.MQTT_GUARDED if password else layout.MQTT_OPEN)
    head = _string("MQTT") + bytes([4, 0xC2 if password else 2, 0xFF, 0xFF]) + _string(name)
    ask(connection, _message(0x10, head + (_string(user) + _string(password) if password else b"")))
    return connection


def reconnect(rng: Random, count: int, passwords: int = 0, named: int = 1) -> None:
    """Connects and leaves, with no password, one that is stale, or many that are guessed."""
    name, guesses = word(rng), [word(rng) for _ in range(passwords)] or [""]
    for step in range(count):
        _session(name if named else word(rng), guesses[step % len(guesses)]).close()


def hold_sessions(rng: Random, count: int) -> None:
    held = [_session(word(rng)) for _ in range(count)]
    time.sleep(0.5)
    del held


def flood(rng: Random, count: int, size: int, clients: int = 1, topics: int = 1, batch: int = 1) -> None:
    sessions = [_session(word(rng)) for _ in range(clients)]
    names, quality = [f"{word(rng)}/{word(rng)}" for _ in range(topics)], rng.choice([0, 2])
    for step in range(count):
        body = _string(names[step % topics]) + (struct.pack("!H", step + 1) if quality else b"") + bytes(size)
        sessions[step % clients].sendall(_message(0x30 | quality, body) * batch)
        time.sleep(0.0001)


def pose_as_broker(rng: Random, count: int) -> None:
    for _ in range(count):
        with _session(word(rng)) as connection:
            for _ in range(rng.randint(1, 4)):
                prefix = rng.choice(["$SYS/broker/", "plant/"])
                connection.sendall(_message(0x30, _string(prefix + word(rng)) + rng.randbytes(10)))
            ask(connection, b"\xe0\0")


def malform(rng: Random, count: int, share: int) -> None:
    """`share` is the percentage of sessions that end in a broken message."""
    for _ in range(count):
        with _session(word(rng)) as connection, suppress(OSError):
            for _ in range(rng.randint(0, 3)):
                connection.sendall(_message(0x30, _string(word(rng)) + rng.randbytes(20)))
            broken = [
                _message(0x30, _string("a/#") + b"1"),
                _message(0x36, _string(word(rng))),
                _message(0x30, b"\xff\xff" + rng.randbytes(10)),
                _message(0x82, b"\0\1" + _string("a/#/b") + b"\3"),
                _message(rng.choice([0x00, 0x20, 0x90, 0x10]), rng.randbytes(rng.randint(0, 30))),
                b"\x30\xff\xff\xff\xff\x01",
            ]
            ask(connection, rng.choice(broken) if rng.randrange(100) < share else b"\xe0\0")
