"""The commands of `noisyag data` that update, list and remove what is stored."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer, confirm

from noisyag_core.errors import InputError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.import_flags import Dev, Files, Test, with_import_flags
from noisyag_core.views.cli.output import cell, emit, facts, progress_bar, table

if TYPE_CHECKING:
    from noisyag_core.runs.inventory import Damage

app = Typer()
_COUNTS = ("name", "version", "items", "labels", "annotators", "gold")


@app.command()
@with_import_flags
def update(
    name: Annotated[str, Argument(help="The dataset's name.")],
    files: Files,
    append: Annotated[bool, Option("--append", help="The file holds only what is new.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Even if few items are shared.")] = False,
    dev: Dev = None,
    test: Test = None,
    json: options.Json = False,
    *,
    given: dict[str, Any],
) -> None:
    """Add a version to a dataset. The first import's flags are used again."""
    from noisyag_core.analysis import update as updating
    from noisyag_core.data.versions import Unrelated

    def attempt(force: bool) -> updating.Update:
        with progress_bar("Reading"):
            return updating.update(
                name, files, given, append=append, force=force, dev=dev, test=test
            )

    try:
        done = attempt(yes)
    except Unrelated as error:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise InputError(
                f"{error.doubt} Nothing was changed. "
                f"Pass {'' if append else '--append for that, or '}--yes to update all the same."
            ) from None
        if not confirm(f"{cell(error.doubt)} Update all the same?", err=True):
            raise InputError("Nothing was changed.") from None
        done = attempt(True)
    content = done.summary()
    shown = facts(content, *_COUNTS, "classes", *["questions"] * (len(done.datasets) > 1))
    emit(content, json, *[done.finding] * done.is_new, shown)


@app.command()
def history(data: options.Data, json: options.Json = False) -> None:
    """List a dataset's versions. NAME@2 stands for one of them in any command."""
    from noisyag_core.data import store
    from noisyag_core.runs import inventory

    questions = [] if data in store.list_datasets() else store.questions_of(data)
    name = max(questions, key=store.newest_version, default=data)
    rows, notes = inventory.history(name)
    notes += [f"These are the versions of the question {name}."] * bool(questions)
    shown = table([*rows[0]], [row.values() for row in rows])
    emit({"name": name, "versions": rows, "notes": notes}, json, shown)


@app.command("list")
def list_(json: options.Json = False) -> None:
    """List the datasets in the workspace, and anything among them that is damaged."""
    from noisyag_core.runs.inventory import inventory

    datasets, damaged = inventory()
    found = [dataset.summary() for dataset in datasets]
    rows = [[*(d[key] for key in _COUNTS), "simulated" * d["simulated"]] for d in found]
    blank = [None] * (len(_COUNTS) - 1)
    rows += [[each.name, *blank, "damaged"] for each in damaged if not each.data]
    content = {
        "datasets": found,
        "damaged": [each._asdict() | {"path": str(each.path)} for each in damaged],
        "notes": [*map(_with_remedy, damaged)],
    }
    emit(content, json, table([*_COUNTS, ""], rows))


def _with_remedy(damage: "Damage") -> str:
    if damage.kind == "checks":
        return str(damage)
    words = ["remove-labels", damage.data] if damage.data else ["remove"]
    return f"{damage} To remove it: {shlex.join(['noisyag', 'data', *words, damage.name])}"


@app.command()
def remove(
    data: options.Data,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go and stay.")] = False,
    json: options.Json = False,
) -> None:
    """Remove a dataset with its saved label sets and checks, or with NAME@3 its newest version."""
    from noisyag_core.runs.removal import plan_removal

    removal = plan_removal(data)
    content = {"goes": removal.goes, "stays": removal.stays, "runs": removal.runs}
    said = removal.describe(done=not dry_run)
    if not dry_run:
        removal.carry_out()
    emit({"removed": None if dry_run else data, **content}, json, *said)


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
