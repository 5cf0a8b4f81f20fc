"""One HTML file with a dataset's findings, which opens with no network."""

import html
import platform
from collections.abc import Callable, Iterator
from datetime import date
from importlib.metadata import distributions
from importlib.resources import files
from string import Template
from typing import TypeAlias

import pandas as pd
from plotly.offline import get_plotlyjs

from noisyag_core.analysis.audit import audit
from noisyag_core.analysis.dependence import analyse_dependence
from noisyag_core.analysis.judges.ranking import evaluate
from noisyag_core.analysis.noise import given_noise, synthetic_noise
from noisyag_core.analysis.quality import analyse_quality
from noisyag_core.analysis.review.cards import progress_of
from noisyag_core.analysis.suspects import find_suspects
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.slices import LENGTH, slice_columns
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import Features
from noisyag_core.errors import InputError
from noisyag_core.labels.context import review_features
from noisyag_core.labels.label_sets import default_label_set
from noisyag_core.messages.annotators import ADVICE
from noisyag_core.runs import compare, listing
from noisyag_core.runs.gain import did_it_help
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.runs.tables import measure_of
from noisyag_core.views.charts import annotators, dependence, judges, noise, review, style, training
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.heatmaps import most_confused
from noisyag_core.views.comparison import table_of
from noisyag_core.views.overview import Overview, overview
from noisyag_core.views.subject import Subject
from noisyag_core.wording import figure, header
from noisyag_core.workspace import access

Part: TypeAlias = str | list[str] | pd.DataFrame | tuple[str, Chart]
"""A finding, some notes, a table, or a chart under its title."""
TOP_SUSPECTS, WORST_ANNOTATORS = 25, 10
_LIBRARIES = ("noisyag", "numpy", "scipy", "scikit-learn", "pandas", "torch", "transformers")


