"""The `baseline` detector: what this site never did. docs/baseline.md tells the rules."""

from collections import deque
from collections.abc import Iterable, Iterator

from msgspec.structs import asdict, replace

from edgeids.alerts.findings import Finding, Party, Signature
from edgeids.alerts.incidents import MAX_OPEN, Alert
from edgeids.baseline.absences import Absences
from edgeids.baseline.habits import OUTSIDE, Habit
from edgeids.baseline.lessons import Lessons
from edgeids.baseline.memory import Baseline
from edgeids.baseline.news import (
    CHANGED,
    HIGH_RATE,
    LEARNED,
    MAINTENANCE,
    NEW_DEVICE,
    NEW_MASTER,
    NEW_OPERATION,
    NEW_PLACE,
    NEW_READING,
    NEW_SERVICE,
    NEW_TARGET,
    NEW_TOPIC,
    NEW_WILDCARD,
    SECOND_PUBLISHER,
    News,
    news_of,
)
from edgeids.baseline.store import Change
from edgeids.baseline.wording import host_text, in_order, listed
from edgeids.bounded import Recent
from edgeids.decode.packet import TCP
from edgeids.detectors.base import Observations
from edgeids.detectors.commands import DANGEROUS, danger, deed, details, parties
from edgeids.features.watch import RATE_PERIOD_S
from edgeids.protocols.facts import Announcement, Command, Contact, Host, Pulse, Rate, Sighting, Talk, TopicUse
from edgeids.protocols.operations import HARMLESS, TITLES
from edgeids.text import counted, duration, printable

SEVERITIES = {"stop": 1, "restart": 1, "program download": 1, "set time": 3} | dict.fromkeys(HARMLESS, 3)
HOLD_S = 5  # tools read before they write: a stranger's read waits this long for something worse to tell
MAX_HELD = 1000
RATE_FACTOR = 5
RATE_MARGINS = {True: 500, False: 30}  # commands in one period, by whether they are harmless
RATE_TRIAL_S = 3600  # an accepted command's usual rate is measured for this long
SHARED_TOPIC = 3  # publishers that make a topic anyone's
MAX_TOLD = 50_000


