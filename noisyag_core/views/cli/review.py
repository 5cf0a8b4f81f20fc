"""`noisyag review`, `suspects` and `report`."""

from pathlib import Path
from typing import Annotated, cast

import numpy as np
from typer import Argument, Option, Typer

from noisyag_core.errors import InputError
from noisyag_core.stats.selection import Goal
from noisyag_core.views.cli import options
from noisyag_core.views.cli.analysis import marked, ready
from noisyag_core.views.cli.output import emit, facts, frame, progress_bar
from noisyag_core.wording import counted, quoted
from noisyag_core.workspace import storage
from noisyag_core.workspace.exports import check_destination, write_table

app = Typer(
    help="Hand out items to check, take the answers in, and export the result.",
    no_args_is_help=True,
)


@app.command("next")
def next_(
    data: options.Data,
    labels: options.Labels,
    count: Annotated[int, Option(min=1, help="How many items.")],
    out: options.Out,
    goal: Annotated[str, Option(help="mixed, measure, fix or train.")] = "mixed",
    features: options.ReviewFeatures = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Write unchecked items to a table. Fill in its checked column, from the top."""
    from noisyag_core.analysis.review.handouts import next_checks

    check_destination(out)
    dataset = ready(data, labels, features)
    with progress_bar("Choosing"):
        table = next_checks(
            dataset,
            labels,
            count,
            goal=cast(Goal, goal.strip().casefold()),
            features=features,
            seed=seed,
        )
    notes = write_table(table, out) + [f"Only {len(table):,} items are unchecked."] * (
        len(table) < count
    )
    said = (
        f"Wrote {counted(len(table), 'item')} to {out}. Write each one's true class under checked, "
        "and give the file to `noisyag review import`."
    )
    emit({"items": len(table), "goal": goal, "out": str(out), "notes": notes}, json, said)


@app.command("import")
def import_(
    data: options.Data,
    file: Annotated[Path, Argument(help="A table with item and checked.")],
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    json: options.Json = False,
) -> None:
    """Store the answers in a table's checked column."""
    from noisyag_core.analysis.review.answers import add_checks
    from noisyag_core.importing.add import read_table

    content = add_checks(data, read_table(file, encoding=encoding, sheet=sheet))
    said = (
        f"Added {counted(content['added'], 'check')}, and skipped "
        f"{counted(content['skipped'], 'row')}."
    )
    emit(content, json, f"{said} `noisyag estimate` gives the error rate.")


@app.command()
def export(
    data: options.Data, labels: options.Labels, out: options.Out, json: options.Json = False
) -> None:
    """Write a label set with the review's corrections."""
    from noisyag_core.analysis.review.cards import corrected_labels

    check_destination(out)
    table = corrected_labels(data, labels)
    changed = int((table["label"] != table["original"]).sum())
    content = {"items": len(table), "checked": int(table["checked"].sum()), "changed": changed}
    said = f"Wrote {counted(len(table), 'label')} to {out}, with {counted(changed, 'correction')}."
    emit({**content, "out": str(out), "notes": write_table(table, out)}, json, said)


def _array(path: Path | None) -> np.ndarray | None:
    try:
        return np.load(path, allow_pickle=False) if path else None
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} holds no array of numbers. Write it with numpy.save.") from error


def suspects(
    data: options.Data,
    labels: options.Labels,
    out: options.Out,
    features: options.ReviewFeatures = None,
    pred_probs: Annotated[
        Path | None, Option(metavar="FILE.npy", help="Your model's out-of-fold probabilities.")
    ] = None,
    trusted: Annotated[int | None, Option(min=0, help="Learn from this many gold labels.")] = None,
    seed: options.Seed = 0,
    label_seed: options.LabelSeed = None,
    json: options.Json = False,
) -> None:
    """Rank the labels, the most suspect first."""
    from noisyag_core.analysis.suspects import find_suspects

    check_destination(out)
    dataset = ready(data, labels, features)
    with progress_bar("Ranking"):
        result = find_suspects(
            dataset,
            labels,
            features=features,
            pred_probs=_array(pred_probs),
            trusted=trusted,
            seed=seed,
            label_seed=label_seed,
        )
        ranked = result.table()
        content = {**result.summary(), "out": str(out)}
        content["notes"] += write_table(ranked, out)
    top = result.unchecked(10).assign(text=lambda rows: rows["text"].map(quoted))
    shown = frame(top)
    emit(
        marked(dataset, content),
        json,
        result.finding,
        *[shown] * bool(len(top)),
        facts(content, "gold_used", "auroc", "average_precision", "out"),
    )


def report(
    data: options.Data,
    out: Annotated[Path, Option(help="The .html file to write.")],
    labels: Annotated[
        str | None, Option(metavar="SET", help="Default: the sidebar's first.")
    ] = None,
    features: options.ReviewFeatures = None,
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
