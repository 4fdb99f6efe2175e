"""The command-line options that `run`, `check`, `status` and `watch` share, laid over the settings file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from edgeids.config import DEFAULT_FILE, Interface, Settings, load_settings
from edgeids.errors import InputError

OPTIONS = {
    "interface": ("NAME", "an interface to listen on; give it again for each other one"),
    "mqtt": ("URL", "the broker, as mqtt://HOST[:PORT] or mqtts://HOST[:PORT]"),
    "model": ("NAME|DIR", "network, forest, or a bundle's folder"),
    "profile": ("NAME", "a firmware profile, in place of the one for this board"),
    "state-dir": ("DIR", "where the journal is kept"),
}


def add_options(parser: ArgumentParser, *names: str) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help=f"settings; by default {DEFAULT_FILE}, if it exists"
    )
    parser.set_defaults(**{name.replace("-", "_"): None for name in OPTIONS})
    for name in names:
        metavar, purpose = OPTIONS[name]
        action = "append" if name == "interface" else "store"
        parser.add_argument(f"--{name}", action=action, metavar=metavar, help=purpose)


def config_file(options: Namespace) -> Path | None:
    try:
        return options.config or (DEFAULT_FILE if DEFAULT_FILE.exists() else None)
    except PermissionError:
        raise InputError(f"{DEFAULT_FILE} is closed to this user; use sudo, or give --config FILE") from None


def settings_from(options: Namespace) -> Settings:
    settings = load_settings(config_file(options), options.profile)
    try:
        interfaces = tuple(map(Interface, options.interface or ())) or settings.capture.interfaces
    except ValueError as error:
        raise InputError(f"--interface: {error}") from None
    return replace(
        settings,
        capture=replace(settings.capture, interfaces=interfaces),
        mqtt=settings.mqtt.at(options.mqtt),
        model=options.model or settings.model,
        state_dir=Path(options.state_dir or settings.state_dir).absolute(),
    )
