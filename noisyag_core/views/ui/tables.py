"""Tables. One with texts fits the screen's width, or else becomes a list."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from noisyag_core.views.ui import browser, navigation
from noisyag_core.views.ui.downloads import download_table, subject
from noisyag_core.views.ui.text import literal, say
from noisyag_core.wording import counted, header, shortened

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
    show(frame.head(most), percents, **options)
    rows = f", all {len(frame):,} rows" if len(frame) > most else ""
    download_table(f"Download the {literal(name)}{rows}", lambda: frame, name)


def texts(heading: str, frame: pd.DataFrame, key: str) -> None:
    """List the first of the items behind a chart's mark, with a download and a link to
    all of them.
    """
    say(f"{heading}: {counted(len(frame), 'item')}.", "listed")
    if not len(frame):
        return
    show(frame.head(1000).loc[:, (frame != "").any()])
    with st.container(horizontal=True, vertical_alignment="center"):
        if "item" in frame:
            navigation.link_to_items(
                "explore", "Open in Explore", frame["item"], heading, subject()
            )
        label = f"Download {counted(len(frame), 'item')}: {literal(shortened(heading, 90))}"
        download_table(label, lambda: frame, heading, key)


def show(frame: pd.DataFrame, percents: Sequence[str] = (), **options: Any) -> None:
    shown = frame.round(4).assign(**{column: 100 * frame[column] for column in percents})
    letters = {c: shown[c].astype("str").str.len().max() for c in shown if c not in percents}
    passages = [c for c in letters if c == "text" or (letters[c] > _LONG and "item" in frame)]
    widths = _widths(shown.round(2), passages) if passages else {}
    if widths is None:
        _list(frame, passages, percents)
        return
    columns: dict[str, Any] = {}
    for name in shown:
        look: dict[str, Any] = {"label": header(name), "width": widths.get(name)}
        columns[name] = st.column_config.Column(**look)
        if name in percents or name in ("mean_error", "lean"):
            form = "%.1f%%" if name in percents else "%.2f"
            columns[name] = st.column_config.NumberColumn(format=form, **look)
    columns |= options.pop("column_config", {})
    usual: dict[str, Any] = {
        "height": "auto" if len(frame) <= 10 else 388,
        "row_height": max((_row_height(frame[c], widths[c]) for c in passages), default=None),
    }
    st.dataframe(shown, hide_index=True, column_config=columns, placeholder="–", **usual | options)


def _widths(frame: pd.DataFrame, passages: list[str]) -> dict[str, int] | None:
    """Return the columns' widths. Short ones get what they need and long ones share the rest,
    unless that is too little to read.
    """
    others = {c: set(frame[c].tolist()) for c in frame if c not in passages}
    letters = {c: max(len(str(each)) for each in (c, *values)) for c, values in others.items()}
    short = {c: _PADDING + _LETTER * n for c, n in letters.items() if n <= _LONG}
    each = (browser.width() - 2 * _PADDING - sum(short.values())) // (frame.shape[1] - len(short))
    return {c: short.get(c, each) for c in frame} if each >= _NARROWEST else None


def _row_height(texts: pd.Series, width: int) -> int:
    """Return a height that fits nine texts in ten, up to five lines. A double click shows any text
    whole.
    """
    letters = np.quantile(np.append(texts.astype("str").str.len().fillna(0), 0), 0.9)
    lines = int(np.clip(np.ceil(letters * _LETTER / width), 1, 5))
    return max(16 + _LINE * lines, _WRAPS if lines > 1 else 0)


def _list(frame: pd.DataFrame, passages: list[str], percents: Sequence[str]) -> None:
    def fact(column: str, value: Any) -> str:
        form = ".1%" if column in percents else ".3g" if isinstance(value, float) else ""
        return f"{html.escape(column)} <b>{html.escape(format(value, form))}</b>"

    def passage(column: str, value: Any) -> str:
        title = f"<b>{html.escape(column)}</b> " if len(passages) > 1 else ""
        return title + html.escape(str(value)[:2000])

    entries = [
        f"<li>{'<br>'.join(passage(column, row.pop(column)) for column in passages)}<small>"
        + " · ".join(fact(column, value) for column, value in row.items() if pd.notna(value))
        + "</small></li>"
        for row in frame.head(_LISTED).to_dict("records")
    ]
    if len(frame) > _LISTED:
        entries.append(f"<li>The first {_LISTED}. The download has all.</li>")
    st.html(f'<ul class="texts" tabindex="0">{"".join(entries)}</ul>')
