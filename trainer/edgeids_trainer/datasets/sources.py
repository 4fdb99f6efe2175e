"""Finds the examples in what the user names: a manifest, a folder of classes, Edge-IIoTset's folders, or the lab's."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edgeids.errors import InputError
from edgeids.models.bundle import FLOODED, NORMAL, Source
from edgeids_trainer.compose.scenes import Scene, draw_scenes
from edgeids_trainer.datasets.examples import TEST, TRAIN, VALIDATION, Attack, LabelledCapture
from edgeids_trainer.datasets.families import KNOWN, class_of
from edgeids_trainer.datasets.manifest import read_manifest
from edgeids_trainer.lab.plant import INDEX
from edgeids_trainer.recipe import WindowsRecipe

CAPTURE_NAME = re.compile(r"\.(pcap|pcapng|cap)\d*(\.gz|\.zst)?$", re.IGNORECASE)
LAB = Source("edgeids lab", "made by `edgeids-train lab`; model-labelled by construction")


class Examples(NamedTuple):
    captures: list[LabelledCapture]
    scenes: list[Scene]

    def only(self, *splits: str) -> "Examples":
        return Examples([c for c in self.captures if c.split in splits], [s for s in self.scenes if s.split in splits])

    def sources(self) -> list[Source]:
        return [*[LAB] * bool(self.scenes), *dict.fromkeys(capture.source for capture in self.captures)]


def _class_folders(folder: Path) -> list[LabelledCapture]:
    """The class is the outermost folder that names one, or else the file's own name, as in Edge-IIoTset.

    No attacker is named, so it is whichever device shows the class's signs. Other traffic does not get the label.
    """
    captures = []
    for path in sorted(path for path in folder.rglob("*") if CAPTURE_NAME.search(path.name) and path.is_file()):
        names = [*path.relative_to(folder).parts[:-1], CAPTURE_NAME.sub("", path.name)]
        if any(name.startswith(".") for name in names):
            continue
        label = next(filter(None, map(class_of, names)), None)
        if label is None:
            raise InputError(f"{path} has no class: name its folder one of {KNOWN}")
        labels = {NORMAL: [], "dos": ["dos", FLOODED]}.get(label, [label])
        captures.append(
            LabelledCapture(path, [Attack(each, [], []) for each in labels], Source(folder.name, "not stated"))
        )
    if not captures:
        raise InputError(f"{folder} holds no capture (.pcap, .pcapng or .cap) and no lab recordings")
    return captures


def _scenes(plants: list[Path], backgrounds: list[Path], recipe: WindowsRecipe) -> list[Scene]:
    """Whole plants and tools are held out, and only training scenes are laid over real captures."""
    lab = recipe.lab
    held = min(lab.held_out_plants, len(plants) // 3)
    training = plants[: len(plants) - 2 * held]
    scenes = draw_scenes(training, lab.scenes, recipe.seed, TRAIN, backgrounds, lab.held_out_tools)
    if held:
        scenes += draw_scenes(plants[-2 * held : -held], lab.held_out_scenes, recipe.seed, VALIDATION, [], [])
        scenes += draw_scenes(plants[-held:], lab.held_out_scenes, recipe.seed, TEST, [], [])
    return scenes


def find_examples(paths: Sequence[Path], recipe: WindowsRecipe) -> Examples:
    captures, plants = [], []
    for path in paths:
        if not path.is_dir():
            captures += read_manifest(path)
        elif indexes := sorted(path.glob(f"*/{INDEX}")):
            plants += [index.parent for index in indexes]
        elif manifests := sorted(path.glob("manifest.[ct]sv")):  # its marks, such as `test`, must not be passed over
            captures += read_manifest(manifests[0])
        else:
            captures += _class_folders(path)
    backgrounds = [capture.path for capture in captures if capture.split == TRAIN and not capture.attacks]
    return Examples(captures, _scenes(plants, backgrounds, recipe) if plants else [])
