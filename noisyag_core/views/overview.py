"""The main figures and findings of a dataset, for the Overview page and the report."""

from dataclasses import dataclass

from noisyag_core.analysis.annotators import AnnotatorsResult, analyse_annotators
from noisyag_core.analysis.estimate import Estimate, estimate
from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.data.dataset import Dataset
from noisyag_core.runs.listing import headline_run, runs_to_draw
from noisyag_core.wording import figure, percent, spanned


@dataclass(frozen=True)
class Overview:
    dataset: Dataset
    estimate: Estimate
    noise: NoiseResult
    annotators: AnnotatorsResult

    @property
    def figures(self) -> dict[str, str]:
        dataset, (_, alpha) = self.dataset, self.annotators.agreement.headline
        rate = self.estimate.noise_rate
        return {
            "Items": f"{len(dataset):,}",
            "Classes": f"{len(dataset.classes):,}",
            "Annotators": f"{len(dataset.annotators):,}",
            "Checked": f"{self.estimate.checks:,}",
            "Error rate": percent(rate.value) if rate and rate.is_precise else "–",
            "Ordinal α" if dataset.ordered else "Agreement (α)": figure(alpha, 2),
        }

    @property
    def captions(self) -> dict[str, str]:
        if not (rate := self.estimate.noise_rate):
            return {"Error rate": "not measured"}
        return {
            "Error rate": spanned(rate, int(rate.half_width < 0.01)) if rate.half_width else "exact"
        }

    @property
    def training_finding(self) -> str:
        labels, runs = self.noise.label_set.name, runs_to_draw(self.dataset, "train")
        if done := [run for run in runs if run.config.labels == labels and run.status == "done"]:
            return headline_run(done, labels).finding
        return (
            "No model has been trained on these labels yet. See whether one learns the truth or "
            "the mistakes."
        )


def overview(dataset: Dataset, labels: str, seed: int = 0) -> Overview:
    found = estimate(dataset, labels, seed=seed)
    return Overview(
        dataset, found, NoiseResult(found.label_set, found), analyse_annotators(dataset)
    )
