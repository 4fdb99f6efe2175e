"""Follows IP packets through their flows, counts them on both devices, and hands payloads to the parsers."""

from typing import Final, final

from mypy_extensions import i64

from edgeids import catalogue
from edgeids.decode.decoder import Decoder
from edgeids.decode.packet import ACK, FIN, ICMP, ICMP6, RST, SYN, TCP, UDP, URG, Packet
from edgeids.features import flows
from edgeids.features.contacts import Contacts
from edgeids.features.device import Device
from edgeids.features.devices import Devices
from edgeids.features.flows import End, Flow, Flows
from edgeids.features.tally import Tally
from edgeids.protocols import icmp, modbus, ports
from edgeids.protocols.registry import TCP_PORTS, UDP_PORTS
from edgeids.protocols.stream import UNKNOWN, Budget, Connection

COPY_WITHIN: Final = 2000  # microseconds between a packet and a mirror port's second copy of it
PERSISTENT: Final = 4  # bare ACKs that show a real session, of which we see one direction


def _both(sender: Device, receiver: Device, counter: i64) -> None:
    sender.counts[counter] += 1.0
    receiver.counts[counter + 1] += 1.0


def _is_odd(flags: i64) -> bool:
    if flags & SYN:
        return flags & (FIN | RST | URG) != 0
    return flags & (ACK | RST) == 0


