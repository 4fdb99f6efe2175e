"""`edgeids-train reproduce`: a paper's figure beside ours, by the paper's protocol and by a clean one."""

import json
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from msgspec.structs import replace

from edgeids.text import counted, printable
from edgeids_trainer.checkpoints import checkpoints, remembered
from edgeids_trainer.cli.options import add_table, add_training, recipe_from, table_from
from edgeids_trainer.cluster import workers
from edgeids_trainer.datasets.examples import warn
from edgeids_trainer.evaluation.metrics import TITLES, measure
from edgeids_trainer.evaluation.plots import draw_sheet
from edgeids_trainer.fitting import fit
from edgeids_trainer.recipe import ModelRecipe
from edgeids_trainer.tables.audit import audit, duplicates, is_grouped
from edgeids_trainer.tables.protocols import Split, split

PROTOCOLS = {"paper_protocol": "paper's protocol", "clean": "clean"}
QUICK_ROWS = 40_000
QUICK_SMOTE = 4000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a paper's recipe, such as dae-dffnn, or a file")
    add_table(parser, required=True)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the data set's folder, or one file")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the plots (default: reproduced/RECIPE-NAME)")
    parser.add_argument("--quick", action="store_true", help=f"use a sample of {QUICK_ROWS:,} rows")
    parser.add_argument("--json", action="store_true", help="end with a line of JSON")
    parser.add_argument("--keep-leaks", action="store_true", help="let the paper's protocol see the identifiers")
    add_training(parser)


def _trial(data: Split, recipe: ModelRecipe, keep: Path, plot: Path, title: str) -> dict[str, Any]:
    started = perf_counter()
    trained = fit(data.problem, recipe, keep)
    truth, scores = data.problem.labels[data.test], trained.probabilities(data.test)
    draw_sheet(plot, title, trained, truth, scores)
    return measure(truth, scores.argmax(axis=1), len(data.problem.classes)) | {
        "split": data.method,
        "training_rows": len(data.problem.training),
        "test_rows": len(data.test),
        "features": len(trained.problem.features),
        "seconds": round(perf_counter() - started),
    }


def _print_table(claimed: dict[str, float], results: dict[str, dict[str, Any]]) -> None:
    print(f"\n{'':20}{'paper':>8}" + "".join(f"{title:>18}" for title in PROTOCOLS.values()))
    for key, title in TITLES.items():
        theirs = f"{claimed[key]:.2%}" if key in claimed else "-"
        print(f"{title:20}{theirs:>8}" + "".join(f"{result[key]:18.2%}" for result in results.values()))
    for key in "split", "training_rows", "test_rows", "features":
        print(f"{key.replace('_', ' '):28}" + "".join(f"{result[key]:>18}" for result in results.values()))


def run(options: Namespace) -> int:
    recipe, rows = recipe_from(options), options.rows
    if options.quick:
        smaller = replace(recipe.preparation, smote=min(recipe.preparation.smote, QUICK_SMOTE))
        recipe, rows = replace(recipe, preparation=smaller), rows or QUICK_ROWS
    out = options.out or Path("reproduced", f"{Path(options.recipe).stem}-{options.dataset}")
    table = table_from(options, options.data)
    classes = "binary" if recipe.is_binary else "multiclass"
    heading = f"{recipe.name} on {table.name}, {classes}"
    print(printable(f"{heading}: {counted(len(table.labels), 'row')}, {duplicates(table):.0%} of them duplicates"))
    if table.leaks:
        print(printable(f"Identifiers, left out{' of the clean run' * options.keep_leaks}: {', '.join(table.leaks)}"))
    for telltale in audit(table):
        warn(str(telltale))
    if recipe.preparation.window > 1 and is_grouped(table):
        warn("the rows are grouped by class; unless that is their order in time, windows flatter both protocols")
    results = {}
    with workers(options.cluster, options.jobs), checkpoints(out, recipe, rows, options.keep_leaks) as keep:
        for key, title in PROTOCOLS.items():
            is_clean = key == "clean"
            source = table_from(options, options.data, True) if options.keep_leaks and not is_clean else table
            data = split(source, recipe, is_clean, rows)
            folder = keep / f"{key}-{data.problem.digest()}"
            trial = partial(_trial, data, recipe, folder, out / f"{key}.png", f"{heading}, {title}")
            results[key] = remembered(folder / "result.json", trial)
        claimed = recipe.paper.figures.get(table.name, {}).get(classes, {})
        line = json.dumps(results | {"paper": claimed})
        (out / "scores.json").write_text(line + "\n")
    _print_table(claimed, results)
    print(f"\nThe plots are in {out}")
    if options.json:
        print(line)
    return 0
