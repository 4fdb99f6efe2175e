"""Recipes: YAML files that hold every choice behind a set of windows or a model."""

from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import yaml
from msgspec import Meta, Struct

from edgeids.errors import InputError

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, lt=1)]


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class LabUse(Part, frozen=True):
    scenes: Count  # for training
    held_out_scenes: Count  # for validation, and again for testing
    held_out_plants: Count  # likewise
    held_out_tools: list[str]
    windows_per_scene: Count  # of each class


class WindowsRecipe(Part, frozen=True):
    seed: int
    lab: LabUse
    windows_per_capture: Count
    signs: dict[str, dict[str, Annotated[float, Meta(gt=0)]]]  # by class: features, and how much of each
    teach_unsigned: bool = True


class NetworkRecipe(Part, frozen=True, kw_only=True):
    row_units: Count = 96
    filters: Count = 48
    lstm_units: Count = 24
    dense_units: Count = 64
    dropout: Share = 0
    feature_dropout: Share = 0
    epochs: Count
    batch: Count
    learning_rate: Annotated[float, Meta(gt=0)]
    weight_decay: Annotated[float, Meta(ge=0)] = 0


class ForestRecipe(Part, frozen=True):
    features: Count  # chosen by deep feature selection
    trees: Count
    leaves: Annotated[int, Meta(ge=2)]


class ModelRecipe(Part, frozen=True):
    name: str
    seed: int
    normal_weight: Annotated[float, Meta(gt=0)]  # how much worse a false alert is than a miss
    false_alert_budget: Share  # of the innocent validation examples
    lowest_threshold: Share
    network: NetworkRecipe | None = None
    forest: ForestRecipe | None = None

    def __post_init__(self) -> None:
        if (self.network is None) == (self.forest is None):
            raise ValueError("it needs either `network` or `forest`")


R = TypeVar("R", WindowsRecipe, ModelRecipe)


def load_recipe(name: str, kind: type[R]) -> R:
    """A shipped recipe by its name, or any other by its path."""
    package = Path(__file__).parent
    shipped = [folder / "recipes" / f"{name}.yaml" for folder in (package, package.parent)]  # installed; a checkout
    path = next((path for path in shipped if path.is_file()), Path(name))
    try:
        return msgspec.convert(yaml.safe_load(path.read_bytes()), kind)
    except OSError as error:
        raise InputError(f"the recipe {name} cannot be read: {error.strerror}") from None
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise InputError(f"the recipe {path} is wrong: {error}") from None
