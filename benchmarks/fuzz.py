"""Feeds every reader and parser of the gateway with seeded mutations of sound input, on the compiled build.

    EDGEIDS_CORPUS=... python benchmarks/fuzz.py [--inputs 10000000] [--seed N] [--captures DIR] [TARGET ...]

An input is one damaged packet, message or file. It must be read or refused with `InputError`, within the time and
memory below. The first that is not ends the run, and is saved.
"""

import argparse
import faulthandler
import gzip
import json
import random
import resource
import shutil
import struct
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import count, islice
from pathlib import Path
from random import Random

import msgspec
import zstandard

from edgeids.baseline.replayed import replay_baseline
from edgeids.config import Settings, load_settings
from edgeids.config.telemetry import TelemetrySettings
from edgeids.decode.packet import Packet
from edgeids.detectors.telemetry import TelemetryDetector
from edgeids.errors import InputError
from edgeids.evidence.blanking import blanked
from edgeids.evidence.buffer import Frame
from edgeids.exports.flows import flow_table
from edgeids.models import bundle
from edgeids.pipeline import Pipeline
from edgeids.sources.captures import Capture
from edgeids.sources.frames.pcap import Pcap
from edgeids.sources.frames.pcapng import MAGIC, Pcapng
from edgeids.sources.recordings import open_recording

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import ROOT, corpus
from support.telemetry import metric, plant, record, sparkplug

HANG_S = 20
MAX_DATA = 1 << 30
RUN = 48  # packets in a row, so that a damaged one meets a parser that is under way
BYTES = b"\0\1\2\4\x0f\x10\x3f\x7f\x80\xc0\xfe\xff\n\r /#+%"
WORDS = (
    *(b"\xff" * 4, b"\xff\xff\xff\x7f", bytes(4), b"\r\n", b"\n\n", b"\xef\xbb\xbf", b"\xed\xa0\x80", b"\\ud800"),
    *(b"NaN", b"-Infinity", b"1e999", b"9" * 40, b"9" * 5000, b"null", b"[" * 300, b'{"a":' * 300, b"-1", b"0"),
    *(b'"', b",", b";", b"\t", b": ", b"- ", b"&a ", b"*a", b"!!binary ", b"0000-00-00", b"9999-12-31", b"+99:99"),
)

# A target yields the number of inputs in its next step, their bytes, and the step.
Step = tuple[int, bytes, Callable[[], object]]


def mutated(rng: Random, sound: bytes) -> bytes:
    data = bytearray(sound)
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        at, size, kind = rng.randrange(len(data) + 1), rng.choice((1, 2, 4, 16)), rng.randrange(7)
        if kind < 3:
            data[at : at + 1] = bytes([rng.choice(BYTES) if kind else rng.getrandbits(8)])
        elif kind == 3:
            word = rng.choice(WORDS)
            data[at : at + rng.choice((0, size, len(word)))] = word
        elif kind == 4:
            del data[at : at + size]
        elif kind == 5:
            data[at:at] = data[rng.randrange(len(data) + 1) :][: size * 4]
        elif rng.random() < 0.3:
            del data[at:]
    return bytes(data)


def runs_of(path: Path) -> Iterator[tuple[int, list[bytes]]]:
    packet, frames = Packet(), []
    for chunk in Capture(path, lambda _: None):
        while len(frames) < 20 * RUN and chunk.next(packet):
            frames.append(packet.data[packet.start : packet.end])
        if len(frames) == 20 * RUN:
            break
    for at in (0, RUN, 7 * RUN, 19 * RUN):
        if frames[at:]:
            yield packet.link_type, frames[at : at + RUN]


def damaged_frame(rng: Random, frame: bytes) -> tuple[bytes, int]:
    """The bytes captured and the size sent. Most keep their headers and length, and so reach a parser."""
    data = bytearray(frame)
    for _ in range(rng.choice((1, 1, 2, 4))):
        start = 42 if len(data) > 42 and rng.random() < 0.8 else 0
        reach = min(len(data) - start, rng.choice((30, 60, 2000)))
        data[start + int(rng.random() * reach)] = rng.choice(BYTES) if rng.random() < 0.6 else rng.getrandbits(8)
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.05 else data), len(data)


