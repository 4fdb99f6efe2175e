"""Capture filters, in tcpdump's language. libpcap compiles them and the kernel runs them."""

import ctypes
import socket
import struct
from ctypes.util import find_library
from functools import lru_cache

from edgeids.decode.links import LINK_ETHERNET
from edgeids.errors import InputError

SO_ATTACH_FILTER = 26
DLT_RAW = 12
SNAP_LENGTH = 262144
UNKNOWN_NETMASK = 0xFFFF_FFFF
INSTRUCTION = struct.Struct("HBBI")
ACCEPT_ALL = INSTRUCTION.pack(0x06, 0, 0, SNAP_LENGTH)


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_uint), ("instructions", ctypes.c_void_p))


@lru_cache(maxsize=8)
def compile_filter(text: str, link_type: int = LINK_ETHERNET) -> bytes:
    if not text:
        return ACCEPT_ALL
    if not (library := find_library("pcap")):
        raise InputError("capture.filter needs libpcap: apt install libpcap0.8")
    pcap = ctypes.CDLL(library)
    pcap.pcap_open_dead.restype = ctypes.c_void_p
    pcap.pcap_geterr.restype = ctypes.c_char_p
    handle = ctypes.c_void_p(pcap.pcap_open_dead(link_type if link_type == LINK_ETHERNET else DLT_RAW, SNAP_LENGTH))
    program = _Program()
    try:
        if pcap.pcap_compile(handle, ctypes.byref(program), text.encode(), 1, ctypes.c_uint(UNKNOWN_NETMASK)):
            raise InputError(f"capture.filter: {pcap.pcap_geterr(handle).decode(errors='replace')}")
        return ctypes.string_at(program.instructions, program.length * INSTRUCTION.size)
    finally:
        pcap.pcap_freecode(ctypes.byref(program))
        pcap.pcap_close(handle)


def attach(sock: socket.socket, program: bytes) -> None:
    """Replaces any filter before it, with no packet lost between the two."""
    buffer = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // INSTRUCTION.size, ctypes.addressof(buffer))
    try:
        sock.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, described)
    except OSError as error:
        raise InputError(f"capture.filter is refused by the kernel ({error.strerror}); shorten it") from None
