"""The linked views of the Explore page. The URL holds the selection that they share."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from noisyag_core.analysis import explore, text_map
from noisyag_core.analysis.audit import audit
from noisyag_core.analysis.explore import LABEL, TOPIC, Explorer, packed
from noisyag_core.analysis.review.fixing import Fix
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import shortest_address
from noisyag_core.labels import checks, ledger
from noisyag_core.labels.label_sets import reviewed_name
from noisyag_core.labels.types import LabelSet
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.runs.tables import predictions_for
from noisyag_core.views.charts import explore as charts
from noisyag_core.views.charts.style import PALETTE
from noisyag_core.views.ui import navigation, tables, widgets
from noisyag_core.views.ui.downloads import download_table, subject
from noisyag_core.views.ui.text import explained, literal, notes, say
from noisyag_core.wording import counted, quoted, shortened
from noisyag_core.workspace import access, storage

_LISTED = 200
_REGION = "A region of the map"
_TOOLS = {"displaylogo": False, "modeBarButtons": [["lasso2d", "zoom2d", "resetScale2d"]]}


def _pick(dataset: Dataset, rows: np.ndarray | None, about: str = "", fix: str = "") -> None:
    """Make these rows the whole selection, or with `None` drop it."""
    st.session_state.update(search="", filters=[])
    widgets.forget("picked", "about", "fix", "item")
    if rows is not None:
        choices = {"picked": packed(dataset, rows), "about": about, "fix": fix}
        st.query_params.update({name: value for name, value in choices.items() if value})


def selection(explorer: Explorer) -> tuple[np.ndarray, str]:
    """Draw the controls. Returns the mask that they select, and the facet to colour by."""
    dataset = explorer.given.dataset
    left, middle, right = st.columns([3, 4, 3])
    search = left.text_input(
        "Search", placeholder="Words, or an id", **widgets.per_view("search", "")
    )
    filters = middle.multiselect("Filters", explorer.filters, **widgets.per_view("filters", []))
    with right:
        facets = dict(zip(explorer.facets, explorer.facets, strict=True))
        are_many = len(dataset.classes) > 2 * len(PALETTE) and TOPIC in facets
        colour = widgets.select("Colour by", facets, "colour", TOPIC if are_many else LABEL)
    return explorer.select(search, filters, navigation.picked_items(dataset)), colour


def finding(explorer: Explorer, kept: np.ndarray) -> None:
    is_picked = "picked" in st.query_params and st.query_params.get("about") != _REGION
    say(explorer.finding(kept, st.session_state["filters"], is_picked), "finding")


def item_map(explorer: Explorer, kept: np.ndarray, colour: str) -> None:
    dataset, facets = explorer.given.dataset, explorer.facets
    found = text_map.map_of(dataset, explorer.features)
    figure, rows = charts.item_map(dataset, found, facets[colour], kept, facets.get(TOPIC))
    state = st.session_state
    key = f"map {storage.fingerprint(kept, colour, found.projection)} {state.get('picks', 0)}"

    def chosen() -> None:
        event, state["picks"] = state[key]["selection"], state.get("picks", 0) + 1
        if event["lasso"]:
            inside = found.within(event["lasso"][0]["x"], event["lasso"][0]["y"])
            if kept[inside].any():
                _pick(dataset, inside[kept[inside]], _REGION)
        elif len(points := event["points"]) == 1:
            row = rows[points[0]["curve_number"]][points[0]["point_index"]]
            st.query_params["item"] = dataset.items["item"].iloc[row]

    modes = ("points", "lasso")
    widgets.chart(figure, "map", key=key, config=_TOOLS, on_select=chosen, selection_mode=modes)
    start = partial(text_map.start_umap, dataset, explorer.features)
    widgets.follow(start, "Showing PCA until UMAP is ready.")


def beside_the_map(explorer: Explorer, kept: np.ndarray, colour: str) -> None:
    dataset, about = explorer.given.dataset, st.query_params.get("about", "")
    if about:
        say(shortened(about, 120), "heading")
    counts, rows = explorer.mix(kept), np.flatnonzero(kept)
    may_fix = access.may_write() and len(dataset.classes) > 1
    is_fixing = (
        may_fix and st.query_params.get("fix") in dataset.classes and "picked" in st.query_params
    )
    if counts.any() and not is_fixing:
        mix = charts.label_mix(dataset.classes, counts, in_colour=colour == LABEL)
        widgets.chart(mix, "labels of the selection")
    if is_fixing:
        _fix(explorer, rows)
    elif kept.all():
        st.caption("Lasso a region, search or filter to select. Click a large dot to open it.")
        if may_fix:
            _worth_fixing(explorer)
    elif may_fix and len(rows):
        likeliest = explorer.ranking.pred_probs[rows].sum(0) if explorer.ranking else counts
        arguments = dataset, rows, about or "The selection", dataset.classes[likeliest.argmax()]
        st.button("Fix this selection", type="primary", on_click=_pick, args=arguments)
        ids = dataset.items["item"].iloc[rows]
        navigation.link_to_items(
            "review", "Review one by one", ids, about or "Selection", subject()
        )
    if not kept.all():
        st.button("Select all again", type="tertiary", on_click=_pick, args=(dataset, None))


def _worth_fixing(explorer: Explorer) -> None:
    dataset = explorer.given.dataset
    if groups := explorer.worth_fixing[:4]:
        say("Mistakes that one edit could fix", "heading")
    for number, (title, rows, code) in enumerate(groups):
        label, arguments = (
            f"{len(rows):,} · {literal(title)}",
            (dataset, rows, title, dataset.classes[code]),
        )
        st.button(label, f"group {number} {title}", on_click=_pick, args=arguments, width="stretch")


def _fix(explorer: Explorer, rows: np.ndarray) -> None:
    dataset, state = explorer.given.dataset, st.session_state
    name = widgets.select(
        "New class", dict(zip(dataset.classes, dataset.classes, strict=True)), "fix"
    )
    fix = Fix.of(dataset, explorer.given.name, rows, dataset.classes.index(name))
    mark = storage.fingerprint(dataset.address, rows, name)
    batch, count = state.get(f"edit {mark}", ("", 0))
    if batch in fix.checks.ledger.batches:
        say(
            f"Changed {counted(count, 'label')} to {quoted(name)}, as one entry of Review's "
            "history.",
            "success",
        )
        st.button("Undo", f"undo {batch}", on_click=ledger.undo, args=(dataset, batch))
        view = {"data": shortest_address(dataset), "labels": reviewed_name(explorer.given.name)}
        navigation.link("explore", "Explore the corrected labels", **view)
        return
    say(fix.finding)
    if (row := fix.next_row) is not None:
        sample_card(fix, row)

    def apply() -> None:
        if made := fix.apply(state.get("reviewer")):
            state[f"edit {mark}"] = made, len(fix.changing)

    is_ready = bool(fix.mended and fix.broken and len(fix.changing))
    helps = fix.mended and fix.broken and fix.mended.value > fix.broken.value
    label = f"Change {counted(len(fix.changing), 'label')} to {literal(name)}"
    look: dict[str, Any] = {"type": "primary" if helps else "secondary", "disabled": not is_ready}
    st.button(label, f"apply {mark}", on_click=apply, **look)


def sample_card(fix: Fix, row: int) -> None:
    """Ask for one text's class. The two on offer stand in their own order, to favour neither."""
    dataset = fix.checks.dataset

    def answer(name: str | None = None) -> None:
        if not checks.read_checks(dataset).seen[row]:
            chosen = [name or st.session_state[f"other {row}"]]
            checks.record(dataset, [row], chosen, "card", st.session_state.get("reviewer"))

    with st.container(border=True):
        for text in dataset.shown(np.array([row])).iloc[0, 1:]:
            say(shortened(text, 400))
        with st.container(horizontal=True):
            for name in dataset.class_names(np.sort([fix.code, fix.labels[row]])):
                st.button(
                    literal(shortened(name, 30)), f"is {name} {row}", on_click=answer, args=(name,)
                )
            if len(dataset.classes) > 2:
                look: dict[str, Any] = {"placeholder": "Another", "label_visibility": "collapsed"}
                look |= {"key": f"other {row}", "on_change": answer, "width": 120}
                st.selectbox("Another class", dataset.classes, None, **look)