@final
class Transport:
    def __init__(self, decoder: Decoder, devices: Devices, table: Flows, contacts: Contacts, out: Tally) -> None:
        self.decoder = decoder
        self.devices = devices
        self.flows = table
        self.contacts = contacts
        self.out = out
        self.budget = Budget()
        self.quote = Packet()
        self.copies: i64 = 0

    def flowless(self, packet: Packet, to_group: bool, now: i64) -> None:
        """A packet that belongs to no conversation: a multicast, a fragment, an ICMP error."""
        devices = self.devices
        sender = devices.get(packet.src_high, packet.src_low, True)
        receiver = devices.nobody if to_group else devices.get(packet.dst_high, packet.dst_low, False)
        self._volume(packet, sender, receiver, now)
        if to_group:
            sender.add(catalogue.BROADCASTS, 1.0)
        elif packet.fragmented or not self._icmp_error(packet, sender, receiver, now):
            sender.lead(catalogue.LOAD).vote(packet.dst_high, packet.dst_low, packet.protocol, 0, 0)

    def observe(self, packet: Packet, second: i64, now: i64) -> None:
        key = self.flows.key(packet)
        flow = self.flows.find(key, now)
        is_new = flow is None or (packet.flags & (SYN | ACK) == SYN and self._reopens(flow, packet))
        if flow is None or is_new:
            flow = self._start(key, packet, now)
        from_client = flow.is_from_client(packet)
        sender = flow.client if from_client else flow.server
        receiver = flow.server if from_client else flow.client
        sender.packets += 1
        sender.bytes += packet.ip_size
        if sender.fingerprint == packet.fingerprint and now - sender.last_time < COPY_WITHIN:
            sender.fingerprint = 0  # a third is a packet in its own right: some floods never vary
            self.copies += 1
            return
        sender.fingerprint, sender.last_time = packet.fingerprint, now
        if sender.device.slot < 0:
            sender.device = self.devices.get(sender.high, sender.low, True)
        if receiver.device.slot < 0:
            receiver.device = self.devices.get(receiver.high, receiver.low, False)
        self._volume(packet, sender.device, receiver.device, now)
        if self.out.flow is not flow:
            self.out.flow = flow
        if is_new:
            self.contacts.begin(flow, now)
        if from_client:
            self._pace(flow, second)
        if packet.payload_size:
            _both(sender.device, receiver.device, catalogue.DATA)
        if packet.protocol == TCP:
            self._tcp(packet, flow, sender, receiver, now)
        else:
            self._datagram(packet, flow, sender, receiver, now)
        if not flow.alive and not receiver.packets:
            _both(sender.device, receiver.device, catalogue.UNANSWERED)
            sender.device.lead(catalogue.LOAD).vote(receiver.high, receiver.low, flow.protocol, 0, 0)
        if self.out.watching and flow.alive and (sender.packets <= 3 or sender.packets & 15 == 0):
            self.out.watch.contact(flow, packet.time)
        self.flows.slots.until[flow.slot] = now + flow.lifetime

    def _reopens(self, flow: Flow, packet: Packet) -> bool:
        """Whether a SYN begins another connection between the same ports, or is sent again."""
        if packet.protocol != TCP:
            return False
        if not flow.is_from_client(packet):
            return flow.closed or flow.alive
        return flow.client.first_sequence != (packet.sequence + 1) & 0xFFFF_FFFF

    def _start(self, key: i64, packet: Packet, now: i64) -> Flow:
        began: i64 = flows.OPENED
        source, destination = ports.kind(packet.src_port), ports.kind(packet.dst_port)
        from_server = source != 0 and destination == 0
        if packet.protocol == TCP:
            flags = packet.flags
            if flags & (SYN | ACK) == SYN or _is_odd(flags):
                began, from_server = flows.OPENED if flags & SYN else flows.STRAY, False
            elif flags & (SYN | RST):
                began, from_server = flows.REPLY, True
            elif packet.payload_size:
                began = flows.JOINED
                if (source == 0) == (destination == 0):
                    from_server = packet.src_port < packet.dst_port
            else:
                began = flows.REPLY if from_server else flows.STRAY
        elif from_server or (packet.protocol in (ICMP, ICMP6) and icmp.role(packet) == icmp.REPLY):
            began, from_server = flows.REPLY, True
        return self.flows.start(key, now, packet, not from_server, began)

    def _volume(self, packet: Packet, sender: Device, receiver: Device, now: i64) -> None:
        if not sender.active:
            self.devices.wake(sender)
        if not receiver.active:
            self.devices.wake(receiver)
        if sender.mac != packet.src_mac:
            self.devices.seat(sender, packet.src_mac, packet.dst_high, packet.dst_low)
        sender.last_sent = now
        size = float(packet.ip_size)
        sender.packet(0, size, now)
        receiver.packet(1, size, now)
        if packet.fragmented:
            _both(sender, receiver, catalogue.FRAGMENTS)

    def _pace(self, flow: Flow, second: i64) -> None:
        if flow.second != second:
            flow.second, flow.packets_this_second = second, 0.0
        flow.packets_this_second += 1.0
        device = flow.client.device
        if flow.packets_this_second > device.counts[catalogue.BUSIEST_FLOW]:
            device.counts[catalogue.BUSIEST_FLOW] = flow.packets_this_second

    def _tcp(self, packet: Packet, flow: Flow, sender: End, receiver: End, now: i64) -> None:
        flags, from_client = packet.flags, sender is flow.client
        if flags & (SYN | FIN | RST | ACK) != ACK:
            self._signals(packet, flow, sender, receiver)
        if not flow.alive and not flow.refused and flags & (SYN | RST | ACK) == ACK:
            completes = from_client if flow.began == flows.OPENED else receiver.packets > 0
            if packet.payload_size or completes or sender.packets >= PERSISTENT:
                self.contacts.come_alive(flow, now)
                self._connected(flow)
        if packet.payload_size and not flags & (SYN | RST):
            sender.spoke = True
            self._stream(flow, from_client)
        if flags & (FIN | RST):
            sender.finished = True
            if not flow.closed:
                self._close(flow)
            if receiver.finished:
                flow.drop_connection()

    def _signals(self, packet: Packet, flow: Flow, sender: End, receiver: End) -> None:
        flags = packet.flags
        if flags & SYN:
            sender.first_sequence = (packet.sequence + 1) & 0xFFFF_FFFF
            if not flags & ACK:
                _both(sender.device, receiver.device, catalogue.SYNS)
        if flags & FIN:
            _both(sender.device, receiver.device, catalogue.FINS)
        if flags & RST:
            _both(sender.device, receiver.device, catalogue.RESETS)
            if sender is flow.server and receiver.packets:
                self._refuse(flow)
        if _is_odd(flags) and sender is flow.client:
            self.out.count(catalogue.ODD_FLAGS)

    def _refuse(self, flow: Flow) -> None:
        if not flow.alive and not flow.refused:
            flow.refused = True
            flow.client.device.add(catalogue.REFUSED, 1.0)

    def _connected(self, flow: Flow) -> None:
        if flow.began == flows.OPENED:
            self.out.count(catalogue.HELD)
            if ports.kind(flow.server.port) & ports.LOGIN:
                self._count_login(flow)

    def _count_login(self, flow: Flow) -> None:
        flow.counted_login = True
        self.out.count(catalogue.LOGIN_FLOWS)

    def _stream(self, flow: Flow, from_client: bool) -> None:
        connection = flow.connection
        if connection is None:
            if flow.client.port == modbus.PORT and flow.server.port not in TCP_PORTS:  # an RTU that calls its master
                self.out.count(catalogue.HELD, -1.0)
                flow.client, flow.server = flow.server, flow.client
                flow.began, from_client = flows.JOINED, not from_client
            client, server = flow.client, flow.server
            connection = Connection(self.budget, server.port, client.first_sequence, server.first_sequence)
            flow.connection = connection
        if connection.done:
            return
        is_unknown = connection.parser is None
        connection.segment(self.out, from_client)
        is_login = is_unknown and connection.protocol is not None and connection.protocol.login
        if is_login and not flow.counted_login and flow.client.first_sequence != UNKNOWN:
            self._count_login(flow)

    def _close(self, flow: Flow) -> None:
        flow.closed, flow.lifetime = True, flows.CLOSED
        if flow.alive and flow.began == flows.OPENED:
            self.out.count(catalogue.HELD, -1.0)
            if not flow.client.spoke:
                self.out.count(catalogue.EMPTY)
        if flow.connection is not None:
            flow.connection.close(self.out)

    def _datagram(self, packet: Packet, flow: Flow, sender: End, receiver: End, now: i64) -> None:
        is_answer = receiver.packets > 0
        if packet.protocol == UDP:
            _both(sender.device, receiver.device, catalogue.DATAGRAMS)
            self._parse_datagram(packet, flow, sender is flow.client)
        elif packet.protocol in (ICMP, ICMP6):
            role = icmp.role(packet)
            is_answer = is_answer and role == icmp.REPLY
            if role == icmp.ECHO:
                _both(sender.device, receiver.device, catalogue.ECHOES)
                sender.device.lead(catalogue.LOAD).vote(receiver.high, receiver.low, flow.protocol, 0, 0)
            elif role == icmp.PROBE:
                sender.device.add(catalogue.ICMP_PROBES, 1.0)
                sender.device.lead(catalogue.PROBING).vote(receiver.high, receiver.low, flow.protocol, 0, 0)
        if is_answer and not flow.alive:
            self.contacts.come_alive(flow, now)

    def _parse_datagram(self, packet: Packet, flow: Flow, from_client: bool) -> None:
        if packet.start == packet.end:
            return
        if not flow.recognised:
            flow.recognised = True
            protocol = UDP_PORTS.get(flow.server.port)
            if protocol is not None:
                flow.parser = protocol.recognise(packet.data, packet.start, packet.end, from_client, True)
        if flow.parser is not None:
            flow.parser.parse(self.out, packet.data, packet.start, packet.end, from_client)

    def _icmp_error(self, packet: Packet, sender: Device, receiver: Device, now: i64) -> bool:
        """Whether the packet is accounted for: it is housekeeping, or is about a flow that we have seen."""
        role = icmp.role(packet)
        if role == icmp.HOUSEKEEPING:
            return True
        _both(sender, receiver, catalogue.ERRORS)
        quote = self.quote
        flow = self.flows.find(self.flows.key(quote), now) if self.decoder.decode_quote(packet, quote) else None
        if flow is None:
            _both(sender, receiver, catalogue.STRAY_ERRORS)
            return False
        if flow.is_from_client(quote) and flow.client.device is receiver:
            if role == icmp.REFUSAL:
                self._refuse(flow)
            elif role == icmp.EXPIRED and not flow.alive:  # just what a traceroute was asking for
                self.out.flow = flow
                self.contacts.come_alive(flow, now)
        return True
