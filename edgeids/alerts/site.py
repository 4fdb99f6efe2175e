"""What the operator knows of the site: the names of its devices, and the findings that are expected there.

Call `review` on each finding before `Incidents.add`. Were alerts filtered instead, an incident opened by an expected
finding would swallow the unexpected ones that follow it.
"""

from msgspec.structs import replace

from edgeids.alerts.eve import timestamp
from edgeids.alerts.findings import Finding, Party
from edgeids.config import Settings
from edgeids.config.alerts import Suppression
from edgeids.config.section import Address


def review(finding: Finding, settings: Settings) -> Finding | None:
    """The finding, with `attacker_name` and `victim_name` in its context where known; None if it is suppressed."""
    if any(_matches(rule, finding) for rule in settings.suppress):
        return None
    parties = {"attacker_name": finding.attacker, "victim_name": finding.victim}
    names = {key: name for key, party in parties.items() if (name := device_name(party, settings))}
    return replace(finding, context=finding.context | names) if names else finding


def device_name(party: Party, settings: Settings) -> str | None:
    """By its IP address, or else its MAC address, or else the narrowest named range that it is in."""
    if not settings.devices:
        return None
    for address in filter(None, party):
        try:
            if name := settings.devices.get(Address(address)):
                return name
        except ValueError:  # a finding about telemetry may name no address
            continue
    ranges = [
        (address.network.range.num_addresses, name)
        for address, name in settings.devices.items()
        if "/" in address.text and address.network and party.ip in address.network
    ]
    return min(ranges)[1] if ranges else None


def has_expired(rule: Suppression, time: float) -> bool:
    return rule.until is not None and timestamp(time)[:10] > rule.until.isoformat()


def _matches(rule: Suppression, finding: Finding) -> bool:
    return (
        (not rule.family or finding.signature.family in rule.family)
        and (not rule.signature or finding.signature.id in rule.signature)
        and (not rule.attacker or any(address.covers(*finding.attacker) for address in rule.attacker))
        and (not rule.victim or any(address.covers(*finding.victim) for address in rule.victim))
        and not has_expired(rule, finding.time)
    )
