"""What every result has in common: a finding, a table, and a summary in JSON's types."""

import dataclasses
import html
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


class Result(ABC):
    """A notebook shows a result as its finding and the first rows of its table."""

    @property
    @abstractmethod
    def finding(self) -> str:
        """What was found, in a sentence or two."""

    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The rows behind the finding."""

    def figure(self) -> Any:
        """The result's main chart, as a Plotly figure."""
        # The charts lie above every result, so import-linter lists this import as an exception.
        from noisyag_core.views.charts.figures import figure_of

        return figure_of(self).figure()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.finding}>"

    def _repr_html_(self) -> str:
        rows = self.table().head(8).round(3).to_html(index=False, na_rep="–", border=0)
        return f'<div class="tex2jax_ignore"><p>{html.escape(self.finding)}</p>{rows}</div>'


def plain(value: Any) -> Any:
    """The value in JSON's types, with `None` for every undefined number."""
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    undefined = value is pd.NA or (isinstance(value, float) and not math.isfinite(value))
    return None if undefined else value
