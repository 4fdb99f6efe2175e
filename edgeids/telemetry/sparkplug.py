"""Sparkplug B: births give names and types to aliases, data carries values, deaths end a session.

A node numbers its own and its devices' messages from 0 to 255, round and round, starting at its birth.
"""

from functools import cache
from typing import Any, NamedTuple

from edgeids.telemetry.payloads import LARGEST, Readings

NAMESPACE = "spBv1.0/"
MAX_NODES = 4096
MAX_METRICS = 50_000  # declared in births, over all nodes
MAX_NAME = 256
SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # Int8 to Int64 travel in unsigned fields
DATETIME = 13
SESSION = "bdSeq"
HOUSEKEEPING = (SESSION, "Node Control/", "Device Control/", "Properties/")
KINDS = {"NBIRTH", "DBIRTH", "NDATA", "DDATA", "NDEATH", "DDEATH"}


class Message(NamedTuple):
    source: str  # `spBv1.0/group/node`, and `/device` for a device
    readings: Readings
    died: bool = False
    skipped: tuple[int, int] | None = None  # the sequence number that was due, and the one that came


class _Node:
    def __init__(self) -> None:
        self.session: int | None = None
        self.due: int | None = None
        self.metrics: dict[tuple[str, int | str], tuple[str, int]] = {}  # source and alias or name; name and type


@cache
def _payload_type() -> Any:
    """The fields of sparkplug_b.proto that are read. Protobuf skips the others."""
    from google.protobuf import descriptor_pb2, message_factory

    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto", syntax="proto2")
    metric = file.message_type.add(name="Metric")
    metric.oneof_decl.add(name="value")
    for name, number, kind in (
        ("name", 1, field.TYPE_BYTES),
        ("alias", 2, field.TYPE_UINT64),
        ("datatype", 4, field.TYPE_UINT32),
        ("is_historical", 5, field.TYPE_BOOL),
        ("is_null", 7, field.TYPE_BOOL),
        ("int_value", 10, field.TYPE_UINT32),
        ("long_value", 11, field.TYPE_UINT64),
        ("float_value", 12, field.TYPE_FLOAT),
        ("double_value", 13, field.TYPE_DOUBLE),
        ("boolean_value", 14, field.TYPE_BOOL),
    ):
        metric.field.add(name=name, number=number, type=kind, oneof_index=0 if name.endswith("_value") else None)
    payload = file.message_type.add(name="Payload")
    payload.field.add(name="metrics", number=2, type_name=".Metric", label=field.LABEL_REPEATED)
    payload.field.add(name="seq", number=3, type=field.TYPE_UINT64)
    return message_factory.GetMessages([file])["Payload"]


Declared = tuple[str, str, int | str, str, int]  # node, source, alias or name; name, data type


class Sparkplug:
    def __init__(self) -> None:
        self.unknown_aliases = 0
        self.overflows = 0
        self._nodes: dict[str, _Node] = {}  # least recently heard first
        self._declared = 0

    def read(self, topic: str, payload: bytes) -> Message | None:
        """None for commands, host states and what cannot be decoded."""
        from google.protobuf.message import DecodeError

        levels = topic.split("/")
        if len(levels) not in (4, 5) or (kind := levels.pop(2)) not in KINDS:
            return None
        try:
            body = _payload_type().FromString(payload)
        except DecodeError:
            return None
        name, source = "/".join(levels[:3]), "/".join(levels)
        if kind == "NBIRTH":
            self._forget(name)
            self._node(name).session = _session(body)
        node = self._node(name)
        if kind == "NDEATH":
            # The broker may deliver the will of an earlier session after the next birth.
            return Message(source, [], died=node.session is None or _session(body) in (None, node.session))
        skipped = None
        if body.HasField("seq"):
            if node.due is not None and body.seq != node.due:
                skipped = node.due, body.seq
            node.due = (body.seq + 1) % 256
        if kind == "DDEATH":
            return Message(source, [], True, skipped)
        return Message(source, self._readings(node, source, body, kind.endswith("BIRTH")), False, skipped)

    def _readings(self, node: _Node, source: str, body: Any, is_birth: bool) -> Readings:
        found = []
        for metric in body.metrics:
            name, datatype = metric.name[:MAX_NAME].decode(errors="replace"), metric.datatype
            key = metric.alias if metric.HasField("alias") else name
            if is_birth:
                self._declare(node, (source, key), (name, datatype))
            else:
                name, datatype = node.metrics.get((source, key), (name, datatype))
            self.unknown_aliases += not name
            field = metric.WhichOneof("value")
            is_current = field and not (metric.is_null or metric.is_historical)
            if name and is_current and datatype != DATETIME and not name.startswith(HOUSEKEEPING):
                value = getattr(metric, field)
                if (bits := SIGNED_BITS.get(datatype)) and isinstance(value, int):
                    value = (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
                if -LARGEST < value < LARGEST:
                    found.append((f"{source}:{name}", float(value)))
        return found

    def _node(self, name: str) -> _Node:
        node = self._nodes[name] = self._nodes.pop(name) if name in self._nodes else _Node()
        if len(self._nodes) > MAX_NODES:
            self._forget(next(iter(self._nodes)))
            self.overflows += 1
        return node

    def _forget(self, name: str) -> None:
        self._declared -= len(self._nodes.pop(name, _Node()).metrics)

    def _declare(self, node: _Node, key: tuple[str, int | str], metric: tuple[str, int]) -> None:
        if key not in node.metrics and self._declared >= MAX_METRICS:
            self.overflows += 1
        else:
            self._declared += key not in node.metrics
            node.metrics[key] = metric

    def save(self) -> list[Declared]:
        """What the births said. A node is not born again just because its listener restarts."""
        return [(name, *key, *metric) for name, node in self._nodes.items() for key, metric in node.metrics.items()]

    def restore(self, declared: list[Declared]) -> None:
        for node, source, key, name, datatype in declared:
            self._declare(self._node(node), (source, key), (name, datatype))


def _session(body: Any) -> int | None:
    return next((each.long_value or each.int_value for each in body.metrics if each.name == SESSION.encode()), None)
