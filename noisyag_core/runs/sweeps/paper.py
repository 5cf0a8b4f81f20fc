"""The test accuracies that the NoisyAG-News paper reports (arXiv 2407.06579)."""

from functools import cache
from importlib.resources import files

import pandas as pd

NOTE = (
    "The paper's rows are its own, on 45,000 training rows and without error bars. RoBERTa's wn "
    "row is from Table 3, because Table 5 repeats BERT's there. Table 14 prints the same row for "
    "LS and BTLS. Its NLS rows are not comparable with ours: the benchmark's code passes a "
    "negative label_smoothing, which torch ignores."
)


@cache
def paper_table() -> pd.DataFrame:
    """`table` (its number), `model`, `method`, and a column of percentages for each label set."""
    with (files(__package__) / "paper.csv").open() as file:
        return pd.read_csv(file)


def label_order() -> list[str]:
    return paper_table().columns[3:].tolist()
