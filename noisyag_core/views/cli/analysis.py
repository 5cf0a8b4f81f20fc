"""`noisyag annotators`, `noise`, `estimate`, `dependence` and `audit`."""

from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from rich.table import Table
from typer import Option

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.errors import InputError
from noisyag_core.messages.annotators import combining, paragraphs
from noisyag_core.views.cli import options
from noisyag_core.views.cli.output import emit, frame, job_bar, progress_bar, table
from noisyag_core.wording import scientific
from noisyag_core.workspace.exports import check_destination, write_table
from noisyag_core.workspace.storage import staged

_WIDEST = 12


def marked(dataset: Dataset, content: dict[str, Any]) -> dict[str, Any]:
    """The content, with a note if the data is simulated."""
    return {**content, "notes": [*(dataset.notes if dataset.simulated else ()), *content["notes"]]}


def with_steps_apart(scores: pd.DataFrame) -> list[Table]:
    """A scale's columns get a table of their own, so that both fit a terminal."""
    steps = scores.filter(["mean_error", "lean", "leans"])
    apart = [] if steps.columns.empty else [scores.iloc[:, :1].join(steps)]
    return [frame(each) for each in (scores.drop(columns=steps.columns), *apart)]


def ready(data: str, labels: str | None, features: str | None) -> Dataset:
    """The dataset, once its features are there. A wrong label set is refused before that wait."""
    from noisyag_core.data.vectors import await_embedding
    from noisyag_core.labels.label_sets import label_set

    dataset = load_dataset(data)
    with job_bar() as progress:
        if labels is not None:
            label_set(dataset, labels)
        if features is not None:
            await_embedding(dataset, features, progress)
    return dataset


def annotators(
    data: options.Data,
    groups: Annotated[bool, Option("--groups", help="Treat each group as one annotator.")] = False,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Measure agreement, and each annotator's accuracy."""
    from noisyag_core.analysis.annotators import analyse_annotators

    result = analyse_annotators(load_dataset(data), groups=groups, seed=seed)
    content = result.summary()
    if groups and not load_dataset(data).groups:
        content["notes"].append(f"{data} has no groups, so --groups changes nothing.")
    emit(
        marked(result.dataset, content),
        json,
        result.finding,
        *([frame(result.agreement.table())] if result.agreement.items else []),
        result.coverage,
        *with_steps_apart(result.table().dropna(axis=1, how="all")),
        *paragraphs(result.advice),
        *([combining(result.combining)] if result.combining else []),
    )


def noise(
    data: options.Data,
    labels: options.Labels,
    out: Annotated[Path | None, Option(help="Write item, text, gold and label here.")] = None,
    save: Annotated[
        str | None, Option(metavar="NAME", help="Keep this draw as a label set.")
    ] = None,
    seed: options.Seed = 0,
    label_seed: options.LabelSeed = None,
    json: options.Json = False,
) -> None:
    """Measure a label set's noise rate and transition matrix."""
    from noisyag_core.analysis.noise import analyse_noise
    from noisyag_core.labels import label_sets

    dataset, seed = load_dataset(data), seed if label_seed is None else label_seed
    if out:
        check_destination(out)
    result = analyse_noise(dataset, labels, seed=seed)
    if save is not None:
        label_sets.save(result.label_set, save, seed)
    content = result.summary()
    if out:
        content["notes"] += write_table(result.table(), out)
    corner = f"{result.truth.name} \\ label"
    if len(dataset.classes) > _WIDEST:
        shown = table(
            ["class", "kept"], zip(dataset.classes, result.shares.diagonal(), strict=True)
        )
    else:
        rows = [[name, *row] for name, row in zip(dataset.classes, result.shares, strict=True)]
        shown = table([corner, *dataset.classes], rows)
    emit(marked(dataset, content), json, result.finding, *([shown] if result.counts.any() else []))


def estimate(
    data: options.Data,
    labels: options.Labels,
    features: options.ReviewFeatures = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Also give the figures by this column.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="Write each check's weight and each item's corrected outcomes.")
    ] = None,
    methods: Annotated[bool, Option("--methods", help="Print a paragraph for a paper.")] = False,
    seed: options.Seed = 0,
    label_seed: options.LabelSeed = None,
    json: options.Json = False,
) -> None:
    """Estimate the error rate, class shares and accuracies, with intervals."""
    from noisyag_core.analysis.estimate import estimate

    dataset, seed = ready(data, labels, features), seed if label_seed is None else label_seed
    if out:
        check_destination(out)
    with progress_bar("Estimating"):
        result = estimate(dataset, labels, features=features, by=by, seed=seed)
        content, figures = result.summary(), result.table()
    if out:
        content["notes"] += write_table(result.outcomes(), out)
    shown: list[str | Table] = [result.finding, *([frame(figures)] if len(figures) else [])]
    if difference := result.widest_difference:
        shown += [difference, frame(result.shares_by_group())]
    if methods and result.methods:
        shown += [result.methods, frame(result.kappa_table())]
    emit(marked(dataset, content), json, *shown)


