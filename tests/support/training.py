"""Running the trainer, and a small table for it."""

import numpy as np

from support import TRAINER, run


def train(*arguments):
    done = run(TRAINER, *arguments, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*arguments):
    done = run(TRAINER, *arguments)
    assert done.returncode == 1, done.stdout
    return done.stderr.splitlines()[-1]


def flows(path, rows=900):
    """`rate` tells a flood, and `peers` a scan. `twin` repeats `rate`; the rest is noise, and `id` is a leak."""
    numbers = np.random.default_rng(1)
    lines = ["id,proto,hum,rate,twin,hiss,peers,buzz,label"]
    for at in range(rows):
        label = "Normal" if at < rows * 0.6 else "Flood" if at < rows * 0.85 else "Scan"
        hum, rate, hiss, peers, buzz = numbers.random(5)
        rate, peers = rate + 5 * (label == "Flood"), peers + 5 * (label == "Scan")
        proto = numbers.choice(["tcp", "udp"])
        lines.append(f"{at},{proto},{hum:.4f},{rate:.4f},{2 * rate:.4f},{hiss:.4f},{peers:.4f},{buzz:.4f},{label}")
    path.write_text("\n".join(lines) + "\n")
    return path
