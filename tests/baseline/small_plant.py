"""Records a small plant on loopback: run it under `unshare --net`, with a folder for the captures.

Real clients make ordinary requests to the servers that it starts. `normal.pcap` is the plant's routine.
`later.pcap` is the routine again, and four things that never happened before.
"""

import asyncio
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import snap7
from pymodbus.client import ModbusTcpClient
from pymodbus.server import StartAsyncTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

SCADA, HMI, SENSOR, LAPTOP, IMPOSTOR = (f"127.0.0.{number}" for number in (2, 3, 4, 66, 67))
PLC, S7_PLC, BROKER = "127.0.0.10", "127.0.0.11", "127.0.0.12"


def await_port(host, port):
    for _ in range(600):
        with socket.socket() as probe:
            if not probe.connect_ex((host, port)):
                return
        time.sleep(0.05)
    raise TimeoutError(host)


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def recording(path):
    options = "-i", "lo", "-U", "--immediate-mode", "-s", "2000", "-Z", "root", "-w", path
    with running("tcpdump", *options, stderr=subprocess.PIPE) as tcpdump:
        assert b"listening" in tcpdump.stderr.readline()
        yield
        time.sleep(0.5)


def modbus(source, write):
    with ModbusTcpClient(PLC, source_address=(source, 0)) as client:
        assert not client.read_holding_registers(0, count=4).isError()
        assert not write or not client.write_register(5, 1).isError()


def s7(source, stop):
    subprocess.run(["ip", "route", "replace", "local", S7_PLC, "dev", "lo", "src", source], check=True)
    client = snap7.Client()
    client.connect(S7_PLC, 0, 1)
    client.db_read(1, 0, 4)
    if stop:
        client.plc_stop()
    client.disconnect()


def publish(source):
    subprocess.run(["mosquitto_pub", "-A", source, "-h", BROKER, "-t", "plant/tank/level", "-m", "4.2"], check=True)


def routine():
    for _ in range(3):
        modbus(SCADA, write=True)
        modbus(HMI, write=False)
        s7(SCADA, stop=False)
        publish(SENSOR)
        time.sleep(0.5)


def main(folder):
    own, parents = (Path(f"/proc/{process}/ns/net").readlink() for process in ("self", os.getppid()))
    assert own != parents, "it needs a network namespace of its own"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    device = SimDevice(1, [SimData(0, count=100, datatype=DataType.REGISTERS)])
    threading.Thread(target=asyncio.run, args=[StartAsyncTcpServer(device, address=(PLC, 502))], daemon=True).start()
    controller = snap7.Server()
    controller.register_area(snap7.SrvArea.DB, 1, bytearray(16))
    controller.start()
    (folder / "mosquitto.conf").write_text(f"listener 1883 {BROKER}\nallow_anonymous true\nlog_dest none\n")
    with running("mosquitto", "-c", folder / "mosquitto.conf"):
        await_port(PLC, 502)
        await_port(BROKER, 1883)
        with recording(folder / "normal.pcap"):
            routine()
        with recording(folder / "later.pcap"):
            routine()
            modbus(LAPTOP, write=True)
            modbus(HMI, write=True)
            s7(SCADA, stop=True)
            publish(IMPOSTOR)
    controller.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
