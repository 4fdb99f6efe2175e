"""`edgeids-train evaluate`: writes a model card."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from joblib import Parallel, delayed
from msgspec.structs import replace

from edgeids.errors import InputError
from edgeids.models import bundle
from edgeids_trainer.datasets.examples import TEST, TRAIN, VALIDATION, Example, warn
from edgeids_trainer.datasets.sources import find_examples
from edgeids_trainer.evaluation.trial import run_trial
from edgeids_trainer.progress import progress
from edgeids_trainer.recipe import WindowsRecipe, load_recipe


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE", help="labelled captures, as for `extract`")
    parser.add_argument("--model", default="network", metavar="NAME|DIR")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets card.md, plots and scores.json")
    parser.add_argument("--use", choices=(TRAIN, VALIDATION, TEST), help="default: test, or all if none is so marked")
    parser.add_argument("--recipe", default="windows", metavar="NAME|FILE")
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: one for each core)")


def run(options: Namespace) -> int:
    manifest = bundle.load(options.model).manifest
    recipe = replace(load_recipe(options.recipe, WindowsRecipe), teach_unsigned=False)
    everything = find_examples(options.sources, recipe)
    chosen = everything.only(options.use or TEST)
    if not any(chosen):
        if options.use:
            raise InputError(f"no example is marked {options.use}")
        warn(f"no example is marked {TEST}, so all are used; a model flatters itself on what it was trained on")
        chosen = everything
    examples: list[Example] = [*chosen.captures, *chosen.scenes]
    trials = []
    with progress("Evaluating", len(examples)) as step:
        jobs = (delayed(run_trial)(example, options.model, recipe) for example in examples)
        for trial in Parallel(options.jobs, return_as="generator")(jobs):
            trials.append(trial)
            step()
    from edgeids_trainer.evaluation.card import write_card

    found = write_card(options.out, manifest, trials, chosen.sources())
    for family, row in found["families"].items():
        print(f"{family:11} found {row['found']} of {row['attacks']}, named {row['named']}")
    print(f"{found['silent']} of {found['innocent_examples']} innocent examples silent; see {options.out / 'card.md'}")
    return 0