def listing(explorer: Explorer, kept: np.ndarray) -> None:
    rows = explorer.ordered(kept)
    first, key = explorer.table(rows[:_LISTED]), f"rows {storage.fingerprint(rows[:_LISTED])}"

    def chosen() -> None:
        for position, _ in st.session_state[key]["selection"]["cells"]:
            st.query_params["item"] = first["item"].iloc[position]

    order = ", the most suspect first" if explorer.ranking else ""
    st.caption(f"{counted(len(first), 'item')} of the selection{order}. Click one to open it.")
    tables.show(first, key=key, on_select=chosen, selection_mode="single-cell")
    label = f"Download the selection, {counted(len(rows), 'item')}"
    download_table(label, lambda: explorer.table(rows), "selection")


def open_item(explorer: Explorer) -> None:
    """Show all that is known of the item that the URL names."""
    given, dataset = explorer.given, explorer.given.dataset
    if not (item := st.query_params.get("item")):
        return
    with st.container(border=True), explained():
        with st.container(horizontal=True, horizontal_alignment="distribute"):
            say(f"Item {shortened(item)}", "listed")
            st.button("Close", on_click=widgets.forget, args=("item",), type="tertiary")
        row = explore.row_of(dataset, item)
        facts = explorer.table(np.array([row])).iloc[0].dropna()
        draw_texts(facts[[*(dataset.text_names or ["text"])]].to_dict())
        named = facts.drop(["item", *(dataset.text_names or ["text"])])
        say(
            " · ".join(f"{str(name).capitalize()}: {value}" for name, value in named.items()),
            "heading",
        )
        if explorer.ranking and given.labels[row] >= 0:
            notes([explorer.ranking.reason(row)])
        evidence(given, explorer.features, row)


