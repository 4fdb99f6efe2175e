"""Part of the `protocol` detector: commands that take a controller out of service, which matter on any network."""

from collections.abc import Iterator
from typing import Any

from edgeids.alerts.findings import Conversation, Finding, Party, Signature
from edgeids.detectors.base import Observations
from edgeids.protocols.facts import Command, Talk
from edgeids.protocols.operations import TITLES, place_text

DANGEROUS = {
    "stop": Signature(9_200_100, "Controller stopped", "ics-abuse", 1, "T0858"),
    "restart": Signature(9_200_101, "Controller restarted", "ics-abuse", 2, "T0816"),
}
MODE_CHANGE = Signature(9_200_102, "Controller stopped in a working session", "ics-abuse", 3, "T0858", notice=True)
# Stopping an S7 or a Rockwell controller is part of programming it, and a programming tool is online with it first.
PROGRAMMED_OVER = ("s7comm", "enip")
WORKING_SESSION = 50  # packets


def parties(talk: Talk) -> dict[str, Any]:
    """The fields of a finding that say who and to whom."""
    return {
        "attacker": Party(talk.actor.ip, talk.actor.mac),
        "victim": Party(talk.target.ip, talk.target.mac),
        "conversation": Conversation(talk.protocol, talk.actor_port, talk.target_port),
    }


def deed(command: Command) -> str:
    """As in: sent 10.0.0.5 a write command over Modbus (function 6, unit 1 registers 40)."""
    detail = command.function + (f", {place_text(command.place)}" if command.place else "")
    article = "an" if command.operation[0] == "i" else "a"
    what = f"{article} {command.operation} command over {TITLES[command.protocol]}"
    return f"sent {command.talk.target.ip} {what} ({detail})"


def details(command: Command) -> dict[str, Any]:
    context = {"protocol": command.protocol, "operation": command.operation, "function": command.function}
    return context | ({"place": place_text(command.place)} if command.place else {})


def danger(command: Command) -> Finding:
    is_online = command.protocol in PROGRAMMED_OVER and command.talk.packets >= WORKING_SESSION
    return Finding(
        time=command.time,
        signature=MODE_CHANGE if is_online and command.operation == "stop" else DANGEROUS[command.operation],
        detector="protocol",
        explanation=f"{command.talk.actor.ip} {deed(command)}, which takes it out of service",
        context=details(command),
        **parties(command.talk),
    )


class DangerousCommands:
    """For use without a baseline. A baseline knows who may do this, and so judges these commands itself."""

    def judge(self, seen: Observations) -> Iterator[Finding]:
        return (danger(fact) for fact in seen.facts if isinstance(fact, Command) and fact.operation in DANGEROUS)
