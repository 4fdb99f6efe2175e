"""A historian's table: a time column and a column for each signal, as spreadsheets save it.

The file is read twice. The first pass settles how dates and numbers are spelled, from the whole of it.
"""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from math import isnan, nan
from pathlib import Path
from statistics import median
from typing import NamedTuple

from edgeids.errors import InputError
from edgeids.sources.recordings import Row, lines
from edgeids.sources.spelling import (
    DECIMAL_COMMA,
    DECIMAL_POINT,
    LIKE_A_TIME,
    NUMERIC_DATE,
    YEAR_1973,
    moment,
    quantity,
)
from edgeids.telemetry.payloads import valid_text
from edgeids.text import counted, printable

SEPARATORS = "\t;|,"
HEAD_LINES = 100  # the header and the first row of values must be among these
MAX_ROWS = 20_000_000
MAX_REVERSED = 5_000_000  # cells in a table that runs from new to old, which is turned round in memory
TIME_NAME = re.compile(r"(?<![a-z])(time|date|zeit|datum|fecha|heure|epoch|unix)|^(ts|tst|t|seconds)\b", re.IGNORECASE)
TAG_NAME = re.compile(r"(tag|signal|topic|point|item)[ _]?(name)?|name", re.IGNORECASE)
CLOCK_ONLY = re.compile(r"\d\d?:\d\d[\d:.,]*(\s*[ap]m)?", re.IGNORECASE)
SERIAL_DAYS = 20_000, 80_000  # a spreadsheet's dates from 1954 to 2119
SERIAL_1970 = 25_569


class Layout(NamedTuple):
    separator: str
    header_line: int
    names: list[str]
    time_columns: list[int]  # one, or a date and a time of day


