"""Counts whom a device tries to reach, and how much of that comes to nothing.

A first try at a host, port or service counts as *dead* at once, and is taken back when a flow to it comes alive.
So a master that starts to poll 200 PLCs ends the second with nothing dead, and a scanner with nearly everything.
Inbound contacts have a memory of their own, which a flood can fill without making any device's peers look new.
"""

from typing import final

from mypy_extensions import i64

from edgeids import catalogue
from edgeids.decode.octets import mix
from edgeids.decode.packet import TCP
from edgeids.features import flows
from edgeids.features.flows import End, Flow
from edgeids.features.memory import NEW, TRIED, Memory
from edgeids.features.tally import Tally
from edgeids.protocols import ports


def _peer_key(own: End, peer: End) -> i64:
    return mix(mix(own.device.key, peer.high), peer.low)


def _port(flow: Flow) -> i64:
    return (flow.protocol + 1) << 16 | flow.server.port


@final
class Contacts:
    def __init__(self, size: i64, out: Tally) -> None:
        self.out = out
        self.outbound = Memory(size)
        self.inbound = Memory(size // 2)

    def begin(self, flow: Flow, now: i64) -> None:
        client, server = flow.client, flow.server
        if flow.began == flows.JOINED:
            self.out.count(catalogue.JOINED)
            server.device.add(catalogue.INBOUND_JOINED, 1.0)
        elif flow.began == flows.REPLY:
            server.device.add(catalogue.STRAY_REPLIES, 1.0)
            client.device.add(catalogue.STRAY_REPLIES + 1, 1.0)
            self._heard(client, server, now)
        else:
            self._heard(server, client, now)
            if client.device.slot >= 0:
                self._tried(flow, now)

    def _heard(self, own: End, peer: End, now: i64) -> None:
        device = own.device
        if device.slot >= 0:
            device.add(catalogue.INBOUND, 1.0)
            device.add(catalogue.INBOUND_DEAD, 1.0)
            if self.inbound.recall(_peer_key(own, peer), now) == NEW:
                device.add(catalogue.INBOUND_PEERS, 1.0)
                device.add(catalogue.INBOUND_DEAD_PEERS, 1.0)

    def _tried(self, flow: Flow, now: i64) -> None:
        out, peer = self.out, _peer_key(flow.client, flow.server)
        out.count(catalogue.OPENED)
        out.count(catalogue.STRAYS if flow.began == flows.STRAY else catalogue.HALF_OPEN)
        known = self.outbound.recall(mix(peer, _port(flow)), now)
        if not self.outbound.repeated:
            out.count(catalogue.SERVICES)
        if known == TRIED:
            out.count(catalogue.RETRIES)
            out.aim(catalogue.PROBING)
        if known != NEW:
            return
        out.count(catalogue.NEW_SERVICES)
        self._dead_service(flow, 1.0)
        if self.outbound.recall(peer, now) == NEW:
            out.count(catalogue.NEW_PEERS)
            out.count(catalogue.DEAD_PEERS)
        if self.outbound.recall(mix(flow.client.device.key, _port(flow)), now) == NEW:
            out.count(catalogue.NEW_PORTS)
            self._dead_port(flow, 1.0)

    def come_alive(self, flow: Flow, now: i64) -> None:
        out, client, server = self.out, flow.client, flow.server
        flow.alive = client.device.established = server.device.established = True
        if not flow.closed:
            flow.lifetime = flows.CONNECTED if flow.protocol == TCP else flows.DATAGRAMS
        if flow.began == flows.REPLY:
            server.device.add(catalogue.STRAY_REPLIES, -1.0)
            client.device.add(catalogue.STRAY_REPLIES + 1, -1.0)
            self._welcome(client, server, now)
            return
        peer = _peer_key(client, server)
        if flow.began == flows.JOINED:  # it was never counted as dead, but is no stranger when it reconnects
            self.inbound.recall(_peer_key(server, client), now)
            self.inbound.prove(_peer_key(server, client), now)
            for key in (peer, mix(peer, _port(flow)), mix(client.device.key, _port(flow))):
                self.outbound.recall(key, now)
                self.outbound.prove(key, now)
            return
        self._welcome(server, client, now)
        out.count(catalogue.ALIVE)
        out.count(catalogue.STRAYS if flow.began == flows.STRAY else catalogue.HALF_OPEN, -1.0)
        if self.outbound.prove(mix(peer, _port(flow)), now):
            self._dead_service(flow, -1.0)
            if self.outbound.prove(peer, now):
                out.count(catalogue.DEAD_PEERS, -1.0)
            if self.outbound.prove(mix(client.device.key, _port(flow)), now):
                self._dead_port(flow, -1.0)

    def _welcome(self, own: End, peer: End, now: i64) -> None:
        own.device.add(catalogue.INBOUND_DEAD, -1.0)
        if self.inbound.prove(_peer_key(own, peer), now):
            own.device.add(catalogue.INBOUND_DEAD_PEERS, -1.0)

    def _dead_service(self, flow: Flow, amount: float) -> None:
        kind = ports.kind(flow.server.port)
        self.out.count(catalogue.DEAD_SERVICES, amount)
        if kind & ports.LOGIN:
            self.out.count(catalogue.DEAD_LOGINS, amount)
        if kind & ports.TELNET:
            self.out.count(catalogue.DEAD_TELNET, amount)
        if kind & ports.CONTROL:
            self.out.count(catalogue.DEAD_CONTROL, amount)

    def _dead_port(self, flow: Flow, amount: float) -> None:
        self.out.count(catalogue.DEAD_PORTS, amount)
        if ports.kind(flow.server.port) & ports.SYSTEM:
            self.out.count(catalogue.DEAD_SYSTEM, amount)
