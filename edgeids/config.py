"""Typed settings, read from YAML. `config.yaml` documents them."""

import socket
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from edgeids.errors import InputError
from edgeids.features.traffic import Sizes

Size = Annotated[int, Meta(ge=256, le=1 << 22)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Tables(Section, frozen=True):
    flows: Size = Sizes().flows
    devices: Size = Sizes().devices
    contacts: Size = Sizes().contacts


class Settings(Section, frozen=True):
    sensor: str = field(default_factory=socket.gethostname)
    model: str = "network"
    tables: Tables = Tables()


def load_settings(path: Path | None) -> Settings:
    if path is None:
        return Settings()
    import yaml

    try:
        return msgspec.convert(yaml.safe_load(path.read_bytes()) or {}, Settings)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}") from None
