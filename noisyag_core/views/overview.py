"""The main figures and findings of a dataset, for the Overview page and the report."""

from dataclasses import dataclass

import numpy as np

from noisyag_core.analysis.annotators import AnnotatorsResult, analyse_annotators
from noisyag_core.analysis.estimate import Estimate, estimate
from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.analysis.suspects import rank
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.context import review_features
from noisyag_core.runs.listing import headline_run, runs_to_draw
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.words import without_markup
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
        agreement = "Ordinal α" if dataset.ordered else "Agreement (α)"
        return {
            "Items": f"{len(dataset):,}",
            "Classes": f"{len(dataset.classes):,}",
            "Annotators": f"{len(dataset.annotators):,}",
            "Checked": f"{self.estimate.checks:,}",
            "Error rate": percent(rate.value) if rate and rate.is_precise else "–",
        } | ({agreement: figure(alpha, 2)} if self.annotators.agreement.items else {})

    @property
    def captions(self) -> dict[str, str]:
        if not (rate := self.estimate.noise_rate):
            return {"Error rate": "not measured"}
        return {"Error rate": spanned(rate, int(rate.is_precise)) if rate.half_width else "exact"}

    @property
    def filter(self) -> str:
        """The name of Explore's filter that shows the mistakes, or without gold the suspects."""
        return "Wrong" if self.estimate.basis == "gold" else "Suspect"

    @property
    def examples(self) -> list[tuple[str, str]]:
        """Three texts whose labels are known to be wrong, or else suspect, each with a caption."""
        dataset, given = self.dataset, self.noise.label_set
        if not dataset.has_texts or len(dataset.classes) < 2:
            return []
        true = read_checks(dataset).excusing(self.estimate.known, given.labels)
        rows, how = np.flatnonzero((true != given.labels) & (true != NONE)), ""
        if not len(rows := rows[given.labels[rows] != NONE]):
            ranking = rank(given, review_features(dataset))
            true, how = ranking.suggested_codes, "Perhaps "
            rows = ranking.order[(true != given.labels)[ranking.order]]
        firsts = np.sort(np.unique(given.labels[rows], return_index=True)[1])
        return [
            (without_markup(dataset.items["text"].iloc[row]), f"{how}{other}, labelled {label}")
            for row in rows[firsts[:3]]
            for label, other in [dataset.class_names(np.array([given.labels[row], true[row]]))]
        ]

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