def draw_texts(texts: dict[str, str]) -> None:
    """Show an item's texts. Where there are several, each stands under its name."""
    for name, text in texts.items():
        if len(texts) > 1:
            say(name, "heading")
        say(text or "There is no text.", "passage")


def evidence(given: LabelSet, features: str, row: int) -> None:
    """Show an item's votes and checks, what runs predicted for it, and its nearest texts."""
    dataset = given.dataset
    found = {
        "Votes": explore.votes_on(dataset, row),
        "Checks": explore.checks_on(dataset, row),
        "Runs": predictions_for(runs_to_draw(dataset), dataset.items["item"].iloc[row]),
    }
    found = {title: table for title, table in found.items() if len(table)}
    for column, (title, table) in zip(st.columns(len(found) or 1), found.items(), strict=False):
        with column:
            st.caption(title)
            tables.show(table)
    if dataset.has_texts:
        st.caption("The nearest texts")
        tables.show(explore.nearest_to(given, features, row))


def audit_panel(explorer: Explorer) -> None:
    dataset = explorer.given.dataset
    with st.spinner("Auditing", show_time=True):
        result = audit(dataset, explorer.given.name, features=explorer.features)
    say(result.finding)
    for number, (said, rows) in enumerate(result.findings()):
        with st.container(horizontal=True, vertical_alignment="center"):
            label = f"Select {len(rows):,}"
            st.button(
                label, f"finding {number}", on_click=_pick, args=(dataset, rows, said), width=130
            )
            say(said)
    notes(result.notes)
    download_table("Download the audit", result.items, "audit")
