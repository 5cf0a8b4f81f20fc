"""The papers' exhibits and claims as HTML, and as the files that `reproduce` writes."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd
from matplotlib import rc_context

from noisyag_core import messages
from noisyag_core.runs.claims import Judged, judged, tally
from noisyag_core.runs.papers import PAPERS, Exhibit, Study
from noisyag_core.views.comparison import latex_text
from noisyag_core.views.exhibits import Shown, shown
from noisyag_core.views.manuscript import PRINT_STYLE, save_figure
from noisyag_core.workspace.exports import write_table
from noisyag_core.workspace.storage import staged

STYLE = """
.exhibit { overflow-x: auto; }
.exhibit table { border-collapse: collapse; font-size: 0.85rem; }
.exhibit :is(td, th) { padding: 0.2rem 0.4rem; text-align: center; white-space: nowrap; border: 0; }
.exhibit tbody th { text-align: left; vertical-align: top; }
.exhibit thead, .exhibit tbody tr { border-bottom: 1px solid #8883; }
.exhibit tbody tr:has(th + th) { border-top: 2px solid #8888; }
.claim { border-left: 4px solid #8c8c8c; padding: 0 0.8rem; margin: 0 0 1rem; }
.claim.True { border-color: #009e73; }
.claim.False { border-color: #d55e00; }
.claim small { display: block; opacity: 0.8; }
"""
_WIDEST = 50
"""The characters of figures that fit across a page."""
HOW_CLAIMS_ARE_JUDGED = (
    "Each gap is a 95% interval in points, from the runs of three seeds or more. A claim "
    "holds if the intervals show it, and fails if they show the opposite. Otherwise it cannot be "
    "told, which is no evidence against it."
)


def table_html(table: pd.DataFrame) -> str:
    return f'<div class="exhibit" tabindex="0">{table.to_html(border=0)}</div>'


def claims_html(claims: Sequence[Judged], source: str) -> str:
    """Write the claims of one paper, each with its outcome and both sides' evidence."""
    return "".join(
        f'<p class="claim {each.holds}"><b>{messages.papers.outcome(each.holds, each.ours)}.</b> '
        f"{escape(each.claim)}<small>Here: {escape(each.ours)}</small>"
        f"<small>In the paper: {escape(each.paper)}</small></p>"
        for each in claims
        if each.source == source
    )


def latex(found: Shown, table: pd.DataFrame) -> str:
    """Write a table that needs no package. A wide one is folded in two."""
    safe = table.map(latex_text).rename(index=latex_text, columns=latex_text)
    rules = [{"selector": f"{at}rule", "props": ":hline;"} for at in ("top", "mid", "bottom")]
    is_wide = sum(max(4, safe[column].str.len().max()) for column in safe) > _WIDEST
    cut = 7 if safe.shape[1] == 16 else safe.shape[1] // 2  # No kind of noise is torn apart.
    folds = [
        fold.style.set_table_styles(rules).to_latex(
            column_format="l" * fold.index.nlevels + "c" * fold.shape[1],
            multirow_align="naive",
            multicol_align="c",
            clines="skip-last;data",
        )
        for fold in ([safe.iloc[:, :cut], safe.iloc[:, cut:]] if is_wide else [safe])
    ]
    caption = latex_text(f"{found.exhibit.title}. {found.caption}")
    lines = [r"\begin{table}", r"\centering\scriptsize\setlength{\tabcolsep}{2pt}"]
    lines += [rf"\caption{{{caption}}}", *(f"\\smallskip\n{fold}" for fold in folds)]
    return "\n".join([*lines, "\\end{table}\n"])


def _write(found: Shown, folder: Path) -> list[str]:
    """Write an exhibit's files, and return their names."""
    if found.reason:
        return []
    path = folder / found.exhibit.id
    if found.figure:
        endings, numbers = [".pdf", ".svg"], found.figure.numbers()
        with rc_context(PRINT_STYLE):
            drawn = found.figure.printed()
            for ending in endings:
                save_figure(drawn, path.with_suffix(ending))
    else:
        assert found.table is not None
        endings, numbers = [".tex"], found.table.replace("–", "")
        _write_text(latex(found, found.table), path.with_suffix(".tex"))
        if numbers.columns.nlevels > 1:
            numbers.columns = numbers.columns.map(" ".join).str.strip()
        numbers = numbers.reset_index(names=["Source", "Row"][-numbers.index.nlevels :])
    write_table(numbers, path.with_suffix(".csv"))
    return [path.name + ending for ending in (*endings, ".csv")]


def _write_text(text: str, path: Path) -> None:
    with staged(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _section(found: Shown, files: list[str]) -> str:
    name, heading = found.exhibit.id, escape(found.exhibit.heading)
    links = " · ".join(f'<a href="{file}">{file}</a>' for file in files)
    return (
        f'<h3 id="{name}">{heading}</h3><p>{escape(found.reason)}</p>'
        + (f'<img src="{name}.svg" alt="{heading}">' if found.figure else "")
        + ("" if found.table is None else table_html(found.table))
        + f"<p><small>{escape(found.caption)}</small>{links}</p>\n"
    )


def write_exhibits(study: Study, exhibits: Sequence[Exhibit], folder: Path) -> dict[str, Any]:
    """Write these exhibits, the claims and an index page, and return what `reproduce` prints."""
    built, claims = [shown(study, each) for each in exhibits], judged(study)
    files = {each.exhibit.id: _write(each, folder) for each in built}
    write_table(pd.DataFrame(claims), folder / "claims.csv")
    finding = tally(claims, study.dataset)
    body = [
        f"<h2>{title}</h2>{claims_html(claims, source)}"
        + "".join(_section(e, files[e.exhibit.id]) for e in built if e.exhibit.source == source)
        for source, title in PAPERS.items()
    ]
    page = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).substitute(
        data=escape(study.dataset.name) + " (simulated)" * study.dataset.simulated,
        finding=escape(f"{finding} The model is {study.model}. {HOW_CLAIMS_ARE_JUDGED}"),
        style=STYLE,
        body="".join(body),
    )
    _write_text(page, folder / "index.html")
    return {
        "data": study.dataset.name,
        "model": study.model,
        "finding": finding,
        "index": "index.html",
        "exhibits": {
            each.exhibit.id: {
                "status": "no data" if each.reason else "done",
                "files": files[each.exhibit.id],
                "reason": each.reason or None,
            }
            for each in built
        },
        "claims": [each._asdict() for each in claims],
        "notes": [*study.dataset.notes, HOW_CLAIMS_ARE_JUDGED],
    }
