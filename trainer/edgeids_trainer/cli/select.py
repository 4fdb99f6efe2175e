"""`edgeids-train select`: prints the features that a selector chooses."""

from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from edgeids.catalogue import COLUMN, FEATURES
from edgeids.errors import InputError
from edgeids.text import printable
from edgeids_trainer.cli.data import is_site, open_data
from edgeids_trainer.cli.options import add_data, add_training, count, recipe_from
from edgeids_trainer.cluster import workers
from edgeids_trainer.recipe import METHODS, SelectionRecipe


def configure(parser: ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--recipe", metavar="NAME|FILE", help="default: forest")
    parser.add_argument("--method", choices=METHODS, help="default: the recipe's")
    parser.add_argument("--keep", type=count, metavar="N", help="how many features; for a search, the fewest")
    add_training(parser)


def run(options: Namespace) -> int:
    if is_site(options):
        raise InputError(f"{options.data} has no labels, and a selector needs them")
    recipe = recipe_from(options, "forest")
    selector = recipe.selector or SelectionRecipe("deep")
    selector = replace(selector, method=options.method or selector.method, features=options.keep or selector.features)
    problem = open_data(options, recipe).problem
    from edgeids_trainer.selection.choose import choose  # scikit-learn takes a while to load

    with workers(options.cluster, options.jobs):
        chosen = choose(problem, selector, recipe.seed)
    for name, score in chosen.items():
        meaning = FEATURES[COLUMN[name]].meaning if problem.kind == "traffic" else ""
        print(printable(f"{score:7.4f}  {name:30} {meaning}".rstrip()))
    return 0
