"""The arguments and flags that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from noisyag_core.stats.seeds import MAX_SEED

Data = Annotated[str, Argument(metavar="DATA", help="A dataset's name. demo always exists.")]
RunId = Annotated[str, Argument(metavar="RUN", help="A run's id.")]


def _or_default_labels(context: Context, labels: str) -> str:
    """Return the label set that was named, or else the one that the dashboard would open on."""
    if labels or "data" not in context.params:
        return labels
    from noisyag_core.data.store import load_dataset
    from noisyag_core.labels.label_sets import default_label_set

    labels = default_label_set(load_dataset(context.params["data"]))
    print(f"Using the label set {labels!r}. --labels names another.", file=sys.stderr)
    return labels


Labels = Annotated[
    str,
    Option(
        metavar="SET",
        default_factory=str,
        callback=_or_default_labels,
        show_default="the one that the dashboard opens on",
        help="A label set: gold, med, an annotator, uniform:0.2, ntm:med…",
    ),
]
_FEATURES = (
    "tfidf, an encoder (minilm, mpnet, multilingual, a Hub id), a list column or a .npy file."
)
Features = Annotated[str, Option(help=_FEATURES)]
ReviewFeatures = Annotated[str | None, Option(help=f"{_FEATURES} Default: the review's.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option(min=0, max=MAX_SEED, help="Seeds the random draws.")]
LabelSeed = Annotated[
    int | None, Option(min=0, max=MAX_SEED, help="Draws the label set alone. Default: --seed.")
]
Out = Annotated[Path, Option(help="A .csv, .xlsx, .jsonl or .parquet file to write.")]
Detach = Annotated[bool, Option("--detach", help="Return at once, and leave the run going.")]
Encoding = Annotated[str | None, Option(help="The encoding of a file that is not UTF-8.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook that has several.")]
Mirror = Annotated[str | None, Option("--from", metavar="URL", help="A mirror to download from.")]
