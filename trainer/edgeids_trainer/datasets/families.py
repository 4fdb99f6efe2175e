"""From what people call an attack, in a folder's name or a manifest, to its class."""

import re

from edgeids.models.bundle import CLASSES, NORMAL

# The first that matches wins. These cover the names of Edge-IIoTset's 14 attacks.
WORDS = {
    NORMAL: r"^(normal|benign|innocent|clean)( traffic)?$",
    "mqtt-abuse": r"\bmqtt\b",
    "ics-abuse": r"\b(ics|modbus)\b",
    "dos": r"\b(d?dos|floods?|flooding)\b",
    "mitm": r"\b(mitm|spoof\w*|man in the middle)\b",
    "recon": r"\b(recon\w*|\w*scan\w*|fingerprint\w*|sweeps?)\b",
    "bruteforce": r"\b(brute ?force|passwords?|guessing)\b",
    "injection": r"\b(injections?|sqli?|xss|upload\w*)\b",
    "malware": r"\b(malware|backdoors?|ransomware|botnets?|mirai)\b",
}
KNOWN = ", ".join(WORDS)


def class_of(name: str) -> str | None:
    if name.lower() in CLASSES:
        return name.lower()
    words = " ".join(re.findall(r"[a-z]+", name.lower()))
    return next((label for label, pattern in WORDS.items() if re.search(pattern, words)), None)
