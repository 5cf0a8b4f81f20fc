"""One HTML file with a dataset's findings, which opens with no network."""

import html
import platform
from collections.abc import Callable, Iterator
from importlib.metadata import version
from importlib.resources import files
from string import Template
from typing import TypeAlias

import pandas as pd
from plotly.offline import get_plotlyjs

from noisyag_core.analysis.dependence import analyse_dependence
from noisyag_core.analysis.noise import given_noise, synthetic_noise
from noisyag_core.analysis.review.cards import progress_of
from noisyag_core.analysis.suspects import find_suspects
from noisyag_core.analysis.text_map import map_of
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import Features
from noisyag_core.errors import InputError
from noisyag_core.labels.context import review_features
from noisyag_core.labels.label_sets import default_label_set
from noisyag_core.runs import compare, listing
from noisyag_core.runs.gain import did_it_help
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.runs.tables import measure_of
from noisyag_core.views.charts import annotators, dependence, noise, review, style, training
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.heatmaps import most_confused
from noisyag_core.views.comparison import table_of
from noisyag_core.views.overview import Overview, overview
from noisyag_core.views.subject import Subject
from noisyag_core.wording import figure

Part: TypeAlias = str | list[str] | pd.DataFrame | Chart
"""A finding, some notes, a table or a chart."""
TOP_SUSPECTS = 25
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
        "Noise": _noise,
        "Dependence on the text": _dependence,
        "The most suspect unchecked labels": _suspects,
        "Runs": _runs,
        "To repeat this": _provenance,
    }
    body, subject = [], Subject(dataset.name, found.noise.label_set.name, dataset.simulated)
    for heading, section in sections.items():
        body.append(f"<h2>{heading}</h2>")
        try:
            for part in section(found, features, seed):
                if isinstance(part, Chart):
                    part = style.captioned(part, subject.caption, subject.file(heading))
                body.append(_html(part, len(body)))
        except InputError as error:
            body.append(_html([str(error)], 0))
    title = f"Label noise in {dataset.name}" + " (simulated data)" * dataset.simulated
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
        lines = [_row(part.columns, "th"), *(_row(r, "td") for r in part.itertuples(index=False))]
        return f'<div class="table"><table>{"".join(lines)}</table></div>'
    options = {
        "config": {"displaylogo": False, "modeBarButtonsToRemove": ["toImage"]},
        "div_id": f"chart-{number}",
    }
    return part.figure().to_html(full_html=False, include_plotlyjs=False, **options)


def _row(cells: tuple[object, ...], tag: str) -> str:
    texts = ("–" if pd.isna(c) else figure(c) if isinstance(c, float) else str(c) for c in cells)
    return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>"


def _overview(found: Overview, features: str, seed: int) -> Iterator[Part]:
    yield found.noise.finding
    yield pd.DataFrame([found.figures])
    if found.estimate.basis == "checks" and found.estimate.table()["value"].notna().any():
        yield review.intervals(found.estimate.table().dropna())
    yield [*found.dataset.notes, *found.noise.notes, found.dataset.credit]
    yield noise.class_sizes(found.noise)


def _review(found: Overview, features: str, seed: int) -> Iterator[Part]:
    progress = progress_of(found.dataset, found.noise.label_set.name, seed)
    yield progress.finding
    if len(history := progress.history()):
        if history["low"].notna().any():
            yield review.narrowing(history)
        yield review.errors_found(history)
    if gain := did_it_help(runs_to_draw(found.dataset, "train"), found.noise.label_set.name):
        yield gain


def _annotators(found: Overview, features: str, seed: int) -> Iterator[Part]:
    result = found.annotators
    yield result.finding
    yield list(result.notes)
    if len(flagged := result.table().query("flag != ''")):
        yield flagged.dropna(axis=1, how="all")
    if result.scores.table["scored"].any():
        chosen = [result.dataset.annotators.index(n) for n in annotators.telling_annotators(result)]
        yield annotators.confusions(result, chosen, most_confused(result.pooled_confusion()))
        yield annotators.accuracies(result)
    if result.agreement.items:
        yield result.agreement.table()
        yield annotators.pairwise_kappa(result)
        yield annotators.consistency(result)


def _noise(found: Overview, features: str, seed: int) -> Iterator[Part]:
    own, labels = found.noise, found.noise.label_set.name
    synthetic = synthetic_noise(found.dataset, labels, own.rate_to_start_from, seed)
    if given := [each for each in given_noise(found.dataset, labels, seed) if each.counts.any()]:
        yield noise.matrices(given, most_confused(own.counts))
    yield noise.matrices(synthetic, most_confused(own.counts))
    yield ["The last row of matrices is simulated noise."]


def _dependence(found: Overview, features: str, seed: int) -> Iterator[Part]:
    result = analyse_dependence(
        found.dataset, found.noise.label_set.name, features=features, seed=seed
    )
    yield from result.findings
    yield list(result.notes)
    if codes := result.strongest(4):
        yield dependence.cluster_vectors(result, codes)
        yield result.against_each_kind
        placed = map_of(result, features)
        yield dependence.item_map(placed, found.dataset.classes, dependence.COLOURINGS[2])
        yield [f"{placed.projection} of {len(placed.points):,} items, by their neighbours' noise."]


def _suspects(found: Overview, features: str, seed: int) -> Iterator[Part]:
    result = find_suspects(found.dataset, found.noise.label_set.name, features=features, seed=seed)
    yield result.finding
    if len(top := result.unchecked(TOP_SUSPECTS)):
        yield top


def _runs(found: Overview, features: str, seed: int) -> Iterator[Part]:
    runs = [run for run in runs_to_draw(found.dataset) if run.status == "done"]
    if not runs:
        yield ["No run on this dataset has finished."]
        return
    if cells := compare.finished_cells(found.dataset):
        firsts = [cell.runs[0] for cell in cells]
        pair = listing.with_twin(listing.headline_run(firsts, found.noise.label_set.name), firsts)
        table = table_of(found.dataset, cells)
        yield from (run.finding for run in pair)
        yield training.curves(pair)
        yield table.frame
        yield [table.caption]
    rows = [
        (r.id, r.config.model_dump_json(exclude_defaults=True), r.config.seed, r.result()["test"])
        for r in runs
    ]
    yield pd.DataFrame(rows, columns=["run", "settings", "seed", f"test {measure_of(runs)}"])


def _provenance(found: Overview, features: str, seed: int) -> Iterator[Part]:
    facts = {
        "dataset": f"{found.dataset.name}, digest {found.dataset.digest}",
        "label set": found.noise.label_set.name,
        "features": features,
        "seed": seed,
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
    }
    yield pd.DataFrame(facts.items(), columns=["what", "value"])
