"""The commands of `noisyag data` that update, list, export, remove and restore what is stored."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer, confirm

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.import_flags import Dev, Test, with_import_flags
from noisyag_core.views.cli.output import cell, emit, facts, progress_bar, table

if TYPE_CHECKING:
    from noisyag_core.data.dataset import Dataset
    from noisyag_core.project.update import Choice

app = Typer()
_COUNTS = ("name", "version", "items", "labels", "annotators", "gold")
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]


@app.command()
@with_import_flags
def update(
    name: Annotated[str, Argument(help="The dataset's name.")],
    files: Annotated[
        list[str] | None,
        Argument(metavar="[FILE]...", help="The next export. --test or --dev needs none."),
    ] = None,
    append: Annotated[bool, Option("--append", help="The file holds only what is new.")] = False,
    yes: Yes = False,
    dev: Dev = None,
    test: Test = None,
    json: options.Json = False,
    *,
    given: dict[str, Any],
) -> Sequence["Dataset"]:
    """Add a version to a dataset. The first import's flags are used again."""
    from noisyag_core.analysis import update as updating
    from noisyag_core.project.update import Unconfirmed

    def attempt(force: bool) -> updating.Update:
        with progress_bar("Reading"):
            return updating.update(
                name, files or [], given, append=append, force=force, dev=dev, test=test
            )

    try:
        done = attempt(yes)
    except Unconfirmed as error:
        if json:
            choices = [*map(_choice, error.choices)]
            emit({"question": error.said("terminal"), "choices": choices}, json)
        if json or not _agrees(f"{' '.join(error.reasons)} Update all the same?"):
            raise
        done = attempt(True)
    content = done.summary()
    shown = facts(content, *_COUNTS, "classes", *(["questions"] if len(done.datasets) > 1 else []))
    emit(content, json, *([done.finding] if done.is_new else []), shown)
    return done.datasets


def _agrees(question: str) -> bool:
    """Without a terminal, nobody can agree."""
    return sys.stdin.isatty() and sys.stderr.isatty() and confirm(cell(question), err=True)


def _choice(choice: "Choice") -> dict[str, Any]:
    from noisyag_core.importing.description import summary
    from noisyag_core.stats.reliability import krippendorff_alpha

    content, first = summary(choice.datasets, whole=len(choice.datasets) > 1), choice.datasets[0]
    sizes = {key: content[key] for key in ("items", "labels", "annotators", "classes")}
    flags = ["--yes"] if "force" in choice.options else messages.importing.flags(choice.options)
    alpha = krippendorff_alpha(first.votes(), first.ordered)
    return {"flags": flags, "about": choice.about, **sizes, "alpha": alpha}


@app.command()
def history(data: options.Data, json: options.Json = False) -> None:
    """List a dataset's versions. NAME@2 stands for one of them in any command."""
    from noisyag_core.data import store
    from noisyag_core.project import inventory

    name = max(store.datasets_named(store.name_of(data)), key=store.newest_version)
    rows, notes = inventory.history(name)
    if name != store.name_of(data):
        notes.append(f"These are the versions of the question {name}.")
    shown = table([*rows[0]], [row.values() for row in rows])
    emit({"name": name, "versions": rows, "notes": notes}, json, shown)


@app.command("list")
def list_(json: options.Json = False) -> None:
    """List the datasets in the workspace, and anything among them that is damaged."""
    from noisyag_core.project.inventory import inventory

    datasets, damaged = inventory()
    found = [dataset.summary() for dataset in datasets]
    rows = [[*(d[key] for key in _COUNTS), "simulated" if d["simulated"] else ""] for d in found]
    blank = [None] * (len(_COUNTS) - 1)
    rows += [[each.name, *blank, "damaged"] for each in damaged if not each.data]
    content = {
        "datasets": found,
        "damaged": [each._asdict() | {"path": str(each.path)} for each in damaged],
        "notes": [each.note for each in damaged],
    }
    emit(content, json, table([*_COUNTS, ""], rows))


@app.command()
def export(
    data: options.Data,
    out: Annotated[Path, Option(metavar="FILE.zip", help="`data add` reads it in any workspace.")],
    json: options.Json = False,
) -> None:
    """Write a dataset's versions, checks and saved label sets to one file."""
    from noisyag_core.project.archive import export_dataset

    with progress_bar("Writing"):
        content = export_dataset(data, out)
    emit(content, json, messages.storage.exported(content))


@app.command()
def remove(
    data: options.Data,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go and stay.")] = False,
    json: options.Json = False,
) -> None:
    """Move a dataset to the bin with its checks, or with NAME@3 only its newest version."""
    from noisyag_core.messages.storage import goes, stays
    from noisyag_core.project.bin import plan_removal

    removal = plan_removal(data)
    taken = removal.facts()
    if not dry_run:
        removal.carry_out()
    content = {"removed": None if dry_run else data, "goes": goes(taken), "stays": stays(taken)}
    content |= {**taken, "notes": [messages.storage.way_back(removal.name)]}
    emit(content, json, messages.storage.removed(removal=taken, done=not dry_run))


@app.command()
def restore(
    data: Annotated[str, Argument(metavar="NAME", help="The name that was removed.")],
    name: Annotated[str | None, Option(help="Another name, if its own is taken.")] = None,
    json: options.Json = False,
) -> None:
    """Bring back from the bin what `data remove` took."""
    from noisyag_core.project import bin

    content = bin.restore(data, name).summary()
    emit(content, json, messages.storage.restored(content))


@app.command("bin")
def bin_(
    data: Annotated[str | None, Argument(metavar="[NAME]", help="Only this name.")] = None,
    empty: Annotated[bool, Option("--empty", help="Delete it for good, checks included.")] = False,
    yes: Yes = False,
    json: options.Json = False,
) -> None:
    """List what was removed, or delete it for good."""
    from noisyag_core.project import bin

    bundles = bin.binned_as(data)
    rows = [each.manifest.summary() for each in bundles]
    if empty and rows:
        warning = messages.storage.deletion(manifests=rows, done=False)
        if not (yes or _agrees(f"{warning} Go on?")):
            raise InputError(f"{warning} Nothing was changed. To go on, pass --yes.")
        bin.delete(bundles)
    content = {"bin": [] if empty else rows, "deleted": rows if empty else []}
    if empty or not rows:
        emit(content, json, messages.storage.deletion(manifests=rows, done=True))
    else:
        header = ["name", "versions", "label sets", "checks", "removed"]
        emit(content, json, table(header, [row.values() for row in rows]))


@app.command()
def remove_labels(
    data: options.Data,
    name: Annotated[str, Argument(metavar="SET", help="The saved label set's name.")],
    json: options.Json = False,
) -> None:
    """Remove a saved label set."""
    from noisyag_core.labels.saved import remove_label_set

    remove_label_set(data, name)
    emit({"removed": name}, json, f"Removed the label set {name} of {data}.")
