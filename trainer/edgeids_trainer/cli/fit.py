"""`edgeids-train fit`: from windows or a table to a bundle."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from edgeids.errors import InputError
from edgeids.models.bundle import FILES, Manifest
from edgeids.text import printable
from edgeids_trainer.checkpoints import checkpoints
from edgeids_trainer.cli.data import is_site, open_data
from edgeids_trainer.cli.options import add_data, add_training, recipe_from
from edgeids_trainer.cluster import workers
from edgeids_trainer.export.weights import read_weights


def configure(parser: ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the bundle goes")
    parser.add_argument("--recipe", metavar="NAME|FILE", help="default: network, or site for a site's own windows")
    parser.add_argument("--from", dest="earlier", metavar="NAME|DIR", help="fine-tune this network")
    add_training(parser)


def _report(manifest: Manifest, size: int, out: Path) -> None:
    scores = manifest.scores
    print(f"The export agrees with its source on {scores['export_agreement']:.2%} of windows")
    if not manifest.tolerances:
        print(f"On {scores['measured_on']}: false-positive rate {scores['false_positive_rate']}")
        for name, recall in scores["recall"].items():
            print(printable(f"  {name:12} recall {recall:.1%} at a threshold of {manifest.thresholds[name]}"))
    use = f"Run it with: edgeids replay --model {out}"
    if manifest.inputs == "table":
        use = "It takes the table's columns, so the gateway cannot run it"
    print(f"Wrote {out} ({size // 1024} KiB). {use}")


def run(options: Namespace) -> int:
    recipe = recipe_from(options, "site" if is_site(options) else "network")
    if recipe.classifier not in (None, "tree"):
        raise InputError(f"`{recipe.classifier}` has no export; `edgeids-train reproduce` scores it")
    if options.earlier and (not recipe.network or recipe.is_novelty):
        raise InputError("--from fine-tunes a network that classifies; any other model is always fitted afresh")
    earlier, weights = read_weights(options.earlier) if options.earlier else (None, None)
    data = open_data(options, recipe, earlier)
    from edgeids_trainer.export.bundles import export, write_bundle  # scikit-learn takes a while to load
    from edgeids_trainer.fitting import fit

    with checkpoints(options.out, recipe, data.problem.digest(), earlier) as keep:
        with workers(options.cluster, options.jobs):
            trained = fit(data.problem, recipe, keep, weights)
        manifest, files = export(trained, recipe, data.sources)
        write_bundle(options.out, manifest, files | data.files)
    _report(manifest, len(files[FILES[manifest.kind]]), options.out)
    return 0
