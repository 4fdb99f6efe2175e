import gzip

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.utils import wrpcapng

from edgeids.decode.packet import Packet
from edgeids.features.traffic import Traffic
from edgeids.sources.frames.pcap import Pcap
from edgeids.sources.frames.pcapng import Pcapng
from support import Replay, corpus, edgeids
from support.packets import port_scan, write
from support.traffic import SMALL, Observed, manifest

SCAN = port_scan()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")
    wrpcapng(str(folder / "scan.pcapng"), SCAN)
    return {Pcap: write(folder / "scan.pcap", SCAN), Pcapng: folder / "scan.pcapng"}


def verdicts(replay):
    return [(alert["timestamp"], alert["src_ip"], alert["alert"]["context"]["explanation"]) for alert in replay.alerts]


def test_every_public_capture_is_read_whole():
    rows = manifest()
    assert {row["file"]: Observed(row["path"]).traffic.packets for row in rows} == {
        row["file"]: int(row["packets"]) for row in rows
    }


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress])
@pytest.mark.parametrize("kind", [Pcap, Pcapng])
def test_any_packing_from_a_file_or_a_pipe_gives_the_same_alerts(files, tmp_path, pack, kind):
    expected = verdicts(Replay(files[Pcap]))
    data = pack(files[kind].read_bytes())
    (tmp_path / "no-extension").write_bytes(data)
    assert len(expected) == 1
    assert verdicts(Replay(tmp_path / "no-extension")) == verdicts(Replay("-", input=data)) == expected


def test_rotated_files_are_one_stream_in_the_order_of_their_packets(files, tmp_path):
    for name, first in (("ring2", 0), ("ring10", 20), ("ring1", 300)):
        write(tmp_path / name, SCAN[first : {0: 20, 20: 300, 300: None}[first]])
    (tmp_path / "notes.txt").write_text("the line stopped at noon")
    folder = Replay(tmp_path)
    assert verdicts(folder) == verdicts(Replay(*sorted(tmp_path.glob("ring*")))) == verdicts(Replay(files[Pcap]))
    assert folder.counters["clock_steps_back"] == 0
    assert "notes.txt is not a capture" in folder.warnings


def test_files_joined_with_cat_are_read(files):
    for path in files.values():
        assert Replay("-", input=path.read_bytes() * 2).packets == 2 * len(SCAN)


@pytest.mark.parametrize("kind", [Pcap, Pcapng])
def test_a_file_cut_off_gives_what_came_before_and_a_warning(files, tmp_path, kind):
    (tmp_path / "cut").write_bytes(files[kind].read_bytes()[:-9])
    replay = Replay(tmp_path / "cut")
    assert (replay.packets, len(replay.alerts)) == (len(SCAN) - 1, 1)
    assert "cut off" in replay.warnings


def test_a_cut_gzip_gives_what_came_before(files, tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(files[Pcap].read_bytes())[:-200])
    replay = Replay(tmp_path / "cut.gz")
    assert len(SCAN) // 2 < replay.packets < len(SCAN)
    assert "damaged" in replay.warnings


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x89PNG" + bytes(99), "not a capture"),
        (b"\x1f\x8b" + bytes(99), "unpacked"),
        (None, "No such"),
    ],
)
def test_what_is_no_capture_gets_one_line(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "thing").write_bytes(content)
    done = edgeids("replay", "--json", tmp_path / "thing")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr


def test_an_unsupported_link_type_is_counted_and_reported():
    replay = Replay(corpus("captures/formats/zeek__zeek/radiotap.pcap"))
    assert replay.packets == replay.counters["unsupported_packets"] == 3
    assert "link type 127" in replay.warnings


def frames_of(kind, chunks):
    reader, packet, found = kind(), Packet(), []
    for chunk in chunks:
        reader.feed(chunk)
        while reader.next(packet):
            found.append((packet.time, packet.data[packet.start : packet.end]))
    return found


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.sampled_from([Pcap, Pcapng]), st.integers(1, 200))
def test_chunk_boundaries_change_nothing(files, kind, size):
    data = files[kind].read_bytes()[:3000]
    assert frames_of(kind, [data[at : at + size] for at in range(0, len(data), size)]) == frames_of(kind, [data]) != []


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from([Pcap, Pcapng]), st.dictionaries(st.integers(4, 599), st.integers(0, 255), max_size=12))
def test_a_damaged_file_never_breaks_a_reader(files, kind, damage):
    data = bytearray(files[kind].read_bytes()[:600])
    for at, value in damage.items():
        data[at] = value
    reader, traffic = kind(), Traffic(SMALL, 1)
    reader.feed(bytes(data))
    traffic.consume(reader)
    assert traffic.faults == 0
