"""Opens what `fit` and `select` learn from: labelled windows, a site's own windows, or a table."""

import json
from argparse import Namespace
from typing import NamedTuple

from edgeids.errors import InputError
from edgeids.exports import saved
from edgeids.models.bundle import Manifest, Source
from edgeids_trainer.cli.options import table_from
from edgeids_trainer.datasets.problem import Problem, draw
from edgeids_trainer.datasets.site import SiteProblem
from edgeids_trainer.datasets.store import Windows
from edgeids_trainer.datasets.task import Task
from edgeids_trainer.recipe import ModelRecipe

UNKNOWN = "not stated"


class Data(NamedTuple):
    problem: Problem
    sources: list[Source]
    files: dict[str, bytes]  # that a bundle needs beside its model


def is_site(options: Namespace) -> bool:
    return bool((options.data / saved.INDEX).is_file())


def open_data(options: Namespace, recipe: ModelRecipe, earlier: Manifest | None = None) -> Data:
    """`earlier` is a network to be fine-tuned, whose features and classes are kept."""
    if earlier and (options.dataset or is_site(options)):
        raise InputError("--from needs labelled windows, from `edgeids-train extract`")
    if options.dataset:
        from edgeids_trainer.tables.protocols import split  # pandas takes a while to load

        table = split(table_from(options, options.data), recipe, clean=True, most_rows=options.rows)
        preparation = json.dumps(table.preparation.describe()).encode()
        return Data(table.problem, [Source(options.data.name, UNKNOWN)], {"preparation.json": preparation})
    if options.data.is_file():
        raise InputError(f"{options.data} is not a folder of windows; if it is a table, add --dataset table")
    problem: Problem
    if is_site(options):
        if not recipe.is_novelty or recipe.selector:
            raise InputError(f"{options.data} has no labels, so it needs a recipe such as `site`, with no selection")
        problem, sources = SiteProblem(options.data), [Source("the site's own windows", UNKNOWN)]
    else:
        windows = Windows(options.data)
        problem = Task(windows, recipe.normal_weight, earlier.classes if earlier else [])
        problem = problem.only(earlier.features) if earlier else problem
        sources = list(dict.fromkeys([*(earlier.sources if earlier else []), *windows.index.sources]))
    if options.rows:
        problem = problem.on(draw(problem.training, options.rows, recipe.seed), problem.validation)
    return Data(problem, sources, {})
