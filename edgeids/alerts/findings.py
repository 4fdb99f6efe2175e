"""What a detector reports. Many findings fold into one incident."""

from typing import Any, NamedTuple

from msgspec import Struct


class Signature(NamedTuple):
    """One kind of finding. A released id keeps its meaning; docs/signatures.md has each detector's block."""

    id: int
    title: str
    family: str
    severity: int  # 1 is the worst, 3 the mildest
    technique: str  # MITRE ATT&CK id
    notice: bool = False  # for the morning: not worth waking someone


class Party(NamedTuple):
    """One end of an attack, as far as it is known."""

    ip: str | None = None
    mac: str | None = None

    @property
    def address(self) -> str | None:
        return self.ip or self.mac


class Conversation(NamedTuple):
    """The one flow that a finding is about, from the attacker to the victim."""

    protocol: int
    src_port: int
    dest_port: int


class Finding(Struct, frozen=True, kw_only=True):
    time: float  # seconds since 1970, by the packets' clock
    signature: Signature
    detector: str
    explanation: str  # one plain sentence; text from the network has been through `printable`
    confidence: float = 1.0
    attacker: Party = Party()
    victim: Party = Party()
    conversation: Conversation | None = None
    span: float = 0.0  # seconds of traffic, up to `time`, that it describes
    subject: str = ""  # keeps incidents apart that share an attacker and a family: a topic, an operation
    context: dict[str, Any] = {}  # more keys for `alert.context`