def dependence(
    data: options.Data,
    labels: options.Labels,
    against: Annotated[str | None, Option(metavar="SET", help="Default: ntm:SET.")] = None,
    beside: Annotated[
        str | None, Option(metavar="SET", help="Compare the words with this set's, or with peers.")
    ] = None,
    guidelines: Annotated[
        Path | None, Option(help="Write the confirmed patterns here, as Markdown.")
    ] = None,
    features: options.Features = "tfidf",
    clusters: Annotated[int, Option(help="The clusters in each class.")] = 5,
    seed: options.Seed = 0,
    label_seed: options.LabelSeed = None,
    json: options.Json = False,
) -> None:
    """Test whether the mistakes depend on the text, and show the words behind them."""
    from noisyag_core.analysis.dependence import analyse_dependence

    dataset = ready(data, labels, features)
    with progress_bar("Testing"):
        result = analyse_dependence(
            dataset,
            labels,
            against=against,
            beside=beside,
            features=features,
            clusters=clusters,
            seed=seed,
            label_seed=label_seed,
        )
    shown: list[str | Table] = [*result.findings]
    if (words := result.words) and words.patterns:
        columns = ["class", "label", "words", "items", "mistakes", "usual"]
        shown.insert(1, frame(pd.DataFrame(words.rows()[:10])[columns]))
    if result.contrast:
        differing = result.contrast.table().head(20)
        shown += [result.contrast.finding, *([frame(differing)] if len(differing) else [])]
    if words and words.against_gold:
        shown.append(words.against_gold.finding)
    if result.tested_classes:
        paper = f"The paper's t-test against {result.against}: p = {scientific(result.t_test.p)}"
        shown += [frame(result.table()), paper]
    if guidelines:
        if not words:
            raise InputError("Guidelines are written from words, and the items have no texts.")
        with staged(guidelines) as temporary:
            temporary.write_text(words.guidelines(), encoding="utf-8")
    emit(marked(dataset, result.summary()), json, *shown)


def audit(
    data: options.Data,
    labels: options.Labels,
    features: options.ReviewFeatures = None,
    out: Annotated[Path | None, Option(help="Write each finding's items here.")] = None,
    json: options.Json = False,
) -> None:
    """Find near-copies, leaks, texts that belong to no class, and classes that overlap."""
    from noisyag_core.analysis.audit import audit

    if out:
        check_destination(out)
    dataset = ready(data, labels, features)
    with progress_bar("Auditing"):
        result = audit(dataset, labels, features=features)
        content, findings = result.summary(), result.table()
    if out:
        content["notes"] += write_table(result.items(), out)
    emit(
        marked(dataset, content),
        json,
        result.finding,
        *([frame(findings)] if len(findings) else []),
    )
