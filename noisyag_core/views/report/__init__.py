"""A dataset's findings as an interactive essay, in one HTML file that opens with no network.

`chapters` tells the story in `parts`, with the pages' own results and charts. `essay.html` lays
them out and escapes users' text. `essay.js` computes no figure: it picks among the file's views.
"""

import json
from datetime import date
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import Features
from noisyag_core.errors import InputError
from noisyag_core.labels.context import review_features
from noisyag_core.labels.label_sets import default_label_set
from noisyag_core.notes import said
from noisyag_core.views.charts import style
from noisyag_core.views.charts.grid import wrapped
from noisyag_core.views.overview import overview
from noisyag_core.views.report.chapters import CHAPTERS, Chapter
from noisyag_core.views.report.parts import Figure, Part
from noisyag_core.views.report.source import Source, holdings
from noisyag_core.wording import figure, header

_WIDTHS = (340, 620, 900)
"""A chart of several panels is laid out for each of these widths, in pixels."""


def build_report(
    dataset: Dataset | str,
    labels: str | None = None,
    *,
    features: Features | None = None,
    seed: int = 0,
    texts: bool = True,
    quiz: bool = False,
    credit: str = "",
) -> str:
    """Write a dataset's findings as one HTML page that a reader can explore with no network.

    Args:
        dataset: A dataset, or its name.
        labels: The label set. By default, the dashboard's first.
        features: Those of the map, the dependence test and the ranking. By default, the review's.
        seed: Draws the label set, the simulated noise and any sample of the texts.
        texts: If false, leave out every text, word of a text, id and annotator's name.
        quiz: Hide each finding until the reader has guessed it.
        credit: Who made the data, and its licence. A benchmark dataset brings its own.

    Example:
        >>> "<h2>How many labels are wrong?</h2>" in noisyag.build_report("demo", texts=False)
        True
    """
    dataset = load_dataset(dataset)
    found = overview(dataset, labels or default_label_set(dataset), seed)
    source = Source(found, review_features(dataset, features), seed, texts)
    chapters = {title: _parts(chapter, source) for title, chapter in CHAPTERS.items()}

    pages = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (files(__package__) / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    pages.filters |= {
        "said": lambda sentence: source.names.hidden_in(said(sentence, "page")),
        "drawn": lambda each: _drawn(each, source),
        "kind": lambda part: type(part).__name__,
        "header": header,
        "cell": _cell,
    }
    return pages.get_template("essay.html").render(
        dataset=dataset,
        chapters={title: parts for title, parts in chapters.items() if parts},
        items=source.items(),
        holds=holdings(dataset, texts),
        credit=f"{dataset.credit} {credit}".strip(),
        quiz=quiz,
        today=date.today(),
        plotly=get_plotlyjs(),
        saving=style.SAVING,
    )


def _parts(chapter: Chapter, source: Source) -> list[Part]:
    """Return a chapter's parts. Where the data cannot carry the rest, it ends on the reason."""
    parts: list[Part] = []
    try:
        for part in chapter(source):
            parts.append(part)
    except InputError as error:  # Its message may quote any of the user's words.
        parts.append(
            [error.said("page") if source.has_texts else "The data does not allow more here."]
        )
    return parts


def _drawn(shown: Figure, source: Source) -> Any:
    """Return a chart as the script reads it: its traces, and a layout for each of some widths."""
    subject = source.subject
    chart = style.captioned(shown.chart, subject.caption, subject.file(shown.title))
    widths = _WIDTHS if "grid" in chart.layout["meta"] else _WIDTHS[:1]
    layouts = {width: wrapped(chart, width).layout for width in widths}
    written = to_json_plotly({"data": chart.data, "layouts": layouts, "paints": shown.is_painted})
    return json.loads(written, parse_float=lambda digits: round(float(digits), 4))


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "–"
    return figure(value) if isinstance(value, float) else str(value)
