"""The `baseline` section of the settings."""

from typing import Annotated

from msgspec import Meta, Struct

from edgeids.errors import InputError

FILE_NAME = "baseline.db"  # in the state folder
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
LONGEST_S = 366 * 86400


def seconds(text: str | float) -> float:
    """A duration as people type it: 90, 90s, 10m, 1.5h or 7d."""
    typed = str(text).strip().lower()
    try:
        value = float(typed[:-1]) * UNITS[typed[-1]] if typed[-1:] in UNITS else float(typed)
    except ValueError:
        raise InputError(
            f"'{text}' is not a duration: write seconds, or a number with s, m, h or d, as in 10m"
        ) from None
    if not 0 < value <= LONGEST_S:
        raise InputError(f"a duration must be more than 0 and at most 366 days, which '{text}' is not")
    return value


class BaselineSettings(Struct, frozen=True, forbid_unknown_fields=True):
    enabled: bool = True
    learn_for: str | float = "7d"  # of observed traffic
    max_devices: Annotated[int, Meta(ge=16, le=1 << 20)] = 10_000
    max_habits: Annotated[int, Meta(ge=256, le=1 << 22)] = 100_000  # operations, ranges, topics and services

    def __post_init__(self) -> None:
        try:
            seconds(self.learn_for)
        except InputError as error:
            raise ValueError(f"learn_for: {error}") from None
