"""Options that several subcommands share."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from edgeids.errors import InputError
from edgeids_trainer.recipe import ModelRecipe, load_recipe
from edgeids_trainer.tables.layouts import LAYOUTS

if TYPE_CHECKING:
    from edgeids_trainer.tables.table import Table


def count(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("it must be at least 1")
    return int(text)


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: one for each core)")
    parser.add_argument("--cluster", metavar="URL", help="work on dask://HOST:PORT or ray://HOST:PORT instead")


def add_table(parser: ArgumentParser, required: bool) -> None:
    parser.add_argument(
        "--dataset",
        type=str.lower,
        choices=LAYOUTS,
        required=required,
        metavar="NAME",
        help=f"{', '.join(LAYOUTS)}; the last is any CSV or Parquet with a label column",
    )
    parser.add_argument("--label", metavar="COLUMN", help="the label's column, if it is not the usual one")
    parser.add_argument("--normal", metavar="VALUE", help="the label of normal rows, unless normal, benign or 0")


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="a folder from `extract` or `edgeids export windows`; with --dataset, a table or its folder",
    )
    add_table(parser, required=False)


def add_training(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change the recipe, as in network.epochs=5"
    )
    parser.add_argument("--classes", choices=("binary", "multiclass"), help="for a table (default: the recipe's)")
    parser.add_argument("--rows", type=count, metavar="N", help="learn from a sample of this many rows")
    parser.add_argument("--backend", choices=("tensorflow", "jax"), help="what Keras runs on (default: tensorflow)")
    add_workers(parser)


def recipe_from(options: Namespace, default: str = "network") -> ModelRecipe:
    """It sets Keras's back end too, so call it before Keras is imported."""
    if options.backend == "jax" and not find_spec("jax"):
        raise InputError("--backend jax needs edgeids's `jax` extra")
    os.environ["KERAS_BACKEND"] = options.backend or os.environ.get("KERAS_BACKEND", "tensorflow")
    classes = [f"paper.classes={options.classes}"] if options.classes else []
    recipe = load_recipe(options.recipe or default, ModelRecipe, [*options.set, *classes])
    if recipe.is_novelty and options.classes == "multiclass":
        raise InputError("a novelty score tells normal from novel, and names no class")
    return recipe


def table_from(options: Namespace, place: Path, keep_leaks: bool = False) -> "Table":
    from edgeids_trainer.tables.table import Table  # pandas takes a while to load

    return Table(options.dataset, place, options.label, options.normal, keep_leaks)
