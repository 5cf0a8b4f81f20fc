"""`noisyag predict`."""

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
    text: Annotated[str | None, Option(metavar="COL", help="The column of the texts.")] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    json: options.Json = False,
) -> None:
    """Label new texts with a trained model."""
    from noisyag_core.importing.add import read_texts
    from noisyag_core.importing.sources import Reading

    check_destination(out)
    with progress_bar("Predicting"):
        texts = read_texts(file, text, Reading(encoding, sheet))
        from noisyag_core.runs.predict import predict

        predictions = predict(run, texts)
        write_table(predictions, out)
    counts = predictions["label"].value_counts().to_dict()
    content = {"run": run, "items": len(predictions), "labels": counts, "out": str(out)}
    said = f"Wrote {counted(len(predictions), 'prediction')} to {out}."
    emit(content, json, said, table(["label", "texts"], counts.items()))