class BaselineDetector:
    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self.inventory = baseline.inventory
        self.lessons = Lessons(baseline)
        self._told: Recent[tuple[Habit, bool], bool] = Recent(MAX_TOLD)  # a notice is given once
        self._incidents: Recent[tuple[object, ...], str] = Recent(MAX_OPEN)
        self._trials: Recent[Habit, float] = Recent(MAX_OPEN)
        self._held: deque[News] = deque()
        self._absences = Absences(baseline)

    def judge(self, seen: Observations, others: Iterable[Finding], is_last: bool = False) -> Iterator[Finding]:
        """`others` are the other detectors' findings on the same traffic, in order."""
        attacks = deque(finding for finding in others if not finding.signature.notice)
        for fact in seen.facts:
            if not isinstance(fact, Command | Rate | TopicUse | Contact | Sighting | Announcement | Pulse):
                continue
            while attacks and attacks[0].time <= fact.time:
                self.lessons.suspect(attacks.popleft())
            learning = self.baseline.learning
            if self.baseline.is_learning and learning.seconds + self.lessons.since_pulse(fact.time) >= learning.period:
                yield self.end_learning(fact.time)
            if isinstance(fact, Pulse):
                self.lessons.pulse(fact)
                for news, hosts in self._absences.roll_call(fact.time):
                    yield from self._tell(news, *hosts)
            elif isinstance(fact, Rate):
                yield from self._rate(fact)
            elif isinstance(fact, Command):
                yield from self._command(fact)
            elif isinstance(fact, TopicUse):
                yield from self._topic(fact)
            elif isinstance(fact, Contact):
                yield from self._contact(fact)
            elif isinstance(fact, Sighting):
                yield from self._sighting(fact)
            else:
                self.inventory.announce(fact)
            yield from self._release(fact.time)
        for attack in attacks:
            self.lessons.suspect(attack)
        yield from self._release(seen.now, is_last)

    def filed(self, finding: Finding, alert: Alert | None) -> None:
        """A finding has gone into an incident. Note what accepting that would teach."""
        # One that was folded into a crowd's incident has no case of its own, and is not accepted with the others.
        case = finding.signature.notice, finding.signature.family, finding.subject, finding.attacker.address
        incident = self._incidents.put(case, alert.incident.id) if alert else self._incidents.get(case)
        if incident and isinstance(finding, News):
            self.baseline.offer(incident, finding.teaches)
        elif incident and finding.detector == "telemetry":
            self.baseline.offer(incident, [(Habit("telemetry", "", detail=finding.subject), 0)])

    def changed(self, change: Change, now: float) -> Finding:
        self.lessons.settle()
        if change.action in ("undo", "relearn", "forget"):
            self._told = Recent(MAX_TOLD)
        context = {"action": change.action, "user": change.user}
        words = f"{change.user} {change.words}"
        return news_of(max(now, change.time), CHANGED, words, f"change at {change.time}", context=context)

    def end_learning(self, time: float) -> Finding:
        learning = self.baseline.learning
        learning.ended, learning.seconds = time, min(learning.seconds + self.lessons.since_pulse(time), learning.period)
        masters = {self.inventory.address(key): in_order(used) for key, used in self.baseline.habits.masters().items()}
        writers = sorted(address for address, used in masters.items() if not HARMLESS.issuperset(used))
        readers = sorted(set(masters) - set(writers))
        powers = [f"{writer} ({', '.join(masters[writer])})" for writer in writers]
        words = (
            f"learned {counted(len(self.inventory.devices), 'device')} from {duration(learning.seconds)} of traffic. "
            f"Masters that change things: {listed(powers) or 'none'}. "
            f"Masters that only read: {listed(readers) or 'none'}. "
            "An intruder may be among them: remove any stranger with `edgeids baseline forget`"
        )
        return news_of(
            time, LEARNED, words, f"learned at {time}", context={"writers": writers[:100], "readers": readers[:100]}
        )

    def _in_maintenance(self, time: float, *hosts: Host) -> bool:
        return any(self.baseline.in_maintenance(time, host.ip, host.mac) for host in hosts)

    def _learns(self, time: float, talk: Talk) -> bool:
        return self.baseline.is_learning and not self._in_maintenance(time, talk.actor, talk.target)

    def _tell(self, news: News, *hosts: Host) -> Iterator[Finding]:
        """In a maintenance window, everything is a notice of its own."""
        is_maintained = self._in_maintenance(news.time, *hosts)
        if news.signature.notice and news.teaches:
            key = news.teaches[0][0], is_maintained
            if self._told.get(key):
                return
            self._told.put(key, True)
        if is_maintained:
            subject = repr(news.teaches[0][0]) if news.teaches else news.subject
            news = replace(news, signature=MAINTENANCE, subject=subject)
        yield news

    def _meet(self, time: float, host: Host, is_wanted: bool) -> Iterator[Finding]:
        """A host has shown that it exists. It is listed if `is_wanted` or local, but not while a flood forges them."""
        device = self.inventory.find(host)
        if (
            device is None
            and (is_wanted or self.inventory.is_local(host.ip or ""))
            and not self.lessons.is_flooded(time)
        ):
            device = self.inventory.add(host, time, lambda key: Habit("device", key) in self.baseline.habits)
        if device is None:
            return
        device.last_seen = max(device.last_seen, time)
        self.inventory.changed.add(device.key)
        habit = Habit("device", device.key)
        if habit in self.baseline.habits:
            return
        if self.baseline.is_learning and not self._in_maintenance(time, host):
            self.lessons.learn(time, host, habit)
            return
        words = " ".join(filter(None, (host.ip, host.mac, *(f"({printable(name)})" for name in device.names[:1]))))
        news = news_of(time, NEW_DEVICE, f"{words} is new here", "newcomer", habit, attacker=Party(host.ip, host.mac))
        yield from self._tell(news, host)

    def _relate(self, talk: Talk, protocol: str, roles: tuple[str, str] = ("", "")) -> None:
        for host, peer, role in ((talk.actor, talk.target, roles[0]), (talk.target, talk.actor, roles[1])):
            self.inventory.note(
                self.inventory.find(host), protocols=protocol, roles=role, peers=self.inventory.key(peer)
            )

    def _sighting(self, fact: Sighting) -> Iterator[Finding]:
        self.inventory.find(fact.host, fact.on_link)
        yield from self._meet(fact.time, fact.host, fact.on_link or fact.host.ip is None)
        device = self.inventory.find(fact.host)
        if device is None:
            return
        if not self.lessons.is_suspect(fact.host, fact.time):
            self.inventory.seat(device, fact.host, fact.on_link)
        self._absences.heard(device)

    def _contact(self, fact: Contact) -> Iterator[Finding]:
        time, talk = fact.time, fact.talk
        yield from self._meet(time, talk.actor, False)
        actor, target = self.inventory.key(talk.actor), self.inventory.key(talk.target)
        if actor == target == OUTSIDE or (actor != OUTSIDE and actor not in self.inventory.devices):
            return
        yield from self._meet(time, talk.target, False)
        habit = Habit("service", actor, target, "tcp" if talk.protocol == TCP else "udp", str(fact.port or "dynamic"))
        self._relate(talk, f"{habit.protocol}/{habit.detail}")
        if habit in self.baseline.habits:
            return
        if self._learns(time, talk):
            self.lessons.learn(time, talk.actor, habit)
            return
        words = f"{talk.actor.ip} used {habit.protocol}/{talk.target_port} on {talk.target.ip} for the first time"
        yield from self._tell(news_of(time, NEW_SERVICE, words, "newcomer", habit, **parties(talk)), *talk[:2])

    def _command_habit(self, command: Command) -> Habit:
        actor, target = (self.inventory.key(host, exact=True) for host in command.talk[:2])
        return Habit("command", actor, target, command.protocol, command.operation)

    def _command(self, command: Command) -> Iterator[Finding]:
        time, talk, habits = command.time, command.talk, self.baseline.habits
        if talk.real:
            yield from self._meet(time, talk.actor, True)
            if talk.target.station or self.inventory.is_local(talk.target.ip or ""):
                yield from self._meet(time, talk.target, True)
            self._relate(talk, command.protocol, ("master", "PLC"))
        habit = self._command_habit(command)
        place = Habit("place", *habit[1:4], *command.place) if command.place else None
        lesson = (habit, place) if place else (habit,)
        if self._learns(time, talk):
            if command.operation in DANGEROUS and habit not in habits:
                finding = News(**asdict(danger(command)), teaches=((habit, 0),))
                yield finding
                if not finding.signature.notice:
                    self.lessons.suspect(finding)
            for one in lesson if talk.real else ():
                self.lessons.learn(time, talk.actor, one)
            return
        fields = {"context": details(command), **parties(talk)}
        if habit not in habits:
            signature, history, subject = self._novelty(habit)
            words = f"{talk.actor.ip}{history[0]} {deed(command)}{history[1]}"
            news = news_of(time, signature, words, subject, *lesson, Habit("device", habit.actor), **fields)
        elif place and not habits.covers(place):
            words = f"{talk.actor.ip} {deed(command)}; it never wrote there before"
            news = news_of(time, NEW_PLACE, words, "range", place, **fields)
        elif command.operation not in HARMLESS and self._in_maintenance(time, talk.actor, talk.target):
            news = news_of(time, MAINTENANCE, f"{talk.actor.ip} {deed(command)}", "", *reversed(lesson), **fields)
        else:
            return
        for told in self._tell(news, talk.actor, talk.target):
            if told is news and news.signature.id == NEW_MASTER.id and command.operation in HARMLESS:
                self._held.append(news)
            else:
                yield told

    def _novelty(self, habit: Habit) -> tuple[Signature, tuple[str, str], str]:
        """For a command that is no habit: the signature, words for after the host and after the deed, the subject."""
        used, severity = self.baseline.habits.operations(habit.actor), SEVERITIES.get(habit.detail, 2)
        if not used:
            return NEW_MASTER._replace(severity=severity), (", which was never a master,", ""), "new master"
        if habit.detail in HARMLESS:
            return NEW_READING, ("", " for the first time"), "reading"
        if habit.detail == "write" and "write" in used and self.baseline.habits.commands(habit.actor, habit.target):
            return NEW_PLACE, ("", "; it never wrote there before"), "range"
        if habit.detail in used:
            history = "; it had sent those only to other controllers"
            return NEW_TARGET._replace(severity=severity), ("", history), habit.detail
        history = f"; it had only ever used: {', '.join(in_order(used))}"
        return NEW_OPERATION._replace(severity=severity), ("", history), habit.detail

    def _release(self, time: float, everything: bool = False) -> Iterator[Finding]:
        """A held finding bears the time of its release, so that it joins an incident and does not open one."""
        held = self._held
        while held and (everything or len(held) > MAX_HELD or abs(time - held[0].time) >= HOLD_S):
            news = held.popleft()
            yield replace(news, time=min(max(time, news.time) + 1e-6, news.time + HOLD_S))

    def _rate(self, fact: Rate) -> Iterator[Finding]:
        time, command, talk = fact.time, fact.command, fact.command.talk
        known = self._command_habit(command)
        if known not in self.baseline.habits:
            return
        habit = Habit("rate", *known[1:])
        peak = self.baseline.habits.get(habit)
        if not self._in_maintenance(time, talk.actor, talk.target):
            trial = self._trials.get(habit) if peak or self.baseline.is_learning else self._trials.put(habit, time)
            if self.baseline.is_learning or (trial is not None and abs(time - trial) < RATE_TRIAL_S):
                self.lessons.learn(time, talk.actor, habit, fact.commands)
                return
        if peak and fact.commands > RATE_FACTOR * peak + RATE_MARGINS[command.operation in HARMLESS]:
            words = (
                f"{talk.actor.ip} sent {talk.target.ip} {fact.commands:,} {command.operation} commands over "
                f"{TITLES[command.protocol]} in {RATE_PERIOD_S} s; its most had been {peak:,}"
            )
            context = {
                "protocol": command.protocol,
                "operation": command.operation,
                "commands": fact.commands,
                "usual": peak,
            }
            news = news_of(time, HIGH_RATE, words, f"{command.operation} rate", context=context, **parties(talk))
            yield from self._tell(replace(news, teaches=((habit, fact.commands),)), talk.actor, talk.target)

    def _topic(self, fact: TopicUse) -> Iterator[Finding]:
        time, talk = fact.time, fact.talk
        if talk.real:
            yield from self._meet(time, talk.actor, False)
            self._relate(talk, "mqtt", ("sensor" if fact.publishes else "subscriber", "broker"))
            if (device := self.inventory.find(talk.actor)) and not device.names:  # many clients make one up each time
                self.inventory.note(device, names=fact.client_id)
        actor, broker = self.inventory.key(talk.actor), self.inventory.key(talk.target)
        habit = Habit("publish" if fact.publishes else "wildcard", actor, broker, "mqtt", fact.topic)
        if habit in self.baseline.habits:
            return
        if self._learns(time, talk):
            if talk.real:
                self.lessons.learn(time, talk.actor, habit)
            return
        who = f"{talk.actor.ip}" + (f" (client {printable(fact.client_id, 40)})" if fact.client_id else "")
        topic, owners = printable(fact.topic, 120), self.baseline.habits.publishers(broker, fact.topic)
        if not fact.publishes:
            signature, subject, words = NEW_WILDCARD, "wildcard", f"{who} subscribed to {topic} for the first time"
        elif 0 < len(owners) < SHARED_TOPIC:
            names = " and ".join(host_text(owner, self.inventory.devices) for owner in owners)
            signature, subject = SECOND_PUBLISHER, "second publisher"
            words = f"{who} published to {topic}, where only {names} ever did"
        else:
            signature, subject, words = NEW_TOPIC, "topic", f"{who} published to {topic} for the first time"
        context = {"protocol": "mqtt", "operation": "publish" if fact.publishes else "subscribe", "topic": topic}
        yield from self._tell(
            news_of(time, signature, words, subject, habit, context=context, **parties(talk)), *talk[:2]
        )
