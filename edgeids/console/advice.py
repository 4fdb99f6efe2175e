"""What an incident means, and what to check next, for someone who knows the plant and not the trade of security."""

from typing import NamedTuple


class Advice(NamedTuple):
    meaning: str
    steps: tuple[str, ...]  # {attacker} and {victim} stand for the two ends


def _advice(meaning: str, *steps: str) -> Advice:
    return Advice(meaning, steps)


FIND = "Find {attacker}: look up its MAC address in the switch's table to get its port."
ISOLATE = "If nobody can account for this, disconnect {attacker}, provided that the process does not depend on it."
GAUGE = "Compare the value with a local gauge, or with another instrument on the same line."

BY_FAMILY = {
    "recon": _advice(
        "A device is searching the network for hosts or services. That does little harm, but often comes first.",
        FIND,
        "Ask whether an audit, an inventory tool or a contractor's laptop was at work at that time.",
        "If not, treat {attacker} as compromised, and look for later incidents from it.",
    ),
    "dos": _advice(
        "Traffic is arriving faster than a device is meant to take it. Controllers can drop their connections.",
        "Check that {victim} still answers, and that the HMI's values are fresh.",
        "Look for the switch port whose traffic jumped. A loop or a failing device looks like this too.",
        "Limit or shut that port if the process allows it.",
    ),
    "bruteforce": _advice(
        "A device is trying to log in again and again, as when passwords are being guessed.",
        "Read the login log of {victim}. If a login from {attacker} succeeded, change that password now.",
        "Ask whether a script or a device was left with an old password.",
        FIND,
    ),
    "injection": _advice(
        "Web requests held commands or code where plain values belong, to trick the server into running them.",
        "Read the web log of {victim}, and see whether those requests were answered or refused.",
        "Look on {victim} for new files, accounts or changed settings.",
        "Ask whether a security test was under way. If not, block {attacker}.",
    ),
    "malware": _advice(
        "A device behaves as if malicious software, or someone far away, controls it.",
        FIND,
        "Disconnect it if the process allows. Leave it switched on, so that it can be examined.",
        "Change the passwords that it holds, and check the devices that it talks to.",
    ),
    "mitm": _advice(
        "A device is posing as another, so that it can read or change traffic that is not meant for it.",
        FIND,
        "Until that is explained, do not trust the values and commands that pass to and from {victim}.",
        ISOLATE,
    ),
    "mqtt-abuse": _advice(
        "A client is misusing the MQTT broker, which can delay or falsify the values that others get from it.",
        "Find the client id and user of {attacker} in the broker's log.",
        "Check that real sensors still get through, and whether that client's software was changed.",
        "If it is a stranger, withdraw its login, and tighten the broker's access rules.",
    ),
    "ics-abuse": _advice(
        "A controller is being asked things that an ordinary master does not ask.",
        "Ask whether anyone was commissioning or troubleshooting from {attacker}.",
        "Check the mode, outputs and set points of {victim}.",
        ISOLATE,
    ),
    "telemetry": _advice(
        "Sensor values no longer behave as they did. The cause may be the process, the instrument or a forger.",
        GAUGE,
        "Ask whether the process, the instrument or its scaling was changed.",
        "If the gauge disagrees, stop trusting the value, and see in the broker's log who publishes it.",
    ),
    "anomaly": _advice(
        "This is unlike what was learned at this site. It need not be an attack.",
        "Ask whether equipment, software or the way of working was changed at that time.",
        "Look for incidents with the same device.",
    ),
}

_COMMAND = _advice(
    "While the baseline was learning, this device never gave this controller such a command.",
    "Check the outputs, set points and program of {victim} against what they should be.",
    "Ask whether work was planned from {attacker}.",
    ISOLATE,
)
_STOP = _advice(
    "A controller was told to stop or restart. While it is down, it controls nothing.",
    "Check now that {victim} is running, and that the process is safe.",
    "Ask who was working from {attacker}.",
    "If nobody was, compare the controller's program with your last good copy before you start it again.",
)
_FORGED = _advice(
    "A device is being flooded from addresses that are probably forged, so blocking them will not help.",
    *BY_FAMILY["dos"].steps,
)
_MALFORMED = _advice(
    "Messages broke their protocol's standard. Faulty software does that, and so does an attempt to crash a device.",
    "Check that {victim} still answers, and has not restarted.",
    "Ask whether the software or firmware of {attacker} was changed.",
    ISOLATE,
)
_SILENT = _advice(
    "Something that always reported has stopped.",
    "Check its power and its cable, and whether it was taken out of service.",
    "If it is running, check that the mirror port and the broker still carry its traffic.",
)
_NEW = _advice(
    "This was not seen while the baseline was learning.",
    "Ask whether it belongs to a planned change.",
    "If it does not, find {attacker} by its MAC address in the switch's table.",
)
BY_SIGNATURE = {
    **dict.fromkeys((9_100_300, 9_100_301, 9_100_302), _FORGED),
    **dict.fromkeys((9_100_703, 9_200_004, 9_200_005), _MALFORMED),
    **dict.fromkeys((9_200_100, 9_200_101, 9_200_102), _STOP),
    **dict.fromkeys((9_300_001, 9_300_002, 9_300_003), _COMMAND),
    **dict.fromkeys(range(9_300_020, 9_300_026), _NEW),
    **dict.fromkeys((9_300_026, 9_400_006, 9_400_009), _SILENT),
    9_200_002: _advice(
        "Two devices use one address, so each gets only some of its traffic. This is nearly always a mistake.",
        "Find both by their MAC addresses in the switch's table, and give one a free address.",
    ),
    9_300_004: _advice(
        "A known master is sending commands far faster than it ever did.",
        "Check the outputs of {victim}: fast switching wears equipment out.",
        "Ask whether the polling or the logic of {attacker} was changed.",
    ),
    9_300_040: _advice(
        "From now on, departures from what was learned are reported.",
        "Make sure that you know every master that it names. `edgeids baseline show` lists them all.",
    ),
    9_300_041: _advice("This happened in a maintenance window.", "Compare it with the work that was planned."),
    9_300_042: _advice(
        "Someone changed what counts as normal.", "If that was a mistake, `edgeids baseline undo` takes it back."
    ),
}


def advice_for(signature_id: int, family: str, operation: str | None) -> Advice:
    if operation in ("stop", "restart") and BY_SIGNATURE.get(signature_id) is _COMMAND:
        return _STOP
    return BY_SIGNATURE.get(signature_id) or BY_FAMILY[family]
