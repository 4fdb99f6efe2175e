"""The shipped recipes, against real records. Wazuh itself is not run."""

import json
import re
from functools import reduce
from xml.etree import ElementTree

from edgeids.config.alerts import Topics
from support import ROOT, Replay, corpus

RULES = ElementTree.parse(ROOT / "integrations/wazuh-rules.xml").findall("rule")
LEMAY = "captures/attack/antoine-lemay__Modbus_dataset/send_a_fake_command_modbus_6RTU_with_operate.pcap"


def field(record, name):
    return str(reduce(lambda part, key: part.get(key, "") if part else "", name.split("."), record))


def level(record):
    """Wazuh's way: the first child of the rule that matched, as far down as one matches."""
    parent, found = ("86601", 3) if record["event_type"] == "alert" else ("86600", 0)
    for rule in RULES:
        fits = all(re.search(test.text, field(record, test.get("name"))) for test in rule.findall("field"))
        if rule.findtext("if_sid") == parent and fits:
            parent, found = rule.get("id"), int(rule.get("level"))
            assert all(field(record, name) for name in re.findall(r"\$\((.+?)\)", rule.findtext("description")))
    return found


def test_wazuh_s_level_follows_our_severity_and_suricata_s_alerts_are_left_alone():
    replay = Replay(corpus(LEMAY), "--learn-for", 231)
    alert = replay.alerts[0]
    assert [level(alert | {"alert": alert["alert"] | {"severity": n}}) for n in (1, 2, 3)] == [13, 10, 6]
    assert level(replay.notices[0]) == 3
    assert level({"event_type": "alert", "alert": {"severity": 1}}) == 3


def test_the_node_red_flow_listens_on_the_default_topics():
    nodes = json.loads((ROOT / "integrations/node-red-flow.json").read_text())
    topics = {node["topic"] for node in nodes if node["type"] == "mqtt in"}
    assert topics == {Topics().alerts.of("+"), Topics().status.of("+")}
