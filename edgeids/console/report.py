"""A replay's report: one file that needs nothing else."""

from pathlib import Path

from edgeids.budget import Budget
from edgeids.console.page import Pages
from edgeids.console.survey import Survey
from edgeids.detectors.explainer import Explainer
from edgeids.pipeline import Pipeline

EXPLAINING_S = 30  # in one replay


class Report:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._survey = Survey(pipeline)
        explainer = Explainer(pipeline.model, pipeline.settings.tables.devices, Budget(EXPLAINING_S, 0))
        pipeline.watchers += [explainer, self._survey]

    def html(self, inputs: list[str], warnings: list[str], baseline: Path | None, evidence: Path | None) -> bytes:
        pipeline = self._pipeline
        replay = {
            "inputs": inputs,
            "warnings": warnings,
            "baseline": baseline,
            "packets": pipeline.traffic.packets,
            "counters": pipeline.counters(),
            "model": pipeline.model.bundle.manifest.name,
            "model_hash": pipeline.model.bundle.digest[:12],
        }
        return Pages(self._survey).report(pipeline.settings, replay, evidence).encode()
