from support import require
from support.broker import wait_for


def test_a_scan_on_the_wire_becomes_one_alert_on_the_topic(plant, broker):
    require("nmap")
    alerts = broker.listen("edgeids/gate/alerts")
    with plant.daemon("--mqtt", broker.url) as daemon:
        plant.client.run("nmap", "-n", "-Pn", "-sS", "--top-ports", "200", plant.server.ip)
        record = wait_for(lambda: alerts)[0].json
        daemon.wait(lambda status: status["counters"]["windows_judged"] and not status["counters"]["outbox"])
    assert len(alerts) == 1
    assert (record["src_ip"], record["dest_ip"]) == (plant.client.ip, plant.server.ip)
    assert (record["alert"]["signature"], record["alert"]["metadata"]["detector"]) == ("Port scan", ["model"])