def damaged_run(rng: Random, link_type: int, frames: list[bytes], hour: int) -> tuple[int, bytes]:
    """How many frames were damaged, and a pcap file of them all."""
    share, damaged = rng.choice((0.1, 0.5, 0.9)), 0
    parts = [struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, link_type)]
    for number, frame in enumerate(frames):
        size = len(frame)
        if frame and rng.random() < share:
            (frame, size), damaged = damaged_frame(rng, frame), damaged + 1
        parts += struct.pack("<4I", hour * 3600 + number // 16, number * 5000, len(frame), size), frame
    return damaged, b"".join(parts)


def packets(rng: Random, folder: Path, captures: list[Path]) -> Iterator[Step]:
    """Through the whole pipeline: while a baseline learns, once it judges, and with none."""
    runs = [run for path in captures for run in runs_of(path)]
    settings = Settings(telemetry=TelemetrySettings(topics=("#",)))
    for turn in count():
        with replay_baseline(None, "500", settings, True, lambda _: None) as baseline:
            pipeline = Pipeline(settings, bundle.load("network"), msgspec.json.encode, baseline if turn % 2 else None)
            pipeline.add_telemetry(captured=True)
            for hour in range(0, 6000, 2):  # flows expire between runs, so that none looks like a retransmission
                damaged, data = damaged_run(rng, *rng.choice(runs), hour)
                yield damaged, data, lambda data=data, pipeline=pipeline: _play(pipeline, data)
            yield 0, b"", pipeline.finish


def _play(pipeline: Pipeline, data: bytes) -> None:
    reader = Pcap()
    reader.feed(data)
    pipeline.feed(reader)
    assert not pipeline.traffic.faults, pipeline.traffic.last_fault


def exports(rng: Random, folder: Path, captures: list[Path]) -> Iterator[Step]:
    """The flow meter, and the search for passwords in evidence."""
    runs, path, packet = [run for path in captures for run in runs_of(path)], folder / "capture", Packet()

    def read() -> None:
        list(flow_table([Capture(path, print)], lambda _: None).batches)
        frames = [
            Frame(
                data=packet.data[packet.start : packet.end],
                time=packet.time,
                wire_size=packet.wire_size,
                link_type=packet.link_type,
            )
            for chunk in Capture(path, print)
            for _ in iter(partial(chunk.next, packet), False)
        ]
        assert list(map(len, blanked(frames))) == [len(frame.data) for frame in frames]

    while True:
        damaged, data = damaged_run(rng, *rng.choice(runs), 0)
        path.write_bytes(data)
        yield damaged, data, read


def _heads(captures: list[Path]) -> list[bytes]:
    heads = [path.open("rb").read(700) for path in captures]
    return [head for head in heads if not head.startswith(b"\x1f\x8b")]


def containers(rng: Random, folder: Path, captures: list[Path]) -> Iterator[Step]:
    heads, packet = _heads(captures), Packet()

    def read(reader: Pcap | Pcapng, data: bytes) -> None:
        reader.feed(data)
        while reader.next(packet):
            assert 0 <= packet.start <= packet.end <= len(packet.data)

    while True:
        head = rng.choice(heads)
        reader, data = Pcapng() if head.startswith(MAGIC) else Pcap(), mutated(rng, head)
        yield 1, data, lambda reader=reader, data=data: read(reader, data)


def _files(rng: Random, path: Path, sounds: list[bytes], read: Callable[[Path], object]) -> Iterator[Step]:
    while True:
        path.write_bytes(data := mutated(rng, rng.choice(sounds)))
        yield 1, data, lambda: read(path)


def compression(rng: Random, folder: Path, captures: list[Path]) -> Iterator[Step]:
    sounds = [pack(head) for head in _heads(captures)[::10] for pack in (gzip.compress, zstandard.compress)]
    return _files(rng, folder / "capture", sounds, lambda path: list(Capture(path, lambda _: None)))


def payloads(rng: Random, folder: Path, captures: list[Path]) -> Iterator[Step]:
    birth = sparkplug(0, metric(7, "bdSeq", datatype=8), metric(1.5, "flow", 1, 10), metric(-3, "level", 2, 3))
    sounds = [
        *((message.topic, message.payload) for message in plant(3)),
        ("plant/list", b'[{"name": "a", "value": 1}, {"name": "b", "value": "on"}]'),
        ("spBv1.0/site/NBIRTH/node", birth),
        ("spBv1.0/site/DBIRTH/node/pump", birth),
        ("spBv1.0/site/NDATA/node", sparkplug(1, metric(2.5, alias=1), metric(4, alias=2))),
        ("spBv1.0/site/NDEATH/node", sparkplug(None, metric(7, "bdSeq", datatype=8))),
    ]
    while True:
        detector = TelemetryDetector(TelemetrySettings(), 2000)
        for number in range(100_000):
            topic, sound = rng.choice(sounds)
            data = mutated(rng, sound)
            yield 1, data, lambda given=(number / 10, topic, data), detector=detector: detector.message(*given)
        yield 0, b"", lambda detector=detector: TelemetryDetector(TelemetrySettings(), 2000, detector.save())


def recordings(rng: Random, folder: Path, captures: list[Path]) -> Iterator[Step]:
    sounds = [
        record(folder / "log", plant(2)).read_bytes(),
        b'{"tst":"2024-05-01T10:00:00.123456+0200","topic":"a/b","retain":0,"payloadlen":3,"payload":"1.5"}\n',
        b"time,flow,level\n2024-05-01 10:00:00,1.5,2\n2024-05-01 10:00:01,,3\n2024-05-01T10:00:02Z,1.7,on\n",
        b'Export\r\nDate;Time;"Flow";T\r\n13.05.2024;10:00:00;1,5;2\r\n\r\n14.05.2024;10:00:01;1.000,5;3\r\n',
        b"stamp\ta\n1714557600\t1\n1714557601\t2\n",
        b"When,a\n5/13/2024 1:00 PM,1\n13 May 2024 14:00,2\n",
    ]
    return _files(rng, folder / "recording", sounds, lambda path: list(open_recording(path)))


def settings(rng: Random, folder: Path, captures: list[Path]) -> Iterator[Step]:
    full = (
        b"sensor: gate\ncapture: {interfaces: [eth0], ring_mb: 8}\nnetworks: [10.0.0.0/8]\n"
        b"devices: {10.0.0.5: PLC}\nmqtt: {url: 'mqtts://broker:8883'}\nbaseline: {learn_for: 7d}\n"
        b"suppress:\n- {source: 10.0.0.0/24, family: recon, reason: audit, until: 2030-01-01}\n"
        b"telemetry: {topics: ['plant/#']}\n"
    )
    return _files(rng, folder / "config.yaml", [full, (ROOT / "config.yaml").read_bytes()], load_settings)


def bundles(rng: Random, folder: Path, captures: list[Path]) -> Iterator[Step]:
    """A damaged forest is given its new checksum. The network's file is LiteRT's to read."""
    for name in ("network", "forest"):
        shutil.copytree(bundle.locate(name), folder / name)
    window = bundle.as_levels([bytes(10 * len(bundle.FEATURES))])
    while True:
        name = rng.choice(("network", "forest"))
        manifest = json.loads((bundle.locate(name) / bundle.MANIFEST).read_bytes())
        if name == "forest":
            data = (bundle.locate(name) / "forest.npz").read_bytes()
            data = rng.choice((mutated(rng, data[:200]) + data[200:], data[:-400] + mutated(rng, data[-400:])))
            (folder / name / "forest.npz").write_bytes(data)
            text = json.dumps(manifest | {"checksums": {"forest.npz": sha256(data).hexdigest()}}).encode()
        else:
            key = rng.choice(list(manifest))
            rest = json.dumps({other: value for other, value in manifest.items() if other != key})
            text = data = f'{rest[:-1]}, "{key}": '.encode() + mutated(rng, json.dumps(manifest[key]).encode()) + b"}"
        (folder / name / bundle.MANIFEST).write_bytes(text)
        yield 1, data, lambda name=name: bundle.load(str(folder / name)).judge(window)


SHARES = {
    packets: 0.62,
    exports: 0.08,
    containers: 0.15,
    payloads: 0.125,
    compression: 0.01,
    recordings: 0.013,
    settings: 0.0015,
    bundles: 0.0005,
}


def fuzz(steps: Iterator[Step], wanted: int, name: str) -> tuple[int, float]:
    """Returns the number of inputs, and the slowest step's CPU seconds."""
    done, slowest = 0, 0.0
    while done < wanted:
        faulthandler.dump_traceback_later(HANG_S, exit=True)
        for inputs, data, step in islice(steps, min(wanted - done, 50)):
            started = time.process_time()
            try:
                with suppress(InputError):
                    step()
            except BaseException:
                Path(f"{name}.failed").write_bytes(data)
                print(f"the input is in {name}.failed; it begins {data[:300]!r}", file=sys.stderr)
                raise
            done, slowest = done + inputs, max(slowest, time.process_time() - started)
    faulthandler.cancel_dump_traceback_later()
    return done, slowest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(each.__name__ for each in SHARES))
    parser.add_argument("--inputs", type=int, default=10_000_000, help="over all targets")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a fresh one")
    parser.add_argument("--captures", type=Path, action="append", default=[], metavar="DIR", help="more to mutate")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_DATA, MAX_DATA))
    folders = [corpus("captures"), ROOT / "examples", *options.captures]
    captures = sorted(path for folder in folders for path in folder.rglob("*.*cap*") if path.is_file())
    print(f"seed {options.seed}\n\n| target | inputs | slowest step | peak MB so far |\n| --- | --- | --- | --- |")
    for target, share in SHARES.items():
        if (name := target.__name__) in options.targets or not options.targets:
            with tempfile.TemporaryDirectory() as folder:
                steps = target(Random(options.seed), Path(folder), captures)
                done, slowest = fuzz(steps, round(options.inputs * share), name)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
            print(f"| {name} | {done:,} | {slowest * 1000:.0f} ms | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
