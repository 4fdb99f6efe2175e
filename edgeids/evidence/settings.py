"""The `evidence` section of the settings."""

from typing import Annotated

from msgspec import Meta

from edgeids.section import Section

FOLDER = "evidence"  # in the state folder


class EvidenceSettings(Section, frozen=True):
    enabled: bool = True
    buffer_mb: Annotated[int, Meta(ge=1, le=4096)] = 4
    file_kb: Annotated[int, Meta(ge=256, le=16384)] = 1024
    quota_mb: Annotated[int, Meta(ge=1, le=1 << 20)] = 200

    def __post_init__(self) -> None:
        if self.file_kb > self.quota_mb << 10:
            raise ValueError("file_kb is more than the whole of quota_mb")
