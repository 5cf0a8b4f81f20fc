"""`noisyag predict`."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from noisyag_core.views.cli import options
from noisyag_core.views.cli.output import emit, progress_bar, table
from noisyag_core.wording import counted
from noisyag_core.workspace.exports import check_destination, write_table


def predict(
    run: Annotated[str, Argument(help="A run's id, or the folder that it was exported to.")],
    file: Annotated[str, Argument(help="A file with a column of texts.")],
    out: options.Out,
    text: Annotated[
        str, Option(metavar="COL", help="The column of the texts, or A,B for a model of pairs.")
    ] = "",
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    json: options.Json = False,
) -> None:
    """Label a file's texts with a trained model. Its other columns stay."""
    from noisyag_core.importing.sources import Reading
    from noisyag_core.runs.labelling import label_file, text_names

    check_destination(out)
    with progress_bar("Predicting"):
        from noisyag_core.runs.predict import predict

        reading = Reading(encoding, sheet)
        predictions = label_file(file, partial(predict, run), text_names(run), text, reading)
        write_table(predictions, out)
    counts = predictions["label"].value_counts().to_dict()
    items, blank = sum(counts.values()), int(predictions["label"].isna().sum())
    notes = (
        [f"{counted(blank, 'row has', 'rows have')} no text, and got no label."] if blank else []
    )
    content = {"run": run, "items": items, "labels": counts, "out": str(out), "notes": notes}
    said = f"Wrote {counted(items, 'prediction')} to {out}."
    emit(content, json, said, table(["label", "texts"], counts.items()))
