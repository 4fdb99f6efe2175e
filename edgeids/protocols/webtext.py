"""What the text of a web request contains: SQL, script, paths and commands where only values belong; credentials.

These are facts about syntax, counted as features. How much of it makes an attack is for the model to say.
Every pattern's repeats are bounded, so the time taken is linear in the text.
"""

import re
from typing import Final
from urllib.parse import unquote_to_bytes

from mypy_extensions import i64

from edgeids import catalogue
from edgeids.decode.octets import byte

_GAP: Final = rb"(?:[\s()]|/\*[^*]{0,20}\*/){1,8}"
_VALUE: Final = rb"""['"]?[\w.@-]{0,24}['"]?"""
_TOOLS: Final = (
    rb"(?:(?:wget|curl|tftp|nc|ncat|busybox|chmod|powershell|cmd(?:\.exe)?|(?:ba)?sh|cat|rm|cd|ls|ping|sleep)"
    rb"(?:\s|\$\{ifs\})[-/\w$]|(?:whoami|uname|ifconfig|ipconfig)\s?(?:$|[;|&`)#-])|id[`)]|/bin/\w)"
)

SYNTAX: Final = {
    catalogue.HTTP_SQL: rb"|".join(
        [
            rb"\bunion" + _GAP + rb"(?:all" + _GAP + rb")?select\b",
            rb"""[\d'")](?:""" + _GAP + rb")?(?:\bor\b|\band\b|\|\|)" + _GAP + rb"(?:not )?"
            rb"""(?:\d{1,12}\s?[=<>]\s?[\d(]|['"]\w{0,24}['"]\s?(?:=|like)\s?['"]|select\b|true\s?(?:--|#))""",
            rb"""[\d'")]\s?;\s?(?:select|drop|insert|update|delete|exec|declare|waitfor|shutdown)\b""",
            rb"""[=\d]\w{0,24}['"]\)?\s(?:order|group) by \d""",
            rb"=" + _VALUE + rb"""['"]\){0,3}\s?(?:--(?:\s|$|&)|#(?:$|&))""",
            rb"\b(?:pg_sleep|benchmark|extractvalue|updatexml|load_file|xp_cmdshell)\s?\(|\bwaitfor delay\b",
            rb"""(?:\band|\bor|select)\s?\(?sleep\s?\(\d|\binformation_schema\.|@@version""",
        ]
    ),
    catalogue.HTTP_SCRIPT: (
        rb"<script[\s>/]|<\w{1,12}[\s/][^<>]{0,80}\bon(?:error|load|mouseover|focus|toggle)\s?=|"
        rb"""[='"]\s?javascript:\s?(?!void)\w{1,20}[(.]|\bdocument\.cookie|['";>]\s?(?:alert|prompt|confirm)\s?[(`]"""
    ),
    catalogue.HTTP_TRAVERSAL: rb"(?:\.\.[/\\]{1,2}){3}|/etc/(?:passwd|shadow)|\b(?:win|boot)\.ini\b|/proc/self/|php://",
    catalogue.HTTP_COMMAND: (
        rb"(?:[;|`]|&&|\$\()\s?" + _TOOLS + rb"|\$\{jndi:|\(\) ?\{ ?:; ?\}|<\?php\s|"
        rb"\b(?:shell_exec|passthru|base64_decode|phpinfo)\s?\(|\bgetruntime\(\)"
    ),
    catalogue.HTTP_UPLOAD: rb"""filename="[^"\r\n]{0,120}\.(?:php\d?|phtml|jspx?|aspx?|ashx|cgi|war)[."\0;]""",
}
SENSITIVE_PATH: Final = (
    rb"/\.(?:git|svn|env|ht|ssh|bash)|\.(?:bak|old|orig|swp|sql|inc|pem|key)$|~$|"
    rb"/(?:phpmyadmin|phpinfo|wp-config|web-inf|_vti_|cgi-sys|server-status|iisadmin|msadc|iissamples)"
)
PASSWORD_FIELD: Final = rb"""(?:pass(?:word|wd)?|pwd|\bpw|\bpin)\d?\]?["']?\s?[=:]\s?["']?([^&"'\s]{1,128})"""
USER_FIELD: Final = rb"""(?:user(?:name|id)?|login|\blog|email)\]?["']?\s?[=:]\s?["']?([^&"'\s]{1,128})"""
OPAQUE_FORM: Final = rb"\A\w{1,8}=(?:[0-9a-f]{32,}|[\w+/]{48,}={0,2})\Z"

_compiled: Final[dict[bytes, re.Pattern[bytes]]] = {}


def search(pattern: bytes, text: bytes) -> re.Match[bytes] | None:
    """Compiles on first use: most captures never need these, and start-up time counts."""
    found = _compiled.get(pattern)
    if found is None:
        found = _compiled[pattern] = re.compile(pattern)
    return found.search(text)


def is_plain(data: bytes, start: i64, end: i64) -> bool:
    """Whether the text lacks the punctuation that any of the syntax needs, escaped or not."""
    previous: i64 = 0
    for at in range(start, end):
        char = byte(data, at)
        # % ' " + < ( ; | ` $ \ @ space, two dots, or the "c/" of /etc/ and /proc/
        if char in (37, 39, 34, 43, 60, 40, 59, 124, 96, 36, 92, 64, 32) or (previous << 8 | char) in (0x2E2E, 0x632F):
            return False
        previous = char
    return True


def decoded(text: bytes) -> bytes:
    """As the application would see it, in lower case. Escapes are undone twice, as careless servers do."""
    return unquote_to_bytes(unquote_to_bytes(text.replace(b"+", b" "))).lower()


def syntax_in(text: bytes) -> list[int]:
    """The counters whose syntax stands in this decoded text."""
    return [counter for counter, pattern in SYNTAX.items() if search(pattern, text)]


def credentials_in(text: bytes) -> bytes | None:
    password = search(PASSWORD_FIELD, text)
    if password is None:
        return None
    user = search(USER_FIELD, text)
    return (user[1] if user else b"") + b":" + password[1]
