"""`noisyag data`."""

import sys
from typing import Annotated

from typer import Argument, Option, Typer

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.views.cli import options, versions
from noisyag_core.views.cli.output import emit, facts, progress_bar

app = Typer(help="Add, download, update, list and remove datasets.", no_args_is_help=True)
_COUNTS = ("name", "items", "labels", "annotators", "gold")


def _column(what: str) -> object:
    return Option(metavar="COL", help=f"The column of {what}.")


def _show(dataset: Dataset, as_json: bool) -> None:
    content = dataset.summary()
    shown = [key for key in ("dev", "test", "ready_made", "credit") if content[key]]
    emit(content, as_json, facts(content, *_COUNTS, "classes", *shown))


@app.command()
def add(
    file: Annotated[str, Argument(help="A file, or a Hugging Face dataset's id or folder.")],
    name: Annotated[str, Option(help="The dataset's name.")],
    text: Annotated[str | None, _column("the texts")] = None,
    gold: Annotated[str | None, _column("the true labels")] = None,
    labels: Annotated[
        str | None, Option(metavar="COL,COL", help="A wide file's annotators.")
    ] = None,
    item: Annotated[str | None, _column("the items' ids")] = None,
    annotator: Annotated[str | None, _column("a long file's annotators")] = None,
    label: Annotated[str | None, _column("a long file's labels")] = None,
    dev: Annotated[str | None, Option(metavar="FILE", help="Development texts with gold.")] = None,
    test: Annotated[str | None, Option(metavar="FILE", help="Test texts with gold.")] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    json: options.Json = False,
) -> None:
    """Import your own labels."""
    from noisyag_core.data.importing import add_dataset
    from noisyag_core.data.readers.columns import Columns

    wide = None if labels is None else [column for column in labels.split(",") if column.strip()]
    columns = Columns(
        text=text, gold=gold, item=item, labels=wide, annotator=annotator, label=label
    )
    with progress_bar("Reading"):
        dataset = add_dataset(
            file, name, columns=columns, dev=dev, test=test, encoding=encoding, sheet=sheet
        )
    _show(dataset, json)


@app.command()
def get(
    name: Annotated[str, Argument(help="noisyag-pilot, noisyag-10k or noisyag-50k.")],
    mirror: options.Mirror = None,
    json: options.Json = False,
) -> None:
    """Download a NoisyAG-News dataset."""
    from noisyag_core.data.catalog import get_dataset, terms_for

    print(terms_for(name), file=sys.stderr, end="")
    with progress_bar("Downloading") as update:
        dataset = get_dataset(name, mirror=mirror, progress=update)
    _show(dataset, json)


@app.command()
def show(data: options.Data, json: options.Json = False) -> None:
    """Describe a dataset."""
    _show(store.load_dataset(data), json)


app.add_typer(versions.app)
