"""Wording for people: numbers, durations, and text from the network made safe to show."""


def printable(text: str, limit: int | None = None) -> str:
    """Spell out control characters, so that the text cannot steer a terminal or forge a log line."""
    if limit is not None and len(text) > limit:
        text = text[:limit] + "..."
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(number: float, noun: str, plural: str = "") -> str:
    whole = round(number)
    return f"{whole:,} {noun if whole == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
