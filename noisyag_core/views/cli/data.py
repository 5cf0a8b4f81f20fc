"""`noisyag data`."""

import sys
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from rich.table import Table
from typer import Argument, Option, Typer

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.views.cli import options, versions
from noisyag_core.views.cli.import_flags import Dev, Files, Test, with_import_flags
from noisyag_core.views.cli.output import emit, facts, frame, progress_bar, table
from noisyag_core.wording import shortened

app = Typer(help="Add, download, update, list and remove datasets.", no_args_is_help=True)
_COUNTS = ("name", "items", "labels", "annotators", "gold")
_MOST_ROWS = 20


def _show(datasets: Sequence[Dataset], as_json: bool, whole: bool = True) -> None:
    from noisyag_core.importing.description import summary

    content = summary(datasets, whole)
    emit(content, as_json, *([] if as_json else _understood(datasets, content)))


def _understood(datasets: Sequence[Dataset], content: dict[str, Any]) -> Iterator[str | Table]:
    from noisyag_core.importing import description

    optional = ("annotator_names", "models", "ordered", "dev", "test", "ready_made", "credit")
    yield facts(content, *_COUNTS, *(key for key in optional if content[key]))
    first = datasets[0]
    if first.columns:
        yield table(["role", "columns"], description.columns_by_role(first).items())
    rows = description.questions(datasets) if content["questions"] else description.classes(first)
    yield frame(rows.head(_MOST_ROWS).map(lambda v: shortened(v) if isinstance(v, str) else v))
    if len(rows) > _MOST_ROWS:
        yield f"And {len(rows) - _MOST_ROWS:,} more."
    if content["questions"]:
        yield f"The first items of {first.name}:"
    yield frame(description.first_items(first, 3).map(lambda text: shortened(text, 80)))


@app.command()
@with_import_flags
def add(
    files: Files,
    name: Annotated[str, Option(help="The dataset's name.")],
    dev: Dev = None,
    test: Test = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what was understood, and store nothing.")
    ] = False,
    json: options.Json = False,
    *,
    given: dict[str, Any],
) -> list[Dataset]:
    """Import your own labels."""
    from noisyag_core.importing.add import add_datasets

    with progress_bar("Reading"):
        datasets = add_datasets(files, name, given, dry_run, dev=dev, test=test)
    _show(datasets, json)
    return datasets


@app.command()
def get(
    name: Annotated[str, Argument(help="noisyag-pilot, noisyag-10k or noisyag-50k.")],
    mirror: options.Mirror = None,
    json: options.Json = False,
) -> None:
    """Download a NoisyAG-News dataset."""
    from noisyag_core.project.catalog import get_dataset, terms_for

    print(terms_for(name), file=sys.stderr, end="")
    with progress_bar("Downloading") as update:
        dataset = get_dataset(name, mirror=mirror, progress=update)
    _show([dataset], json)


@app.command()
def show(data: options.Data, json: options.Json = False) -> None:
    """Describe a dataset, or all the questions that a file was split into."""
    questions = [] if data in store.list_datasets() else store.questions_of(data)
    _show([store.load_dataset(name) for name in questions or [data]], json, whole=bool(questions))


app.add_typer(versions.app)
