"""`noisyag drift`, `relabel` and `gate`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from noisyag_core.data import tasks
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import TFIDF
from noisyag_core.errors import InputError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.analysis import marked, ready
from noisyag_core.views.cli.output import emit, frame, progress_bar, table, with_texts
from noisyag_core.wording import counted
from noisyag_core.workspace.exports import check_destination

GATE_FAILED = 3
_MOST_ALERTS = 20

By = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Another column of the file, or version. Default: the time."),
]
Labels = Annotated[
    str | None, Option(metavar="SET", help="Whose error rate. Default: the sidebar's first.")
]


def drift(
    data: options.Data,
    by: By = None,
    every: Annotated[
        str | None, Option(metavar="PERIOD", help="hour, day, week or month. Default: by the span.")
    ] = None,
    labels: Labels = None,
    json: options.Json = False,
) -> None:
    """Compare weeks, versions or other slices, and alert where labels are worse."""
    from noisyag_core.analysis.quality import analyse_quality

    dataset = load_dataset(data)
    with progress_bar("Comparing"):
        result = analyse_quality(dataset, labels, by=by, every=every)
        content = result.summary()
    others = map(result.drift.describe, range(1, min(len(result.alerts), _MOST_ALERTS)))
    emit(
        marked(dataset, content),
        json,
        result.finding,
        *others,
        frame(result.table().dropna(axis=1, how="all")),
    )


def relabel(
    data: options.Data,
    count: Annotated[int, Option(min=1, help="How many items to send back.")],
    out: Annotated[Path, Option(help="The file to write.")],
    format: Annotated[str, Option(help=f"One of {', '.join(tasks.FORMATS)}.")] = tasks.CSV,
    features: Annotated[
        str | None, Option(help="tfidf, or an encoder. Default: the review's.")
    ] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Write the items where one more label helps most, for a labelling tool."""
    from noisyag_core.analysis.relabel import pick_for_relabelling
    from noisyag_core.analysis.review.sheets import check_holds_no_answers

    tasks.check_format(load_dataset(data), format)
    check_holds_no_answers(out)
    if format == tasks.CSV:
        check_destination(out)
    elif out.is_dir():
        raise InputError(f"{out} is a folder. Name a file.")
    dataset = ready(data, None, features or TFIDF)
    with progress_bar("Ranking"):
        result = pick_for_relabelling(dataset, count, features=features, seed=seed)
        result.write(out, format)
    content = {**result.summary(), "format": format, "out": str(out)}
    if (tool := tasks.TOOLS.get(format)) and out.suffix.lower() != tool.suffix:
        content["notes"].append(f"{tool.title} expects a name that ends in {tool.suffix}.")
    top = with_texts(result.table().head(10), dataset.text_names)
    wrote = (
        f"Wrote {counted(content['count'], 'item')} to {out}. Give them to someone who has not "
        "labelled them, and bring the answers back with `noisyag data update --append`."
    )
    emit(marked(dataset, content), json, result.finding, top, wrote)


def gate(
    data: options.Data,
    labels: Labels = None,
    max_error: Annotated[
        float | None, Option(metavar="R", help="The limit on the error rate's upper bound.")
    ] = None,
    min_alpha: Annotated[
        float | None, Option(metavar="A", help="The limit on the lower end of α's interval.")
    ] = None,
    no_drift: Annotated[bool, Option("--no-drift", help="Fail on any drift alert.")] = False,
    by: By = None,
    json: options.Json = False,
) -> None:
    """Exit 3 unless every condition is measured and holds."""
    from noisyag_core.analysis.review.gate import gate

    dataset = load_dataset(data)
    with progress_bar("Measuring"):
        result = gate(
            dataset, labels, max_error=max_error, min_alpha=min_alpha, no_drift=no_drift, by=by
        )
    rows = [("pass" if each.passed else "FAIL", each.reason) for each in result.conditions]
    content = result.summary()
    if not json:  # The table gives the reasons.
        content["notes"] = [note for note in content["notes"] if note not in result.reasons]
    emit(marked(dataset, content), json, "Passed." if result else "Failed.", table(["", ""], rows))
    if not result:
        raise Exit(GATE_FAILED)
