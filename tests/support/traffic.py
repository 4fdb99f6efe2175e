"""Looks inside the per-packet code, for what the command line does not show."""

import csv
import io
import struct
import subprocess

from scapy.utils import PcapWriter

from edgeids.catalogue import COLUMN
from edgeids.features.traffic import Sizes, Traffic
from edgeids.protocols.facts import Message
from edgeids.sources.captures import Capture
from edgeids.sources.frames.pcap import Pcap
from support import corpus, require
from support.packets import START

PCAP_HEADER = struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1)
SMALL = Sizes(4096, 1024, 4096)


def manifest():
    with corpus("captures/manifest.tsv").open() as file:
        return [row | {"path": corpus("captures", row["file"])} for row in csv.DictReader(file, delimiter="\t")]


def tshark(path, *fields, options=()):
    """One list of values for each field of each packet."""
    require("tshark")
    command = ["tshark", "-n", "-r", path, "-T", "fields", "-E", "aggregator=\x1f", *options]
    output = subprocess.run([*command, *(f"-e{field}" for field in fields)], capture_output=True, text=True).stdout
    return [[cell.split("\x1f") if cell else [] for cell in line.split("\t")] for line in output.split("\n")[:-1]]


def pcap_bytes(packets):
    file = io.BytesIO()
    PcapWriter(file, linktype=1).write(packets)
    return file.getvalue()


def timed(packets):
    """Scapy packets as `pcap_of` takes them."""
    return [(round((packet.time - START) * 1e6), bytes(packet)) for packet in packets]


def pcap_of(frames):
    """From microseconds and bytes, for more frames than Scapy could build."""
    frames = sorted(frames, key=lambda frame: frame[0])
    records = (struct.pack("<4I", START + t // 10**6, t % 10**6, len(data), len(data)) + data for t, data in frames)
    return PCAP_HEADER + b"".join(records)


class Observed:
    """What the features make of a file, of a pcap's bytes, or of Scapy packets in the order given."""

    def __init__(self, source, sizes=SMALL, secret=1):
        self.traffic = traffic = Traffic(sizes, secret)
        traffic.tally.transcribing = True
        traffic.flows.ended = []
        if isinstance(source, (list, bytes)):
            chunks = [Pcap()]
            chunks[0].feed(source if isinstance(source, bytes) else pcap_bytes(source))
        else:
            chunks = Capture(source, lambda _: None)
        for frames in chunks:
            while traffic.consume(frames):
                pass
        traffic.flush()
        self.windows, self.facts = traffic.take()
        self.messages = [fact for fact in self.facts if isinstance(fact, Message)]
        assert traffic.faults == 0, traffic.last_fault

    def total(self, ip, counter):
        """A counter's sum, for traffic of a few seconds whose last one has something new."""
        return [window for window in self.windows if window.ip == ip][-1].total(COLUMN[counter])