def build_report(
    dataset: Dataset | str,
    labels: str | None = None,
    *,
    features: Features | None = None,
    seed: int = 0,
) -> str:
    """The findings, the charts, the top suspects and the finished runs, as one HTML page.

    Args:
        dataset: A dataset, or its name.
        labels: The label set. By default, the dashboard's first.
        features: Those of the dependence test and the ranking. By default, the review's.

    Example:
        >>> "<h2>Annotators</h2>" in noisyag.build_report("demo")
        True
    """
    dataset = load_dataset(dataset)
    features = review_features(dataset, features)
    found = overview(dataset, labels or default_label_set(dataset), seed)
    sections: dict[str, Callable[[Overview, str, int], Iterator[Part]]] = {
        "Overview": _overview,
        "The review": _review,
        "Annotators": _annotators,
        "Quality over time": _drift,
        "Models": _models,
        "Noise": _noise,
        "Dependence on the text": _dependence,
        "Audit": _audit,
        "The most suspect unchecked labels": _suspects,
        "Runs": _runs,
        "To repeat this": _provenance,
    }
    subject = Subject.of(dataset, found.noise.label_set.name, dataset.name)
    body = [_html([f"Version {dataset.version} of the data, reported on {date.today()}."], 0)]
    for heading, section in sections.items():
        parts: list[Part] = []
        try:
            for part in section(found, features, seed):
                parts.append(part)
        except InputError as error:
            parts.append([str(error)])
        body += [f"<h2>{heading}</h2>"] if parts else []
        for part in parts:
            if isinstance(part, tuple):
                part = part[0], style.captioned(part[1], subject.caption, subject.file(part[0]))
            body.append(_html(part, len(body)))
    title = f"Label noise in {dataset.name}" + (" (simulated data)" if dataset.simulated else "")
    page = Template((files(__package__) / "report.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=html.escape(title), plotly=f"{get_plotlyjs()}\n{style.SAVING}", body="\n".join(body)
    )


def _html(part: Part, number: int) -> str:
    if isinstance(part, str):
        return f'<p class="finding">{html.escape(part)}</p>'
    if isinstance(part, list):
        return f'<p class="note">{html.escape(" ".join(part))}</p>'
    if isinstance(part, pd.DataFrame):
        lines = [_row(tuple(map(header, part.columns)), "th")]
        lines += [_row(row, "td") for row in part.itertuples(index=False)]
        return f'<div class="table"><table>{"".join(lines)}</table></div>'
    options = {
        "config": {"displaylogo": False, "modeBarButtonsToRemove": ["toImage"]},
        "div_id": f"chart-{number}",
    }
    drawn = part[1].figure().to_html(full_html=False, include_plotlyjs=False, **options)
    return f"<h3>{html.escape(part[0])}</h3>{drawn}"


def _row(cells: tuple[object, ...], tag: str) -> str:
    texts = ("–" if pd.isna(c) else figure(c) if isinstance(c, float) else str(c) for c in cells)
    return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>"


def _overview(found: Overview, features: str, seed: int) -> Iterator[Part]:
    yield found.noise.finding
    yield pd.DataFrame([found.figures])
    if found.estimate.basis == "checks" and found.estimate.table()["value"].notna().any():
        yield "Estimates, with 95% intervals", review.intervals(found.estimate.table().dropna())
    yield [*found.dataset.notes, *found.noise.notes, found.dataset.credit]
    yield "The classes", noise.class_sizes(found.noise)


def _review(found: Overview, features: str, seed: int) -> Iterator[Part]:
    progress = progress_of(found.dataset, found.noise.label_set.name, seed)
    yield progress.finding
    if len(history := progress.history()):
        if history["low"].notna().any():
            yield "The error rate, check by check", review.narrowing(history)
        yield "Errors found", review.errors_found(history)
    if gain := did_it_help(runs_to_draw(found.dataset, "train"), found.noise.label_set.name):
        yield gain


def _annotators(found: Overview, features: str, seed: int) -> Iterator[Part]:
    result = found.annotators
    yield result.finding
    yield list(result.notes)
    if result.dataset.annotators and not result.advice.obstacle:
        yield result.advice.finding
        worst = result.advice.table().head(WORST_ANNOTATORS).drop(columns="basis")
        yield worst.assign(advice=worst["advice"].map(ADVICE))
    if result.scores.table["scored"].any():
        chosen = [result.dataset.annotators.index(n) for n in annotators.telling_annotators(result)]
        yield (
            "Confusion matrices",
            annotators.confusions(result, chosen, most_confused(result.pooled_confusion())),
        )
        yield "Each annotator, with 95% intervals", annotators.accuracies(result)
    if result.agreement.items:
        yield result.agreement.table()
        yield "Agreement of each pair", annotators.pairwise_kappa(result)
        yield "Consistency by class", annotators.consistency(result)


def _noise(found: Overview, features: str, seed: int) -> Iterator[Part]:
    own, labels = found.noise, found.noise.label_set.name
    synthetic = synthetic_noise(found.dataset, labels, own.rate_to_start_from, seed)
    if given := [each for each in given_noise(found.dataset, labels, seed) if each.counts.any()]:
        yield "The given labels", noise.matrices(given, most_confused(own.counts))
    yield "Simulated noise", noise.matrices(synthetic, most_confused(own.counts))


def _dependence(found: Overview, features: str, seed: int) -> Iterator[Part]:
    result = analyse_dependence(
        found.dataset, found.noise.label_set.name, features=features, seed=seed
    )
    yield from result.findings
    yield list(result.notes)
    if result.words and result.words.patterns:
        yield "The words behind the mistakes", dependence.patterns(result.words)
    if codes := result.strongest(4):
        yield "How each cluster is labelled", dependence.cluster_vectors(result, codes)
        yield result.against_each_kind
        yield "Among many twins", dependence.among_twins(result)


def _audit(found: Overview, features: str, seed: int) -> Iterator[Part]:
    result = audit(found.dataset, found.noise.label_set.name, features=features, seed=seed)
    yield result.finding
    if result.findings():
        yield result.items(4).drop(columns="group")
    yield result.notes


def _drift(found: Overview, features: str, seed: int) -> Iterator[Part]:
    if {*slice_columns(found.dataset)} - {LENGTH}:
        result = analyse_quality(found.dataset, found.noise.label_set.name)
        yield result.finding
        if len(result.alerts):
            yield result.alerts


def _models(found: Overview, features: str, seed: int) -> Iterator[Part]:
    if found.dataset.models:
        result = evaluate(found.dataset, found.noise.label_set.name, seed=seed)
        yield result.finding
        yield "Each model, with 95% intervals", judges.accuracies(result)
        yield result.table().dropna(axis=1, how="all")


def _suspects(found: Overview, features: str, seed: int) -> Iterator[Part]:
    result = find_suspects(found.dataset, found.noise.label_set.name, features=features, seed=seed)
    yield result.finding
    if len(top := result.unchecked(TOP_SUSPECTS)):
        yield top


def _runs(found: Overview, features: str, seed: int) -> Iterator[Part]:
    runs = [run for run in listing.list_runs(found.dataset.name) if run.status == "done"]
    if not (runs := [run for run in runs if access.is_classroom() or not run.record.visitor]):
        yield ["No run on this dataset has finished."]
        return
    if cells := compare.finished_cells(found.dataset):
        firsts = [cell.runs[0] for cell in cells]
        pair = listing.with_twin(listing.headline_run(firsts, found.noise.label_set.name), firsts)
        table = table_of(found.dataset, cells)
        yield from (run.finding for run in pair)
        yield "Training curves", training.curves(pair)
        yield table.frame
        yield [table.caption]
    rows = [(r.id, r.record.data_version, r.title, r.config.seed, r.headline_score) for r in runs]
    score = f"test {measure_of(runs)}"
    yield pd.DataFrame(rows, columns=["run", "version of the data", "settings", "seed", score])


def _provenance(found: Overview, features: str, seed: int) -> Iterator[Part]:
    facts = {
        "dataset": f"{found.dataset.name}, digest {found.dataset.digest}",
        "label set": found.noise.label_set.name,
        "features": features,
        "seed": seed,
        "python": platform.python_version(),
        **{each.name: each.version for name in _LIBRARIES for each in distributions(name=name)},
    }
    yield [*filter(None, [found.estimate.methods])]
    yield pd.DataFrame(facts.items(), columns=["what", "value"])
