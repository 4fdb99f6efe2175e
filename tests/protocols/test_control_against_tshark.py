"""Every request that tshark finds in the public captures is found, from the same host and with the same code."""

import re
from collections import Counter

import pytest

from edgeids.protocols.facts import Command
from support import corpus, require, run
from support.facts import facts_of

PLANT = "benign/ControlThings-io__ct-samples/Plant1_"
ITI = "benign/ITI__ICS-Security-Tools/"
QUICKDRAW = "attack/ITI__ICS-Security-Tools/"
DNP3 = ("del-measure", "en-spon", "eve", "file-del", "file-read", "file-write", "select-operate", "write")

# tshark's filter, its field, and the codes that only wrap, continue or acknowledge something.
TSHARK = {
    "modbus": ("tcp.dstport == 502", "modbus.func_code", range(0x80, 0x100)),
    "s7comm": ("s7comm.header.rosctr == 1", "s7comm.param.func", {0xF0}),
    "dnp3": ("dnp3", "dnp3.al.func", {0, 26, 0x81, 0x82}),
    "iec104": ("iec60870_asdu.causetx == 6", "iec60870_asdu.typeid", ()),
    "enip": ("tcp.dstport == 44818", "cip.service", {0x0A, 0x52}),
}
CAPTURES = [
    ("modbus", PLANT + "ModbusTCP.pcap"),
    ("modbus", QUICKDRAW + "modbus_test_data_part1.pcap"),
    ("s7comm", PLANT + "S7comm.pcap"),
    ("s7comm", ITI + "s7comm_clean.pcap"),
    ("dnp3", "attack/CashYang0708__DNP3-/attack.pcapng"),
    *(("dnp3", f"protocols/dnp3-{name}.pcap") for name in DNP3),
    ("iec104", ITI + "090813_diverse.pcap"),
    ("iec104", ITI + "JavaRMI_and_IEC_Misc.pcap"),
    ("enip", PLANT + "EthernetIP.pcap"),
    ("enip", ITI + "cip_only.pcap"),
    ("enip", "protocols/enip-keywords.pcap"),
    *(("enip", f"{QUICKDRAW}EIP-{name}.pcap") for name in ("ChangeTimeAttempt", "LockPLCAttempt", "RebootorRestart")),
]


def tshark(path, where, *fields):
    require("tshark")
    options = [part for field in fields for part in ("-e", field)]
    done = run("tshark", "-n", "-r", path, "-Y", f"({where}) && {fields[-1]}", "-T", "fields", *options, check=True)
    return [line.split("\t") for line in done.stdout.splitlines()]


@pytest.mark.parametrize(("protocol", "name"), CAPTURES)
def test_requests(protocol, name):
    where, field, wrappers = TSHARK[protocol]
    expected = Counter(
        (host, int(code, 0))
        for host, codes in tshark(corpus("captures", name), where, "ip.src", field)
        for code in codes.split(",")
        if int(code, 0) not in wrappers
    )
    found = Counter(
        (command.talk.actor.ip, int(code[1], 0))
        for command in facts_of(corpus("captures", name), Command)
        if command.protocol == protocol and (code := re.match(r"(?:function|type|service) (\d\w*)", command.function))
    )
    if protocol == "s7comm":  # each item of a write is a command
        items = tshark(corpus("captures", name), where, "ip.src", "s7comm.param.itemcount", field)
        for host, counts, codes in items:
            for count, code in zip(counts.split(","), codes.split(","), strict=False):
                expected[host, int(code, 0)] += int(count) - 1 if code == "0x05" else 0
    assert expected
    assert found == expected


def test_modbus_ranges():
    path = corpus("captures", PLANT + "ModbusTCP.pcap")
    fields = "modbus.func_code", "modbus.reference_num", "modbus.bit_cnt"
    rows = tshark(path, "tcp.dstport == 502 && count(modbus.func_code) == 1 && modbus.func_code == 15", *fields)
    expected = {(int(first), int(first) + int(count) - 1) for _, first, count in rows}
    assert expected
    assert expected <= {command.place[1:] for command in facts_of(path, Command) if command.place}


def test_s7_ranges():
    path = corpus("captures", PLANT + "S7comm.pcap")
    fields = "s7comm.param.item.db", "s7comm.param.item.address.byte"
    rows = tshark(path, "s7comm.header.rosctr == 1 && all s7comm.param.func == 5", *fields)
    expected = {(f"DB{db} bytes", int(at)) for row in rows for db, at in zip(*(x.split(",") for x in row), strict=True)}
    assert expected
    assert expected == {command.place[:2] for command in facts_of(path, Command) if command.place}


def test_iec104_addresses():
    path = corpus("captures", ITI + "090813_diverse.pcap")
    rows = tshark(path, "iec60870_asdu.causetx == 6 && iec60870_asdu.typeid < 100", "iec60870_asdu.ioa")
    assert rows
    assert [int(row[0]) for row in rows] == [
        command.place.first for command in facts_of(path, Command) if command.place
    ]


@pytest.mark.parametrize(
    ("name", "operations"),
    [
        ("protocols/dnp3-select-operate.pcap", {"write"}),
        ("protocols/dnp3-write.pcap", {"set time"}),
        ("protocols/dnp3-en-spon.pcap", {"set-up"}),
        ("protocols/dnp3-file-read.pcap", {"program upload", "read", "set time"}),
        ("protocols/dnp3-file-del.pcap", {"program download"}),
        (QUICKDRAW + "EIP-ChangeTimeAttempt.pcap", {"read", "identify", "set time"}),
        (PLANT + "S7comm.pcap", {"read", "write"}),
    ],
)
def test_operations_are_those_that_tshark_describes(name, operations):
    assert {command.operation for command in facts_of(corpus("captures", name), Command)} == operations
