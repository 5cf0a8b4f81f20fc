"""`noisyag review`, `suspects` and `report`."""

from pathlib import Path
from typing import Annotated, cast

import numpy as np
from typer import Argument, Option, Typer

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.errors import InputError
from noisyag_core.stats.selection import Goal
from noisyag_core.views.cli import options
from noisyag_core.views.cli.analysis import marked, ready
from noisyag_core.views.cli.output import emit, facts, frame, progress_bar, with_texts
from noisyag_core.wording import counted, file_size
from noisyag_core.workspace import storage
from noisyag_core.workspace.exports import check_destination, write_table

app = Typer(
    help="Hand out items to check, take the answers in, and export the result.",
    no_args_is_help=True,
)
Reviewer = Annotated[str | None, Option(metavar="NAME", help="Who does the checking.")]
_LATEST = 30


def _check_writable(out: Path) -> None:
    from noisyag_core.analysis.review.sheets import check_holds_no_answers

    check_destination(out)
    check_holds_no_answers(out)


@app.command("next")
def next_(
    data: options.Data,
    labels: options.Labels,
    count: Annotated[int, Option(min=1, help="How many items.")],
    out: options.Out,
    goal: Annotated[str, Option(help="mixed, measure, fix, train, confirm or compare.")] = "mixed",
    reviewer: Reviewer = None,
    features: options.ReviewFeatures = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Write items that nobody else holds to a table. Fill in its checked column, from the top."""
    from noisyag_core.analysis.review.handouts import next_checks
    from noisyag_core.analysis.review.history import undo_checks
    from noisyag_core.analysis.review.sheets import write_sheet

    _check_writable(out)
    dataset, aim = ready(data, labels, features), cast(Goal, goal.strip().casefold())
    with progress_bar("Choosing"):
        table = next_checks(
            dataset, labels, count, goal=aim, reviewer=reviewer, features=features, seed=seed
        )
    handout = next(iter(table["handout"]), None)
    try:
        notes = write_sheet(table, dataset.classes, out)
    except (InputError, OSError):
        if handout:
            undo_checks(dataset, handout)
        raise
    if len(table) < count:
        notes.append(messages.review.fewer(count=len(table), goal=aim))
    said = (
        f"Wrote {counted(len(table), 'item')} to {out}. Write each one's true class under checked, "
        "and give the file to `noisyag review import`."
    )
    content = {"items": len(table), "goal": aim, "handout": handout, "out": str(out)}
    emit({**content, "notes": notes}, json, said if handout else f"Wrote no items to {out}.")


@app.command("import")
def import_(
    data: options.Data,
    file: Annotated[Path, Argument(help="A table with item and checked.")],
    reviewer: Annotated[
        str | None, Option(metavar="NAME", help="Who answered. Default: who was handed it.")
    ] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    json: options.Json = False,
) -> None:
    """Store the answers in a table's checked column: a class, several as a|b, or (none)."""
    from noisyag_core.analysis.review.answers import add_table
    from noisyag_core.importing.add import read_table

    dataset = store.load_dataset(data)
    content = add_table(dataset, read_table(file, encoding=encoding, sheet=sheet), reviewer)
    said = messages.review.imported(content["added"], content["skipped"], content["batch"])
    emit(content, json, said)


@app.command()
def history(data: options.Data, json: options.Json = False) -> None:
    """List the batches of answers and the sheets that are out, and how often reviewers agree."""
    from noisyag_core.analysis.review.history import review_history

    found = review_history(data)
    batches, out = found.table(), found.out()
    parts = [frame(each) for each in (batches.tail(_LATEST), out) if len(each)]
    content = found.summary()
    if len(batches) > _LATEST and not json:
        content["notes"].append(f"These are the last {_LATEST} batches. --json lists all.")
    emit(content, json, found.finding, *parts)


@app.command()
def undo(
    data: options.Data,
    batch: Annotated[str, Argument(metavar="BATCH", help="A batch or a hand-out of the history.")],
    item: Annotated[str | None, Option(metavar="ID", help="Only this item's answer.")] = None,
    json: options.Json = False,
) -> None:
    """Take back a batch of answers, or free the unanswered items of a hand-out."""
    from noisyag_core.analysis.review.history import review_history, undo_checks

    count = undo_checks(data, batch, item=item)
    said = messages.review.undone(batch, count)
    emit({**review_history(data).summary(), "undone": count}, json, said)


@app.command()
def draws(
    data: options.Data,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the whole table.")] = None,
    json: options.Json = False,
) -> None:
    """List the random draws that every estimate is computed from."""
    from noisyag_core.analysis.estimate import review_draws
    from noisyag_core.results import plain

    if out:
        _check_writable(out)
    table = review_draws(data)
    notes = [*write_table(table, out)] if out else []
    said = messages.review.draws(len(table), int(table["answer"].isna().sum()), _LATEST)
    shown = table.tail(_LATEST).drop(columns=["frame", "source"])
    parts = [frame(shown.assign(chance=shown["chance"].map("{:.2g}".format)))] if len(shown) else []
    emit({"draws": plain(table), "notes": notes}, json, said, *parts)


@app.command()
def conflicts(data: options.Data, json: options.Json = False) -> None:
    """List the items on which reviewers differ."""
    from noisyag_core.analysis.review.history import review_history
    from noisyag_core.results import plain

    table = review_history(data).conflicts()
    said = messages.review.conflicts(len(table))
    emit({"conflicts": plain(table)}, json, said, *([frame(table)] if len(table) else []))


@app.command()
def settle(
    data: options.Data,
    item: Annotated[str, Argument(metavar="ITEM", help="The item's id.")],
    answer: Annotated[str, Argument(metavar="ANSWER", help="A class, several as a|b, or (none).")],
    reviewer: Reviewer = None,
    json: options.Json = False,
) -> None:
    """Give an item its final answer, to settle a conflict or change a check."""
    from noisyag_core.analysis.review.history import settle_check

    batch = settle_check(data, item, answer, reviewer=reviewer)
    emit({"batch": batch}, json, messages.review.settled(item, answer))


@app.command()
def export(
    data: options.Data, labels: options.Labels, out: options.Out, json: options.Json = False
) -> None:
    """Write the items' table, with the labels that gold and the review have corrected.

    It says how many are still wrong, here and in the label set consensus, which may be better.
    The name of a file that was split into questions gives one table, with a column for each.
    """
    from noisyag_core.analysis.review.export import corrected_labels, exports_of
    from noisyag_core.labels.ledger import read_ledger

    _check_writable(out)
    unmeasured = dict.fromkeys(("labels", "changed", "noise_rate", "one_look", "offers"))
    if questions := store.questions_of(data):
        table = corrected_labels(data, labels)
        checked = int(table.filter(regex=r" \(checked\)$").sum().sum())
        content = {**unmeasured, "items": len(table), "checked": checked, "out": str(out)}
        wrote = f"Wrote {counted(len(table), 'item')} and {len(questions)} questions to {out}."
        emit({**content, "notes": write_table(table, out)}, json, wrote)
        return
    notes = []
    try:
        dataset = store.load_dataset(data)
    except storage.DamagedError as error:
        if (sound := store.newest_readable(store.name_of(data))) is None:
            table, notes = read_ledger(data).table(), [messages.review.only_answers(str(error))]
            content = {**unmeasured, "items": len(table), "checked": len(table), "out": str(out)}
            emit({**content, "notes": notes + write_table(table, out)}, json, f"Wrote {out}.")
            return
        dataset = sound
        notes.append(
            f"{error!s} These are the labels of version {dataset.version}, the newest that can "
            "be read."
        )
    table = corrected_labels(dataset, labels)
    notes += write_table(table, out)
    with progress_bar("Measuring"):
        own, *others = exports_of(dataset, labels)
        offers = [each.summary() for each in (own, *others)]
    content = {**offers[0], "items": len(table), "checked": int(table["checked"].sum())}
    content |= {"one_look": own.on_one_look, "offers": offers, "out": str(out)}
    said = [f"Wrote {counted(len(table), 'label')} to {out}. {own.finding}"]
    said += [messages.export.consensus(each.finding) for each in others]
    emit({**content, "notes": [*own.notes, *notes]}, json, *said)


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

    _check_writable(out)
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
    top = result.unchecked(10)
    emit(
        marked(dataset, content),
        json,
        result.finding,
        *([with_texts(top, dataset.text_names)] if len(top) else []),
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
    no_texts: Annotated[
        bool, Option("--no-texts", help="Leave out every text, id and annotator's name.")
    ] = False,
    quiz: Annotated[bool, Option("--quiz", help="Hide each finding behind a guess.")] = False,
    credit: Annotated[str, Option(help="Who made the data, and its licence.")] = "",
    json: options.Json = False,
) -> None:
    """Write the findings as an interactive essay, in one HTML file that needs no network."""
    from noisyag_core.views.report import build_report
    from noisyag_core.views.report.source import holdings

    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {out}. Name a file ending in .html.")
    dataset = ready(data, labels, features)
    with progress_bar("Writing the report"), storage.staged(out) as temporary:
        page = build_report(
            dataset,
            labels,
            features=features,
            seed=seed,
            texts=not no_texts,
            quiz=quiz,
            credit=credit,
        )
        temporary.write_text(page, encoding="utf-8")
    holds, size = holdings(dataset, not no_texts), file_size(out.stat().st_size)
    emit({"out": str(out), "holds": holds}, json, f"Wrote the report to {out} ({size}). {holds}")
