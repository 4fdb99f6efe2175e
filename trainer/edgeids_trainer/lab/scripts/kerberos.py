"""Logins to the lab's Kerberos server, with MIT's `kinit`."""

import subprocess
from random import Random

from edgeids_trainer.lab import layout
from edgeids_trainer.lab.scripts import word


def log_in(rng: Random, count: int, wrong: int = 0, strangers: int = 0) -> None:
    """`wrong` and `strangers` are percentages: of wrong passwords, and of user names that do not exist."""
    for _ in range(count):
        user = word(rng) if rng.randrange(100) < strangers else layout.USER
        password = word(rng) if rng.randrange(100) < wrong else layout.PASSWORD
        subprocess.run([*layout.KERBEROS, "kinit", user], input=password, text=True, capture_output=True)
