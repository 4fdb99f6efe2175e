"""`edgeids run`: the service, in the foreground."""

from argparse import ArgumentParser, Namespace

from edgeids.service.options import OPTIONS, add_options
from edgeids.service.signals import Signals


def configure(parser: ArgumentParser) -> None:
    add_options(parser, *OPTIONS)


def run(options: Namespace) -> int:
    signals = Signals()  # before the slow imports, during which a SIGHUP would otherwise end the process
    from edgeids.service import loading, state, systemd
    from edgeids.service.daemon import Daemon

    systemd.start_logging()
    setup = loading.load(options)
    with state.holding(setup.settings.state_dir) as answer:
        daemon = Daemon(setup, lambda: loading.load(options))
        del setup  # or its model would outlive a reload
        daemon.run(signals, answer)
    return 0
