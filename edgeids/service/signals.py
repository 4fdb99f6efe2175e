"""Signals only raise flags, which the loop reads between two batches of packets."""

import signal


class Signals:
    def __init__(self) -> None:
        self.stop = False
        self.reload = False
        for number, flag in ((signal.SIGTERM, "stop"), (signal.SIGINT, "stop"), (signal.SIGHUP, "reload")):
            signal.signal(number, lambda *_, flag=flag: setattr(self, flag, True))
