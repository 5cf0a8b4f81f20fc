"""Tables. One with texts fits the screen's width, or else becomes a list."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from noisyag_core.views.ui import screen
from noisyag_core.views.ui.downloads import download_table
from noisyag_core.views.ui.text import literal, say
from noisyag_core.wording import counted, shortened

_LONG, _LETTER, _PADDING, _NARROWEST = 40, 7, 22, 260
"""A cell of more letters than `_LONG` wraps. The rest are in pixels."""
_LINE, _LISTED = 19, 100
_WRAPS = 65
"""Streamlit wraps a cell only in a row that is over 4 rem high."""


def table(
    frame: pd.DataFrame, name: str, percents: Sequence[str] = (), most: int = 1000, **options: Any
) -> None:
    """Show the first rows of a table, and offer all of it.

    Args:
        name: What it holds, as in "Download the `name`".
    """
    _show(frame.head(most), percents, options)
    rows = f", all {len(frame):,} rows" * (len(frame) > most)
    download_table(f"Download the {literal(name)}{rows}", lambda: frame, name)


def texts(heading: str, frame: pd.DataFrame, key: str) -> None:
    say(f"{heading}: {counted(len(frame), 'item')}.", "listed")
    if len(frame):
        frame = frame if (frame["text"] != "").any() else frame.drop(columns="text")
        _show(frame.head(1000), (), {})
        label = f"Download {counted(len(frame), 'item')}: {literal(shortened(heading, 90))}"
        download_table(label, lambda: frame, heading, key)


def _show(frame: pd.DataFrame, percents: Sequence[str], options: dict[str, Any]) -> None:
    shown = frame.round(4).assign(**{column: 100 * frame[column] for column in percents})
    widths = _widths(shown.round(2)) if "text" in shown else {}
    if widths is None:
        _list(frame, percents)
        return
    columns: dict[str, Any] = {c: st.column_config.Column(width=w) for c, w in widths.items()}
    for column in percents:
        columns[column] = st.column_config.NumberColumn(format="%.1f%%", width=widths.get(column))
    columns |= options.pop("column_config", {})
    usual: dict[str, Any] = {
        "height": "auto" if len(frame) <= 10 else 388,
        "row_height": _row_height(frame["text"], widths["text"]) if widths else None,
    }
    st.dataframe(shown, hide_index=True, column_config=columns, placeholder="–", **usual | options)


def _widths(frame: pd.DataFrame) -> dict[str, int] | None:
    """Short columns get what they need, and long ones share the rest. None if too little."""
    others = {c: set(frame[c].tolist()) for c in frame if c != "text"}
    letters = {c: max(len(str(each)) for each in (c, *values)) for c, values in others.items()}
    short = {c: _PADDING + _LETTER * n for c, n in letters.items() if n <= _LONG}
    each = (screen.width() - _PADDING - sum(short.values())) // (frame.shape[1] - len(short))
    return {c: short.get(c, each) for c in frame} if each >= _NARROWEST else None


def _row_height(texts: pd.Series, width: int) -> int:
    """Room for nine texts in ten, up to five lines. A double click shows any text whole."""
    letters = np.quantile(np.append(texts.str.len(), 0), 0.9)
    lines = int(np.clip(np.ceil(letters * _LETTER / width), 1, 5))
    return max(16 + _LINE * lines, _WRAPS * (lines > 1))


def _list(frame: pd.DataFrame, percents: Sequence[str]) -> None:
    def fact(column: str, value: Any) -> str:
        form = ".1%" if column in percents else ".3g" if isinstance(value, float) else ""
        return f"{html.escape(column)} <b>{html.escape(format(value, form))}</b>"

    entries = [
        f"<li>{html.escape(row.pop('text')[:2000])}<small>"
        + " · ".join(fact(column, value) for column, value in row.items() if pd.notna(value))
        + "</small></li>"
        for row in frame.head(_LISTED).to_dict("records")
    ]
    entries += [f"<li>The first {_LISTED}. The download has all.</li>"] * (len(frame) > _LISTED)
    st.html(f'<ul class="texts" tabindex="0">{"".join(entries)}</ul>')
