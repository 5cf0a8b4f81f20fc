"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from noisyag_core.stats.seeds import MAX_SEED

Data = Annotated[str, Argument(metavar="DATA", help="A dataset's name. demo always exists.")]
RunId = Annotated[str, Argument(metavar="RUN", help="A run's id.")]
Labels = Annotated[
    str, Option(metavar="SET", help="A label set: gold, med, an annotator, uniform:0.2, ntm:med…")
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
