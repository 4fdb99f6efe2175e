"""`edgeids run`: the service, in the foreground."""

import sys
from argparse import ArgumentParser, Namespace

from edgeids.service.options import OPTIONS, add_options
from edgeids.service.signals import Signals


def configure(parser: ArgumentParser) -> None:
    add_options(parser, *OPTIONS)


def run(options: Namespace) -> int:
    signals = Signals()  # before the slow imports, during which a SIGHUP would otherwise end the process
    from edgeids.service import loading, state, systemd
    from edgeids.service.daemon import Daemon

    sys.setswitchinterval(0.001)  # capture waits this long, after each system call, for a thread that is busy
    systemd.start_logging()
    setup = loading.load(options)
    with state.holding(setup.settings.state_dir) as answer:
        daemon = Daemon(setup, lambda: loading.load(options))
        del setup  # or its model would outlive a reload
        daemon.run(signals, answer)
    return 0
