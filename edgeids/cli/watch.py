"""`edgeids watch`: follows gateways through the broker. Whatever arrives is treated as a stranger's text."""

import json
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from queue import Empty, Queue
from typing import Any

import msgspec
from paho.mqtt.client import MQTTMessage

from edgeids.alerts.lines import alert_line, status_line
from edgeids.bounded import Recent
from edgeids.broker import Broker, Connection, Link
from edgeids.config.alerts import Topics
from edgeids.errors import InputError
from edgeids.service.options import add_options, settings_from
from edgeids.text import printable

REMEMBERED = 20_000  # alert ids and gateways, to tell repeats by
LONGEST_LINE = 2000


def configure(parser: ArgumentParser) -> None:
    add_options(parser, "mqtt")
    parser.add_argument("--sensor", metavar="NAME", help="one gateway; by default, all")
    parser.add_argument("--json", action="store_true", help="print each message as one line of JSON")


def filters(topics: Topics, sensor: str | None) -> set[str]:
    chosen = topics.alerts, topics.notices, topics.status
    if sensor is None:
        return {"/".join("+" if "{" in level else level for level in topic.text.split("/")) for topic in chosen}
    if not sensor.isprintable() or set(sensor) & set("/+#"):
        raise InputError("--sensor: a gateway's name cannot hold /, + or #")
    return {topic.of(sensor) for topic in chosen}


def run(options: Namespace) -> int:
    mqtt = settings_from(options).mqtt
    topics = sorted(filters(mqtt.topics, options.sensor))
    inbox: Queue[MQTTMessage | None] = Queue(1000)

    def serve(connection: Connection) -> None:
        connection.subscribe(topics, inbox.put)
        inbox.put(None)
        while True:
            connection.pump(1.0)

    seen: Recent[str, str] = Recent(REMEMBERED)
    has_worked, problem = False, None
    with closing(Link(Broker(mqtt, "watch"), serve)) as link:
        while True:
            try:
                if message := inbox.get(timeout=0.2):
                    _show(message, seen, options.json)
                else:
                    has_worked, problem = True, None
                    _remark(f"watching {', '.join(topics)} on {mqtt.url}")
            except Empty:
                if (latest := link.problem) and not has_worked:
                    raise InputError(latest) from None
                if latest and latest != problem:
                    _remark(f"{latest}; trying again")
                    problem = latest


def _remark(text: str) -> None:
    print(f"edgeids: {printable(text)}", file=sys.stderr)


def _show(message: MQTTMessage, seen: Recent[str, str], as_json: bool) -> None:
    if not message.payload:  # a retained status being cleared
        return
    try:
        record = msgspec.json.decode(message.payload, type=dict[str, Any])
        if "alert" in record:
            sensor, line, key = record["host"], alert_line(record), record["alert"]["context"]["alert_id"]
        else:
            sensor, line, key = record["sensor"], status_line(record), "status"
        when = str(record.get("timestamp") or time.strftime("%FT%T", time.gmtime()))[:19].replace("T", " ")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.DecodeError):
        _remark("a message that is not from edgeids was skipped")
        return
    key, line = printable(f"{key} {sensor}", 200), printable(line, LONGEST_LINE)
    is_news = seen.get(key) != line
    seen.put(key, line)
    if as_json and (is_news or "alert" not in record):
        print(json.dumps(record), flush=True)
    elif is_news:
        print(printable(f"{when} {sensor}", 100), line, flush=True)
