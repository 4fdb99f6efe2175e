"""Times and numbers as spreadsheets and loggers spell them."""

import re
from contextlib import suppress
from datetime import datetime, timezone
from unicodedata import normalize

from edgeids.telemetry.payloads import LARGEST, number

NUMERIC_DATE = re.compile(r"\s*(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
LIKE_A_TIME = re.compile(r"\d:\d\d|\d([-/.])\d\d?\1\d|\d[-\s.]*[A-Za-z]{3}.*\d\d|[A-Za-z]{3}.*\d.*\d{4}|\d{8}T\d")
DECIMAL_COMMA = re.compile(r",(\d\d?|\d{4,})(?![\d.,])|(?<![\d.,])0,|\d{4},|\.\d{3},\d|\.\d{3}\.")
DECIMAL_POINT = re.compile(r"\.(\d\d?|\d{4,})(?![\d.,])|(?<![\d.,])0\.|\d{4}\.|,\d{3}\.\d|,\d{3},")
QUANTITY = re.compile(
    r"([-+]?[\d.,]*\d(?:[eE][-+]?\d+)?)(?:(?:[%°]|[^\W\d])(?:[%°/23]|[^\W\d])*)?"
)  # a number, perhaps with a unit
TIDY = str.maketrans("\u2212\u2013", "--", " '\u2019")
YEAR_1973 = 1e8
YEAR_5138 = 1e11


def moment(text: str, day_first: bool = False) -> float | None:
    """Seconds since 1970, from a date and time (in UTC unless it says), or a count of seconds, ms, µs or ns."""
    with suppress(ValueError):
        count = float(text.replace(",", "."))
        return next((count / unit for unit in (1, 1e3, 1e6, 1e9) if 0 <= count / unit < YEAR_5138), None)
    text = text.replace("Z+", "+").replace("Z-", "-")  # Mosquitto 2.0 writes local time, then Z, then the offset
    try:
        when = datetime.fromisoformat(text)
    except ValueError:
        if len(text) > 64 or not LIKE_A_TIME.search(text):
            return None
        from dateutil import parser

        try:
            day_first = day_first and bool(NUMERIC_DATE.match(text))
            when = parser.parse(text, default=datetime(1970, 1, 1), dayfirst=day_first, tzinfos=_zone)
            when.utcoffset()
        except (ValueError, ArithmeticError):
            return None
    return (when if when.tzinfo else when.replace(tzinfo=timezone.utc)).timestamp()


def _zone(_name: str | None, offset: int | None) -> int:
    """A zone's letters alone mean different things in different countries."""
    return offset or 0


def _tidy(text: str) -> str:
    text = normalize("NFKC", text).translate(TIDY)
    return "-" + text.strip("()-") if text.endswith("-") or (text.startswith("(") and text.endswith(")")) else text


def quantity(text: str, decimal_comma: bool) -> float | None:
    value = None if decimal_comma and "." in text else number(text)
    if value is None and (match := QUANTITY.fullmatch(_tidy(text))):
        value = number(match[1].replace(".", "").replace(",", ".") if decimal_comma else match[1].replace(",", ""))
    return value if value is not None and -LARGEST < value < LARGEST else None
