import json

import jsonschema

from edgeids.alerts.eve import community_id
from edgeids.alerts.findings import Conversation
from support import Replay, corpus
from support.traffic import manifest, tshark


def test_every_record_from_every_family_passes_the_schema():
    validator = jsonschema.Draft7Validator(json.loads(corpus("reference/eve-schema.json").read_text()))
    records = Replay(*(row["path"] for row in manifest() if row["group"] == "attack")).records
    assert len({record["alert"]["signature_id"] for record in records}) > 15
    for record in records:
        validator.validate(record)
        assert len(record["alert"]["metadata"]["family"]) == 1


def test_community_ids_agree_with_tshark():
    fields = "ip.src", "ip.dst", "tcp.srcport", "tcp.dstport", "communityid"
    options = "--enable-protocol", "communityid", "-Y", "tcp and ip"
    rows = tshark(corpus("captures/formats/zeek__zeek/wikipedia.pcap"), *fields, options=options)
    assert len(rows) > 50
    for (source,), (destination,), (source_port,), (destination_port,), (theirs,) in rows:
        assert community_id(source, destination, Conversation(6, int(source_port), int(destination_port))) == theirs
