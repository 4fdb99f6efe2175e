"""The `model` detector: a bundle names each window's class, and a story puts that into words."""

from collections.abc import Iterator

import numpy as np

from edgeids.alerts.findings import Conversation, Finding, Party
from edgeids.detectors.base import Observations
from edgeids.detectors.stories import best_story
from edgeids.features.windows import Window
from edgeids.models.bundle import FLOODED, Bundle, as_levels


class ModelDetector:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.judged = 0
        self.verdicts = np.zeros(0, np.intp)  # the classes of the latest windows

    def judge(self, seen: Observations) -> Iterator[Finding]:
        if not seen.windows:
            return
        self.judged += len(seen.windows)
        classes, confidence = self.bundle.judge(as_levels([window.levels for window in seen.windows]))
        self.verdicts = classes
        for index in classes.nonzero()[0]:
            name = self.bundle.manifest.classes[classes[index]]
            yield self._finding(seen.windows[index], name, float(confidence[index]))

    def _finding(self, window: Window, class_name: str, confidence: float) -> Finding:
        story = best_story(class_name, window)
        device = Party(window.ip, window.mac)
        target = window.target(story.lead)
        return Finding(
            time=window.time,
            span=window.span,
            signature=story.signature,
            detector="model",
            explanation=story.tell(window),
            confidence=confidence,
            attacker=Party() if class_name == FLOODED else device,
            victim=device if class_name == FLOODED else Party(target.ip if target else None),
            conversation=Conversation(*target[1:]) if target and story.one_flow else None,
            context={"model": self.bundle.manifest.name, "counts": story.counts(window)},
        )