class Table:
    def __init__(self, path: Path, day_first: bool | None = None) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._layout = layout = self._find_layout()
        self._columns = [(at, name) for at, name in enumerate(layout.names) if name and at not in layout.time_columns]
        for name, count in Counter(name for _, name in self._columns).items():
            if count > 1:
                raise self._error(f"{count} columns are called {printable(name, 60)}; rename them", layout.header_line)
        if any(name.lower() == "value" for name in layout.names) and any(map(TAG_NAME.fullmatch, layout.names)):
            raise self._error("it has a row for each tag and time; export it with a column for each tag")
        dates, self._comma_columns = self._survey()
        self._times = self._read_times(self._day_first(dates) if day_first is None else day_first)
        times = array("d", (time for time in self._times if not isnan(time)))
        self.first, self.last = min(times), max(times)
        self._backwards = self._runs_backwards(times)

    def __iter__(self) -> Iterator[Row]:
        return reversed(list(self._rows())) if self._backwards else self._rows()

    def _rows(self) -> Iterator[Row]:
        columns = [(at, name, at in self._comma_columns) for at, name in self._columns]
        empty = {name for _, name in self._columns}
        unread, example = 0, ""
        for time, (line, cells) in zip(self._times, self._body(), strict=False):
            if not isnan(time):
                readings = []
                for at, name, comma in columns:
                    if (value := quantity(cells[at], comma)) is not None:
                        readings.append((name, value))
                    elif cells[at] and name not in empty:
                        unread, example = unread + 1, example or f"{printable(cells[at], 40)} at line {line}"
                if empty:
                    empty.difference_update(name for name, _ in readings)
                yield Row(time, readings)
        if unread:
            self.warnings.append(f"{self.path}: {counted(unread, 'cell')} without a number skipped, such as {example}")
        if empty:
            self.warnings.append(f"{self.path}: no numbers under {printable(', '.join(sorted(empty)), 200)}")

    def _error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {cause}")

    def _split(self, text: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                if any(cells := [cell.strip() for cell in cells]):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise self._error(f"{error}; is a quotation mark left open?", reader.line_num) from None

    def _find_layout(self) -> Layout:
        head = list(islice(lines(self.path), HEAD_LINES))
        layouts: list[tuple[tuple[int, int], Layout]] = []
        for separator in SEPARATORS:
            with suppress(InputError):
                layouts += _layouts(separator, list(self._split(head, separator)))
        if not layouts:
            raise self._error("no table found: it needs a line of column names, then rows with a time and numbers")
        return max(layouts, key=lambda scored: scored[0])[1]

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        separator, header_line, names, _ = self._layout
        for line, cells in self._split(lines(self.path), separator):
            if line > header_line:
                if any(cells[len(names) :]) and moment(self._time_text(cells)) is not None:
                    raise self._error(f"{len(cells)} values under {len(names)} column names", line)
                yield line, cells + [""] * (len(names) - len(cells))

    def _time_text(self, cells: list[str]) -> str:
        return " ".join(cells[at] for at in self._layout.time_columns)

    def _survey(self) -> tuple[dict[tuple[int, str, int, int], int], set[int]]:
        """The dates that are all digits, each with its first line; and the columns with decimal commas."""
        dates: dict[tuple[int, str, int, int], int] = {}
        undecided = {at for at, _ in self._columns}
        commas: set[int] = set()
        points: set[int] = set()
        doubtful: dict[int, tuple[int, str]] = {}
        for count, (line, cells) in enumerate(self._body()):
            if count == MAX_ROWS:
                raise self._error(f"more than {MAX_ROWS:,} rows; split the file")
            if date := NUMERIC_DATE.match(self._time_text(cells)):
                dates.setdefault((int(date[1]), date[2], int(date[3]), int(date[4])), line)
            for at in list(undecided):
                if ("," in (cell := cells[at]) or "." in cell) and quantity(cell, False) is not None:
                    if DECIMAL_COMMA.search(cell) or DECIMAL_POINT.search(cell):
                        (commas if DECIMAL_COMMA.search(cell) else points).add(at)
                        undecided.remove(at)
                    elif "," in cell:
                        doubtful.setdefault(at, (line, cell))
        if commas and not points:
            return dates, commas | undecided
        for at in undecided & doubtful.keys():
            if commas or not points:
                line, cell = doubtful[at]
                raise self._error(
                    f"the comma in {printable(cell, 40)} may mark decimals or thousands; save it with decimal points",
                    line,
                )
        return dates, commas

    def _day_first(self, dates: dict[tuple[int, str, int, int], int]) -> bool:
        day_first = [line for (a, _, _, _), line in dates.items() if a > 12]
        month_first = [line for (_, _, b, _), line in dates.items() if b > 12]
        if day_first and month_first:
            raise self._error(f"line {day_first[0]} has the day first, and line {month_first[0]} the month")
        if day_first or month_first or all(a == b or mark == "." for a, mark, b, _ in dates):
            return not month_first
        # Readings come day after day, not on the same day of each month.
        firsts, seconds = len({a for a, *_ in dates}), len({b for _, _, b, _ in dates})
        if firsts == seconds:
            (a, mark, b, year), line = next(iter(dates.items()))
            raise self._error(
                f"{a:02}{mark}{b:02}{mark}{year} may have the day or the month first; "
                "set telemetry.day_first, or save dates as year-month-day",
                line,
            )
        return firsts > seconds

    def _read_times(self, day_first: bool) -> "array[float]":
        times = array("d")
        skipped = first_skipped = 0
        for line, cells in self._body():
            time = moment(self._time_text(cells), day_first)
            times.append(nan if time is None else time)
            if time is None:
                skipped, first_skipped = skipped + 1, first_skipped or line
        if skipped * 2 > len(times):
            raise self._error("this row has no time that can be read, and nor have most others", first_skipped)
        if skipped:
            what = f"{counted(skipped, 'row')} without a time"
            self.warnings.append(f"{self.path}: {what} skipped, the first at line {first_skipped}")
        known = list(islice((time for time in times if not isnan(time)), 100))
        steps = [abs(b - a) for a, b in pairwise(known)] or [0.0]
        if SERIAL_DAYS[0] < known[0] < SERIAL_DAYS[1] and median(steps) < 1 and self._has_numeric_times():
            return array("d", (round((days - SERIAL_1970) * 86400, 2) for days in times))
        return times

    def _has_numeric_times(self) -> bool:
        return not any(":" in self._time_text(cells) for _, cells in islice(self._body(), 10))

    def _runs_backwards(self, times: "array[float]") -> bool:
        forward, back = sum(b > a for a, b in pairwise(times)), sum(b < a for a, b in pairwise(times))
        if min(forward, back) > max(2, len(times) // 10):
            raise self._error("the rows are not in order of time; sort them")
        if back > forward and len(times) * len(self._columns) > MAX_REVERSED:
            raise self._error(f"the newest row is first, and it has over {MAX_REVERSED:,} values; sort it oldest first")
        return back > forward


def _layouts(separator: str, rows: list[tuple[int, list[str]]]) -> Iterator[tuple[tuple[int, int], Layout]]:
    """Each line that could be the header, with a score: the rows that fit it, then the names in it."""
    for at, (line, cells) in enumerate(rows):
        names = [valid_text(" ".join(cell.split())) for cell in cells]
        if sum(map(bool, names)) < 2 - (not names[0]) or len(names) < 2 or _time_columns([""] * len(names), cells):
            continue
        below = [cells for _, cells in rows[at + 1 :]]
        # Up to two lines of units or descriptions may stand under the names.
        columns = next(filter(None, (_time_columns(names, cells) for cells in below[:3])), None)
        if columns and any(name and quantity(name, False) is None for name in names):
            values = [at for at, name in enumerate(names) if name and at not in columns]
            fitting = sum(
                not any(row[len(names) :])
                and any(quantity(row[at], False) is not None for at in values if at < len(row))
                for row in below
            )
            if fitting:
                yield (fitting, len(values)), Layout(separator, line, names, columns)


def _time_columns(names: list[str], cells: list[str]) -> list[int] | None:
    pairs = list(enumerate(zip(names, cells, strict=False)))
    for at, (_, cell) in pairs:
        if _is_spelled_time(cell):
            beside = [other for other in (at + 1, at - 1) if 0 <= other < len(pairs)]
            if CLOCK_ONLY.fullmatch(cell):
                return [*(o for o in beside[:1] if _is_spelled_time(cells[o])), at]
            return [at, *(other for other in beside if ":" not in cell and CLOCK_ONLY.fullmatch(cells[other]))][:2]
    for at, (name, cell) in pairs:
        time = moment(cell)
        if time is not None and (TIME_NAME.search(name) or (at == 0 and time > YEAR_1973)):
            return [at]
    return None


def _is_spelled_time(cell: str) -> bool:
    return bool(LIKE_A_TIME.search(cell)) and moment(cell) is not None
