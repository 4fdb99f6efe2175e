"""Exports a trained model, checks it against its source with the gateway's own back ends, and writes the bundle."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import softmax

from edgeids.errors import InputError
from edgeids.models.autoencoder import Autoencoder, errors, pooled
from edgeids.models.bundle import FILES, MANIFEST, Manifest, Scaling, Scores, Source
from edgeids.models.forest import Forest
from edgeids.models.litert import Int8File
from edgeids_trainer.datasets.problem import Problem, Rows, draw, in_parts
from edgeids_trainer.export import arrays, int8
from edgeids_trainer.export.thresholds import fit_thresholds
from edgeids_trainer.export.weights import WEIGHTS, pack_weights
from edgeids_trainer.fitting import Trained
from edgeids_trainer.recipe import ModelRecipe
from edgeids_trainer.tolerance import fit_tolerance

LEAST_AGREEMENT = 0.99
CHECKED_ROWS = 10_000
TYPICAL_WINDOWS = 1500


def _agreement(agrees: Callable[[Rows], NDArray[np.bool_]], problem: Problem, seed: int) -> dict[str, float]:
    share = np.concatenate([agrees(part) for part in in_parts(problem.checking_rows(CHECKED_ROWS, seed))]).mean()
    if share < LEAST_AGREEMENT:
        cure = ". Values that int8 cannot tell apart are the usual cause: add `quantile` to preparation.steps"
        cure = cure if problem.kind == "table" else ""
        raise InputError(f"the export agrees with its source on only {share:.2%} of windows; nothing was written{cure}")
    return {"export_agreement": round(float(share), 4)}


def _as_classifier(manifest: Manifest, model: bytes, trained: Trained, recipe: ModelRecipe) -> Manifest:
    problem = trained.problem
    back_end = Int8File(model, manifest) if recipe.network else Forest(model, manifest)

    def predict(rows: Rows) -> Scores:
        if isinstance(back_end, Forest):
            return back_end.predict(problem.stored(rows))
        return np.asarray(softmax(back_end.run(back_end.quantise(problem.inputs(rows))), axis=1))

    agreement = _agreement(
        lambda rows: predict(rows).argmax(1) == trained.probabilities(rows).argmax(1), problem, recipe.seed
    )
    thresholds, scores = fit_thresholds(predict, problem, recipe)
    return replace(manifest, thresholds=thresholds, scores=scores | agreement)


def _as_autoencoder(manifest: Manifest, model: bytes, trained: Trained, recipe: ModelRecipe) -> Manifest:
    """It is checked by its source's tolerances, since its own would stretch to fit however bad an export."""
    from edgeids_trainer.networks.fitting import reconstruction_errors

    assert recipe.network
    problem, pooling = trained.problem, recipe.network.novelty_pooling
    manifest = replace(manifest, classes=[], pooling=pooling, tolerances=[1.0] * len(problem.features))
    autoencoder = Autoencoder(manifest, model)

    def errors_of(rows: Rows) -> Scores:
        inputs = problem.inputs(rows)
        return errors(inputs, autoencoder.rebuild(inputs))

    def agrees(rows: Rows) -> NDArray[np.bool_]:
        ours, source = (pooled(each(rows) / of_source, pooling) > 1 for each in (errors_of, source_errors_of))
        return np.asarray(ours == source)

    source_errors_of = partial(reconstruction_errors, trained.model, problem)
    of_source = fit_tolerance(source_errors_of, problem, recipe)
    scores = _agreement(agrees, problem, recipe.seed)
    return replace(manifest, tolerances=fit_tolerance(errors_of, problem, recipe).tolist(), scores=scores)


def export(trained: Trained, recipe: ModelRecipe, sources: list[Source]) -> tuple[Manifest, dict[str, bytes]]:
    """The manifest, and the files that go with it."""
    problem = trained.problem
    manifest = Manifest(
        name=recipe.name,
        kind="tflite" if recipe.network else "forest",
        inputs=problem.kind,
        period_s=problem.period_s,
        rows=problem.length,
        features=problem.features,
        scaling=problem.scaling if recipe.network else Scaling(),
        classes=problem.classes,
        thresholds={},
        checksums={},
        sources=sources,
    )
    files = {}
    if recipe.network:
        rows = (problem.normal() if recipe.is_novelty else problem).training
        model = int8.convert(trained.model, problem.inputs(draw(rows, TYPICAL_WINDOWS, recipe.seed)))
        files = {} if recipe.is_novelty else {WEIGHTS: pack_weights(trained.model.get_weights())}
    else:
        model = arrays.convert(trained.model, len(problem.classes), on_levels=problem.kind == "traffic")
    finish = _as_autoencoder if recipe.is_novelty else _as_classifier
    return finish(manifest, model, trained, recipe), {FILES[manifest.kind]: model, **files}


def write_bundle(folder: Path, manifest: Manifest, files: dict[str, bytes]) -> None:
    manifest = replace(manifest, checksums={name: sha256(data).hexdigest() for name, data in files.items()})
    for name, data in {**files, MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"}.items():
        (folder / name).write_bytes(data)
