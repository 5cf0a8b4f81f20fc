"""Items' ids. They are kept as they were typed, and found again after a trip through a sheet."""

import numpy as np
import pandas as pd

from noisyag_core.stats.counts import NONE


def loosely(ids: pd.Series) -> pd.Series:
    """The ids with `3.0` and full-width digits written as `3`."""
    if (wide := ids.str.fullmatch("[０-９]+")).any():
        ids = ids.mask(wide, ids[wide].str.normalize("NFKC"))
    return ids.str.replace(r"^(\d+)\.0$", r"\1", regex=True)


def find_ids(cells: pd.Series, ids: pd.Series) -> np.ndarray:
    """The position among `ids` of each cell of a file that came back, or -1.

    A cell that is no id may have the apostrophe that guards a CSV's cells, or be a spreadsheet's
    way to write a number. It then counts if only one id can be meant.

    Example:
        >>> find_ids(pd.Series(["'-Xy0", "3", "1", "x"]), pd.Series(["+1", "-Xy0", "3.0"]))
        array([ 1,  2,  0, -1])
    """
    cells, ids = cells.astype("str").str.strip(), ids.reset_index(drop=True)
    unguarded = cells.str.removeprefix("'")
    found = np.full(len(cells), NONE)
    for wanted, known in ((cells, ids), (unguarded, ids), (_number(unguarded), _number(ids))):
        alone = known[~known.duplicated(keep=False)]
        positions = np.append(alone.index, NONE)[pd.Index(alone).get_indexer(wanted)]
        found = np.where(found == NONE, positions, found)
    return found


def _number(ids: pd.Series) -> pd.Series:
    return loosely(ids).str.replace(r"^\+?0*(\d+)$", r"\1", regex=True)
