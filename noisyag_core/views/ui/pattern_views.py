"""Patterns of words: their picture, their texts, and what can be done about them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import streamlit as st

from noisyag_core import messages
from noisyag_core.analysis.patterns import PEERS, SAMPLE, AgainstGold, Patterns, patterns_of
from noisyag_core.labels import label_sets
from noisyag_core.labels.types import GOLD, LabelSet
from noisyag_core.stats.patterns import Pattern
from noisyag_core.stats.words import distinct
from noisyag_core.views.charts import dependence as charts
from noisyag_core.views.ui import navigation, tables, widgets
from noisyag_core.views.ui.downloads import download, subject
from noisyag_core.views.ui.explore import sample_card
from noisyag_core.views.ui.text import notes, say, say_marked
from noisyag_core.wording import counted, percent
from noisyag_core.workspace import access


def browse(found: Patterns, name: str = "pattern") -> None:
    """Draw the largest patterns, and open one. The URL holds its title under `name`."""
    by_title = {each.title: each for each in found.patterns}

    def pick(mark: list[int]) -> None:
        st.query_params[name] = found.patterns[mark[0]].title

    widgets.clickable(charts.patterns(found), f"{name}s", pick)
    label = f"Click a bar, or pick one of {counted(len(by_title), 'pattern')}"
    titles = dict(zip(by_title, by_title, strict=True))
    pattern = by_title[widgets.select(label, titles, name, clears=f"{name}s", width=560)]
    with st.container(border=True):
        figures = messages.dependence.pattern_figures(pattern)
        if found.basis == "gold":
            say(
                f"{figures} That is {percent(len(pattern.wrong) / found.mistakes)} of all mistakes."
            )
        else:
            say(f"{'Suspected' if found.basis == 'checks' else 'Disputed'}: {figures}")
            notes([messages.dependence.without_gold(found.basis)])
            if access.may_write() and _asks_for_a_check(found, pattern):
                return  # The examples would sway the answer.
        _examples(found, pattern)
        _links(found.given, pattern.wrong, pattern.title)


def _examples(found: Patterns, pattern: Pattern) -> None:
    notes([f"Its words: {', '.join(distinct(pattern.words)[:12])}."])
    codes, sides = (pattern.label, pattern.code), found.examples(pattern, 3)
    for column, code, texts in zip(st.columns(2), codes, sides, strict=True):
        with column:
            say(f"Labelled {found.classes[code]}", "heading")
            for text in texts or [[("There is none with these words.", False)]]:
                say_marked("", text)


def _links(given: LabelSet, rows: np.ndarray, about: str) -> None:
    ids, items = given.dataset.items["item"].iloc[rows], counted(len(rows), "item")
    with st.container(horizontal=True):
        navigation.link_to_items("explore", f"Explore or fix these {items}", ids, about, subject())
        navigation.link_to_items("review", f"Review these {items}", ids, about, subject())


def _asks_for_a_check(found: Patterns, pattern: Pattern) -> bool:
    """Offer to check a random sample of a suspicion, or say what it has shown. True for a card."""
    sample = found.sample(pattern)
    if sample.real or (row := sample.fix.next_row) is None:
        say(sample.finding, "success" if sample.confirms else "heading")
    elif st.session_state.get("checking") == pattern.title:
        say(f"Which class is this? {len(sample.fix.sample)} of {SAMPLE} are checked.", "heading")
        sample_card(sample.fix, row)
        return True
    else:
        start = partial(st.session_state.update, checking=pattern.title)
        st.button(f"Check {SAMPLE} of them at random", type="primary", on_click=start)
    return False


def downloads(found: Patterns) -> None:
    with st.container(horizontal=True):
        label = "Download the confirmed patterns, for guidelines or a prompt"
        download(label, found.guidelines, "guidelines", ".md")
    _on_opening("Every word, as a table", lambda: tables.table(found.table(), "words", ["usual"]))


def of_cell(given: LabelSet, cell: Sequence[int]) -> None:
    """Show the words behind one cell of a confusion matrix: a true class and a label."""
    if not cell or cell[0] == cell[1] or not (found := patterns_of(given)):
        return
    own = [each for each in found.patterns if [each.code, each.label] == [*cell]]
    if not own:
        notes(["No word stands out in this kind of mistake."])
    for pattern in own[:2]:
        with st.container(border=True):
            start = "" if found.basis == "gold" else "Suspected: "
            say(
                f"{start}{pattern.title}. {messages.dependence.pattern_figures(pattern)}", "heading"
            )
            _examples(found, pattern)
    if own[2:]:
        notes([f"More words: {'; '.join(each.first_words for each in own[2:12])}."])


def further(found: Patterns, seed: int) -> None:
    """Offer the comparison with another label set, and the items on which gold is in doubt."""
    dataset, given = found.given.dataset, found.given
    titles = {PEERS: "Their peers"} if given.votes is not None and dataset.votes().overlap else {}
    for name in label_sets.label_set_names(dataset):
        if name not in (given.name, GOLD):
            titles[name] = label_sets.title(name)
    if titles:
        _on_opening("Who errs where", partial(_compare, found, titles, seed), "beside")
    if doubt := found.against_gold:
        title = f"Question the gold: {counted(len(doubt.rows), 'item')}"
        _on_opening(title, partial(_question, doubt), "doubt")


def _compare(found: Patterns, titles: dict[str, str], seed: int) -> None:
    contrast = found.beside(widgets.select("Beside", titles, "beside", width=360), seed)
    say(contrast.finding)
    if len(contrast.sides):
        widgets.chart(charts.sides(contrast, found.given.name), "who errs where")
    if len(differing := contrast.table()):
        tables.table(differing, "words on which they differ", ["usual", "beside"])


def _question(doubt: AgainstGold) -> None:
    rows, dataset = doubt.rows, doubt.words.given.dataset
    say(doubt.finding)
    _links(doubt.words.given, rows, "All annotators agree against gold")
    if doubt.words.patterns:
        browse(doubt.words, "doubt")
    gold, agreed = (dataset.class_names(each[rows]) for each in (dataset.gold, doubt.words.labels))
    tables.table(dataset.shown(rows).assign(gold=gold, annotators=agreed), "items against gold")


def _on_opening(title: str, draw: Callable[[], None], choice: str = "") -> None:
    """Draw a section only while it is open. It starts open if the URL holds its `choice`."""
    if choice in st.query_params:
        st.session_state.setdefault(title, True)
    if (section := st.expander(title, key=title, on_change="rerun")).open:
        with section:
            draw()
