"""The `novelty` detector: windows that an autoencoder, trained on this site's normal ones, cannot reconstruct."""

from collections.abc import Iterator, Sequence
from math import inf

from edgeids.alerts.findings import Finding, Party, Signature
from edgeids.alerts.incidents import CROWD, QUIET_S
from edgeids.catalogue import COLUMN, FEATURES, ROWS
from edgeids.detectors.base import Observations
from edgeids.models.autoencoder import Autoencoder
from edgeids.models.bundle import Manifest, as_levels
from edgeids.telemetry.sampler import Sampler
from edgeids.telemetry.signals import shown
from edgeids.telemetry.site import Site
from edgeids.text import printable

TRAFFIC = Signature(9_500_001, "Traffic unlike the site's usual", "anomaly", 3, "T0885", notice=True)
TELEMETRY = Signature(9_500_002, "Sensor values unlike the site's usual", "anomaly", 3, "T0832", notice=True)


def _finding(
    manifest: Manifest, time: float, oddness: float, odd: list[tuple[str, bool]], device: Party, subject: str
) -> Finding:
    is_traffic = manifest.inputs == "traffic"
    reasons = "; ".join(
        f"{FEATURES[COLUMN[name]].meaning if is_traffic else shown(name)}: {'high' if is_high else 'low'}"
        for name, is_high in odd
    )
    what = f"The traffic of {device.address} is" if is_traffic else "The sensor values are"
    return Finding(
        time=time,
        signature=TRAFFIC if is_traffic else TELEMETRY,
        detector="novelty",
        explanation=f"{what} unlike what was learned at this site. {reasons}",
        confidence=oddness / (1 + oddness),
        attacker=device if subject == "device" else Party(),
        subject=f"novelty {subject}",
        context={
            "model": printable(manifest.name),
            "features": [shown(name) for name, _ in odd],
            "oddness": round(oddness, 2),
        },
    )


class NoveltyDetector:
    def __init__(self) -> None:
        self.judged = self.novel = 0
        self._traffic: list[tuple[Autoencoder, list[int]]] = []
        self._telemetry: list[tuple[Autoencoder, Sampler]] = []
        self._told: dict[str | None, float] = {}  # the devices that have a notice of their own, and when they were odd

    def use(self, models: Sequence[Autoencoder]) -> None:
        self._traffic, self._telemetry = [], []
        for model in models:
            manifest = model.manifest
            if manifest.inputs == "traffic":
                self._traffic.append((model, [COLUMN[name] for name in manifest.features]))
            else:
                self._telemetry.append((model, Sampler(manifest.features, manifest.period_s or inf, manifest.rows)))

    def judge(self, seen: Observations) -> Iterator[Finding]:
        if not (seen.windows and self._traffic):
            return
        levels = as_levels([window.levels for window in seen.windows])
        for model, columns in self._traffic:
            oddness, novel = model.judge(levels[:, ROWS - model.manifest.rows :].take(columns, axis=2))
            self.judged += len(levels)
            for at, odd in novel.items():
                window = seen.windows[at]
                device = Party(window.ip, window.mac)
                self.novel += 1
                subject = self._subject(device.address, window.time)
                yield _finding(model.manifest, window.time, float(oddness[at]), odd, device, subject)

    def _subject(self, address: str | None, now: float) -> str:
        """A scan or an outage makes every device odd. The first few get a notice each, and the others share one."""
        self._told = {each: time for each, time in self._told.items() if abs(now - time) <= QUIET_S}
        if address not in self._told and len(self._told) >= CROWD:
            return "crowd"
        self._told[address] = now
        return "device"

    def look(self, site: Site) -> list[Finding]:
        """After each message of telemetry."""
        findings = []
        for number, (model, sampler) in enumerate(self._telemetry):
            if (window := sampler.window(site)) is not None:
                (oddness,), novel = model.judge(window)
                self.judged += 1
                if novel:
                    self.novel += 1
                    time = site.clock.wall or 0.0
                    findings.append(
                        _finding(model.manifest, time, float(oddness), novel[0], Party(), f"signals {number}")
                    )
        return findings

    def _missing(self) -> list[str]:
        return [name for _, sampler in self._telemetry for name in sampler.missing]

    def idleness(self) -> str | None:
        """Why a model has had nothing to judge."""
        if missing := self._missing():
            return f"a site-trained model needs signals that have not been heard: {shown(', '.join(missing))}"
        if not self.judged:
            return f"the site-trained model judged nothing: it takes {'traffic' if self._traffic else 'telemetry'}"
        return None

    def counters(self) -> dict[str, int]:
        return {"windows_judged": self.judged, "windows_novel": self.novel, "signals_missing": len(self._missing())}
