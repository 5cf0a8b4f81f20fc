"""`noisyag suspects` and `report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from noisyag_core.errors import InputError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.analysis import marked, ready
from noisyag_core.views.cli.output import emit, facts, frame, progress_bar
from noisyag_core.wording import quoted
from noisyag_core.workspace import storage
from noisyag_core.workspace.exports import check_destination, write_table


def suspects(
    data: options.Data,
    labels: options.Labels,
    out: options.Out,
    features: options.Features = "tfidf",
    trusted: Annotated[int | None, Option(min=0, help="Learn from this many gold labels.")] = None,
    seed: options.Seed = 0,
    label_seed: options.LabelSeed = None,
    json: options.Json = False,
) -> None:
    """Rank the labels by the chance that they are wrong."""
    from noisyag_core.analysis.suspects import find_suspects

    check_destination(out)
    dataset = ready(data, labels, features)
    with progress_bar("Ranking"):
        result = find_suspects(
            dataset, labels, features=features, trusted=trusted, seed=seed, label_seed=label_seed
        )
        ranked = result.table()
        write_table(ranked, out)
    content = {**result.summary(), "out": str(out)}
    top = ranked.head(10).assign(text=lambda rows: rows["text"].map(quoted))
    shown = frame(top)
    emit(
        marked(dataset, content),
        json,
        result.finding,
        shown,
        facts(content, "gold_used", "auroc", "average_precision", "out"),
    )


def report(
    data: options.Data,
    out: Annotated[Path, Option(help="The .html file to write.")],
    labels: Annotated[
        str | None, Option(metavar="SET", help="Default: the sidebar's first.")
    ] = None,
    features: options.Features = "tfidf",
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Write the findings to one HTML file that opens with no network."""
    from noisyag_core.views.report import build_report

    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {out}. Name a file ending in .html.")
    dataset = ready(data, labels, features)
    with progress_bar("Writing the report"), storage.staged(out) as temporary:
        temporary.write_text(
            build_report(dataset, labels, features=features, seed=seed), encoding="utf-8"
        )
    emit({"out": str(out)}, json, f"Wrote the report to {out}.")
