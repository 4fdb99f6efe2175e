"""Recipes: YAML files that hold every choice behind a set of windows or a model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
import yaml
from msgspec import Meta, Struct

from edgeids.catalogue import ROWS
from edgeids.errors import InputError
from edgeids.models.bundle import Pooling
from edgeids.models.forest import MAX_TREES

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, lt=1)]
Units = Annotated[int, Meta(ge=1, le=4096)]
Step = Literal["median", "iqr-cap", "log", "min-max", "z-score", "quantile", "row-ranks"]
Method = Literal["deep", "deep-cnn", "deep-bilstm", "mutual-information", "mrmr", "genetic", "spider-monkey"]
Architecture = Literal[
    "cnn-bilstm-attention", "cnn-ah-bilstm", "lstm-cnn-attention", "dae-dffnn", "bilstm-ae", "cnn-bilstm"
]
METHODS = get_args(Method)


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


class PreparationRecipe(Part, frozen=True):
    """For tables. Device windows come scaled and windowed, as the gateway makes them."""

    encoding: Literal["ordinal", "one-hot"] = "ordinal"
    steps: tuple[Step, ...] = ("median", "log", "z-score")
    smote: Annotated[int, Meta(ge=0, le=1_000_000)] = 0  # the size to which small classes are lifted
    class_weights: Annotated[float, Meta(ge=0, le=1)] = 0  # 1 makes every class count alike
    window: Annotated[int, Meta(ge=1, le=ROWS)] = 1


class SelectionRecipe(Part, frozen=True):
    method: Method
    features: Count | None = None  # what a ranking keeps; the least that a search keeps
    sample: Annotated[int, Meta(ge=20)] | None = None  # training rows that it looks at
    rounds: bool = True  # deep selection drops the weakest features bit by bit
    population: Annotated[int, Meta(ge=4, le=10_000)] = 20
    generations: Count = 20


class NetworkRecipe(Part, frozen=True, kw_only=True):
    architecture: Architecture = "cnn-bilstm-attention"
    variant: Annotated[int, Meta(ge=1, le=9)] = 9  # of lstm-cnn-attention
    steps: Annotated[int, Meta(ge=1, le=64)] = 4  # a lone row's features are folded into a sequence this long
    row_units: Units = 96
    filters: Units = 48
    lstm_units: Units = 24
    dense_units: Units = 64
    dropout: Share = 0
    feature_dropout: Share = 0
    pretraining_epochs: Annotated[int, Meta(ge=0)] = 0  # of an autoencoder, without labels
    epochs: Count
    patience: Count | None = None  # epochs without a better validation loss, after which training stops
    batch: Count
    learning_rate: Annotated[float, Meta(gt=0)]
    weight_decay: Annotated[float, Meta(ge=0)] = 0
    novelty_margin: Annotated[float, Meta(ge=1)] | None = None  # makes it a novelty score, and widens its tolerance
    novelty_pooling: Pooling = "worst"  # the feature that is furthest out, or the mean error of all
    novelty_floor: Annotated[float, Meta(gt=0)] = 0.1  # in input units, so that what never moved is no hair trigger

    def __post_init__(self) -> None:
        if (self.novelty_margin or self.pretraining_epochs) and self.architecture not in ("bilstm-ae", "dae-dffnn"):
            raise ValueError("`novelty_margin` and `pretraining_epochs` need an autoencoder: bilstm-ae or dae-dffnn")


class ForestRecipe(Part, frozen=True):
    trees: Annotated[int, Meta(ge=1, le=MAX_TREES)]
    leaves: Annotated[int, Meta(ge=2)]
    features: Count | None = None  # short for deep selection of this many


class Paper(Part, frozen=True):
    """What a paper did with its data, and what it reported."""

    classes: Literal["binary", "multiclass"] = "multiclass"
    test_share: Annotated[float, Meta(gt=0, lt=1)] = 0.2
    oversamples_first: bool = False  # before it splits
    figures: dict[str, dict[str, dict[str, float]]] = {}  # by data set, classes and measure


class ModelRecipe(Part, frozen=True):
    name: str
    seed: Annotated[int, Meta(ge=0, lt=1 << 32)] = 1
    normal_weight: Annotated[float, Meta(gt=0)] = 2  # how much worse a false alert is than a miss
    false_alert_budget: Share = 0.01  # of the innocent validation examples
    lowest_threshold: Share = 0.6
    preparation: PreparationRecipe = PreparationRecipe()
    selection: SelectionRecipe | None = None
    network: NetworkRecipe | None = None
    forest: ForestRecipe | None = None
    classifier: Literal["tree", "knn", "logistic", "bayes"] | None = None
    paper: Paper = Paper()

    def __post_init__(self) -> None:
        if [self.network, self.forest, self.classifier].count(None) != 2:
            raise ValueError("it needs exactly one of `network`, `forest` and `classifier`")

    @property
    def selector(self) -> SelectionRecipe | None:
        features = self.forest and self.forest.features
        return self.selection or (SelectionRecipe("deep", features) if features else None)

    @property
    def is_novelty(self) -> bool:
        return bool(self.network and self.network.novelty_margin)

    @property
    def is_binary(self) -> bool:
        return self.paper.classes == "binary" or self.is_novelty


R = TypeVar("R", WindowsRecipe, ModelRecipe)


def _change(values: Any, change: str) -> None:
    path, equals, text = change.partition("=")
    *sections, key = path.strip().split(".")
    for section in sections:
        if isinstance(values, dict):
            values[section] = values.get(section) or {}
            values = values[section]
    if not equals or not isinstance(values, dict):
        raise InputError(f"--set {change}: write it as KEY=VALUE or SECTION.KEY=VALUE, such as network.epochs=5")
    values[key] = yaml.safe_load(text)


def load_recipe(name: str, kind: type[R], changes: Sequence[str] = ()) -> R:
    """A shipped recipe by its name, or any other by its path. Each change reads like `network.epochs=5`."""
    package = Path(__file__).parent
    folders = package / "recipes", package.parent / "recipes"  # installed; a checkout
    shipped = {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}
    path = shipped.get(name, Path(name))
    try:
        values = yaml.safe_load(path.read_bytes())
        for change in changes:
            _change(values, change)
        return msgspec.convert(values, kind, strict=False)  # YAML takes 1e-3 for text
    except OSError as error:
        raise InputError(
            f"the recipe {name} cannot be read: {error.strerror}; these ship: {', '.join(shipped)}"
        ) from None
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise InputError(f"the recipe {path} is wrong: {error}") from None
