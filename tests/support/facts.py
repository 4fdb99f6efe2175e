"""The facts that a capture gives, for tests of the parsers."""

from edgeids.features.traffic import Sizes, Traffic
from edgeids.sources.captures import Capture


def facts_of(path, kind, topics=(), every=True, watch=True):
    """With `every`, a message is stated even if one like it just was."""
    traffic = Traffic(Sizes(1024, 256, 1024), 12345)
    if watch:
        traffic.watch()
    if every:
        traffic.tally.watch.repeat = 0
    traffic.want_topics(list(topics))
    facts = []
    for frames in Capture(path, print):
        while traffic.consume(frames):
            facts += traffic.take()[1]
    traffic.flush()
    assert not traffic.faults, traffic.last_fault
    return [fact for fact in facts + traffic.take()[1] if isinstance(fact, kind)]
