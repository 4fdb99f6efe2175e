"""Habits: the things that a host is known to do."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from edgeids.protocols.facts import Place

OUTSIDE = "outside"  # stands for every host beyond the watched networks
SHARE = 5  # one host may have a fifth of the room

Kind = Literal["device", "service", "command", "place", "rate", "publish", "wildcard", "telemetry"]


class Habit(NamedTuple):
    kind: Kind
    actor: str  # a device's key in the inventory, as `target` is
    target: str = ""
    protocol: str = ""
    detail: str = ""  # a port, an operation, an area or a topic
    first: int = -1  # of a numbered place
    last: int = -1

    @property
    def place(self) -> Place:
        return Place(self.detail, self.first, self.last)


Entry = tuple[Habit, int]  # the number is a rate's peak, and otherwise 0


class Habits:
    def __init__(self, limit: int, entries: Iterable[Entry] = ()) -> None:
        self.limit = limit
        self.refused = 0
        self._values: dict[Habit, int] = {}
        self._sizes: Counter[str] = Counter()  # by actor
        self._operations: dict[str, set[Habit]] = {}  # by actor
        self._places: dict[tuple[str, ...], set[Habit]] = {}  # by actor, target and area
        self._publishers: dict[tuple[str, str], set[Habit]] = {}  # by broker and topic
        for habit, value in entries:
            self.put(habit, value)

    def __contains__(self, habit: Habit) -> bool:
        return habit in self._values

    def __len__(self) -> int:
        return len(self._values)

    def get(self, habit: Habit) -> int | None:
        return self._values.get(habit)

    def has_room(self, habit: Habit) -> bool:
        """Endless topics or places leave room for other hosts, and for what keeps a master from looking new."""
        is_vital = habit.kind in ("device", "command", "rate")
        fits = len(self) < self.limit * (1 if is_vital else 0.9)
        if habit in self or (fits and (is_vital or self._sizes[habit.actor] < self.limit // SHARE)):
            return True
        self.refused += 1
        return False

    def put(self, habit: Habit, value: int | None) -> None:
        """None removes it."""
        self._sizes[habit.actor] += (value is not None) - (habit in self)
        if value is None:
            self._values.pop(habit, None)
            self._index(habit).discard(habit)
        else:
            self._values[habit] = value
            self._index(habit).add(habit)

    def _index(self, habit: Habit) -> set[Habit]:
        if habit.kind == "command":
            return self._operations.setdefault(habit.actor, set())
        if habit.kind == "place":
            return self._places.setdefault(habit[1:5], set())
        if habit.kind == "publish":
            return self._publishers.setdefault((habit.target, habit.detail), set())
        return set()

    def operations(self, actor: str) -> set[str]:
        return {habit.detail for habit in self._operations.get(actor, ())}

    def commands(self, actor: str, target: str) -> bool:
        return any(habit.target == target for habit in self._operations.get(actor, ()))

    def masters(self) -> dict[str, set[str]]:
        return {actor: self.operations(actor) for actor, habits in self._operations.items() if habits}

    def publishers(self, broker: str, topic: str) -> list[str]:
        return sorted(habit.actor for habit in self._publishers.get((broker, topic), ()))

    def covers(self, place: Habit) -> bool:
        """Whether all of it lies in places that the actor is known to write."""
        if place in self or place.first < 0:
            return place in self
        known = self._places.get(place[1:5], ())
        reached = place.first
        for first, last in sorted(one[5:] for one in known if one.first <= place.last and one.last >= place.first):
            if first <= reached:
                reached = max(reached, last + 1)
        return reached > place.last
