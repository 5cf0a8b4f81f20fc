"""The main figures and findings of a dataset, for the Overview page and the report."""

from dataclasses import dataclass

from noisyag_core.analysis.annotators import AnnotatorsResult, analyse_annotators
from noisyag_core.analysis.noise import NoiseResult, analyse_noise
from noisyag_core.data.dataset import Dataset
from noisyag_core.runs.listing import list_runs
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import figure, percent


@dataclass(frozen=True)
class Overview:
    dataset: Dataset
    noise: NoiseResult
    annotators: AnnotatorsResult

    @property
    def figures(self) -> dict[str, str]:
        dataset, estimated = self.dataset, self.noise.label_set.estimated
        return {
            "Items": f"{len(dataset):,}",
            "Classes": f"{len(dataset.classes):,}",
            "Annotators": f"{len(dataset.annotators):,}",
            "With gold": percent(float((dataset.gold != NONE).mean()), 0),
            "Estimated noise" if estimated else "Noise rate": percent(self.noise.rate),
            "Agreement (α)": figure(self.annotators.agreement.figures["krippendorff_alpha"], 2),
        }

    @property
    def training_finding(self) -> str:
        for run in list_runs(self.dataset.name, "train"):
            if run.config.labels == self.noise.label_set.name and run.status == "done":
                return run.finding
        return (
            "No model has been trained on these labels yet. See whether one learns the truth or "
            "the mistakes."
        )


def overview(dataset: Dataset, labels: str, seed: int = 0) -> Overview:
    return Overview(dataset, analyse_noise(dataset, labels, seed=seed), analyse_annotators(dataset))
