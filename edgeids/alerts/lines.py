"""An alert or a status as one line, for the log and for `edgeids watch`. Pass the line through `printable`."""

from typing import Any


def _party(record: dict[str, Any], side: str, role: str) -> str:
    address = record.get(f"{side}_ip") or record.get("ether", {}).get(f"{side}_mac") or ""
    name = record["alert"]["context"].get(f"{role}_name")
    return f"{name} ({address})" if name else str(address)


def alert_line(record: dict[str, Any]) -> str:
    alert = record["alert"]
    kind = "notice" if record["event_type"] == "notice" else f"ALERT severity {alert['severity']}"
    attacker, victim = _party(record, "src", "attacker"), _party(record, "dest", "victim")
    who = f" from {attacker}" * bool(attacker) + f" to {victim}" * bool(victim)
    return f"{kind}: {alert['signature']}{who}: {alert['context']['explanation']}"


def status_line(status: dict[str, Any]) -> str:
    if status["state"] == "lost":
        return "LOST: its connection to the broker broke"
    faults = "; ".join(status.get("faults", {}).values())
    return f"DEGRADED: {faults}" if faults else str(status["state"])
