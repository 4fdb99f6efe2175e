"""MQTT topic filters, as one regular expression: it is tried on every message."""

import re
from collections.abc import Callable, Iterable


def matcher(filters: Iterable[str]) -> Callable[[str], bool]:
    match = re.compile("|".join(map(_pattern, filters)), re.DOTALL).fullmatch
    return lambda topic: match(topic) is not None


def _pattern(topic_filter: str) -> str:
    levels = [{"+": "[^/]*", "#": ".*"}.get(level, re.escape(level)) for level in topic_filter.split("/")]
    pattern = "/".join(levels[:-1]) + "(?:/.*)?" if topic_filter.endswith("/#") else "/".join(levels)
    return r"(?!\$)" + pattern if topic_filter.startswith(("+", "#")) else pattern  # no wildcard reaches $SYS
