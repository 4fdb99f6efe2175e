"""`edgeids-train fit`: from windows to a bundle."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from edgeids.errors import InputError
from edgeids_trainer.datasets.store import Windows
from edgeids_trainer.export.bundles import write_bundle
from edgeids_trainer.recipe import ModelRecipe, load_recipe


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("windows", type=Path, metavar="WINDOWS", help="a folder that `extract` made")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the bundle goes")
    parser.add_argument("--recipe", default="network", metavar="NAME|FILE", help="network (the default), or forest")
    parser.add_argument("--from", dest="earlier", metavar="NAME|DIR", help="fine-tune this network")


def run(options: Namespace) -> int:
    recipe, windows = load_recipe(options.recipe, ModelRecipe), Windows(options.windows)
    if options.earlier and not recipe.network:
        raise InputError("--from fine-tunes a network; a forest is always fitted afresh")
    from edgeids_trainer import fitting  # TensorFlow takes seconds to load

    sources = windows.index.sources
    if recipe.network:
        earlier = fitting.read_weights(options.earlier) if options.earlier else None
        sources = list(dict.fromkeys([*(earlier[0].sources if earlier else []), *sources]))
        task, exported = fitting.fit_network(windows, recipe, recipe.network, earlier)
    elif recipe.forest:
        task, exported = fitting.fit_forest(windows, recipe, recipe.forest)
    manifest = write_bundle(options.out, exported, task, recipe, sources)
    print(f"On {manifest.scores['measured_on']}: false-positive rate {manifest.scores['false_positive_rate']}")
    for name, recall in manifest.scores["recall"].items():
        print(f"  {name:12} recall {recall:.1%} at a threshold of {manifest.thresholds[name]}")
    print(f"Wrote {options.out} ({len(exported.model) // 1024} KiB). Run it with: edgeids replay --model {options.out}")
    return 0
