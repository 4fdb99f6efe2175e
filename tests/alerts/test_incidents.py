from edgeids.alerts.findings import Finding, Party, Signature
from edgeids.alerts.incidents import MAX_OPEN, QUIET_S, Incidents


def finding(time=0.0, attacker="a", victim="v", family="recon", severity=3):
    signature = Signature(1, "title", family, severity, "T1046")
    parties = {"attacker": Party(attacker), "victim": Party(victim)}
    return Finding(time=time, signature=signature, detector="model", explanation="", **parties)


def reasons(*findings):
    incidents = Incidents("sensor")
    return [alert.reason for alert in map(incidents.add, findings) if alert]


def test_one_attacker_against_many_victims_is_one_incident():
    assert reasons(*(finding(victim=str(n)) for n in range(500))) == ["opened"]


def test_many_sources_of_a_flood_are_one_incident():
    assert reasons(*(finding(attacker=str(n), family="dos") for n in range(500))) == ["opened"]


def test_a_second_scanner_is_news_but_a_crowd_is_not():
    assert reasons(*(finding(attacker=str(n)) for n in range(500))) == ["opened"] * 3


def test_it_alerts_again_when_it_gets_worse_or_comes_back():
    findings = finding(), finding(1, severity=1), finding(2), finding(3 + QUIET_S)
    assert reasons(*findings) == ["opened", "worse", "opened"]


def test_reminders_grow_rare():
    assert len(reasons(*(finding(minute * 60) for minute in range(7 * 1440)))) == 11


def test_open_incidents_are_bounded():
    incidents = Incidents("sensor")
    for n in range(MAX_OPEN + 50):
        incidents.add(finding(attacker=f"a{n}", victim=f"v{n}"))
    assert (len(incidents), incidents.evicted) == (MAX_OPEN, 50)
