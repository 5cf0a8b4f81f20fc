"""A control for each field of an import's spec. It shows what was found, until it is changed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.importing.formats.delimited import SEPARATORS
from noisyag_core.importing.spec import POSITION, RECORD, ImportSpec
from noisyag_core.importing.table import Table
from noisyag_core.messages.importing import CELLS_HOLD, COLUMNS_ARE, CONTROLS
from noisyag_core.views.ui.text import literal, say
from noisyag_core.wording import listed, quoted, shortened

_NONE = "(none)"
_FOUND: dict[Any, str] = {None: "Work it out"}
_OPTIONS: dict[str, dict[Any, str]] = {
    "columns_are": _FOUND | COLUMNS_ARE,
    "cells_hold": _FOUND | CELLS_HOLD,
    "gold_is": {
        None: "Not said",
        "random": "At random",
        "targeted": "For being easy, hard or suspect",
    },
    "dates": _FOUND | {"day-first": "Day first", "month-first": "Month first"},
    **dict.fromkeys(("header", "stray_quotes"), _FOUND | {True: "Yes", False: "No"}),
    "quote": _FOUND | {'"': "Double", "'": "Single"},
    "separator": _FOUND | {name: name.capitalize() for name in SEPARATORS.values()},
}
_EXAMPLES = {
    "joined_by": "Such as # or ,",
    "voters": "A number, or a column",
    "weights": "A column, if the gold is a stratified sample",
    "class_shares": "equal, or A=0.7,B=0.3",
    "sheet": "A name, or (all)",
    "header_rows": "Such as 3, or 1,2 for names in two rows",
    "skip_rows": "Such as 2,41, or 0 to keep every row",
    "encoding": "utf-8",
}
_TABS = {
    "Columns": ("item", "text", "annotator", "labels", "columns_are", "cells_hold", "question"),
    "Classes": ("missing", "classes", "class_shares", "joined_by", "rename", "ordered"),
    "Annotators": ("models", "voters", "time", "dates", "rename_annotators"),
    "Gold": ("gold", "gold_by", "gold_is", "weights"),
    "File": (
        "sheet",
        "header",
        "header_rows",
        "skip_rows",
        "separator",
        "quote",
        "stray_quotes",
        "encoding",
        "split",
        "plain",
    ),
}
_ROLES = ("text", "labels", "gold", "item", "annotator")
_MOST_COLUMNS = 40
"""So many columns get a control each. The lists under "Columns" reach the others."""


@dataclass
class Form:
    """What the user has said about one upload, one step at a time."""

    key: str
    steps: list[Mapping[str, Any]] = field(default_factory=list)
    is_by_hand: bool = False

    @property
    def given(self) -> dict[str, Any]:
        """Return the import's options after the user's steps so far. A step that sets one to `None`
        takes it back.
        """
        said = {name: value for step in self.steps for name, value in step.items()}
        return {name: value for name, value in said.items() if value is not None}

    def undo(self) -> None:
        self.steps.pop()

    def button(self, label: str, name: str, options: Mapping[str, Any], **look: Any) -> None:
        """Draw a button that sets these options. It is tied to the step that it was drawn for, so a
        late click answers no other question.
        """
        key = f"{self.key} {name} {self.steps}"
        st.button(label, key, on_click=self.steps.append, args=[options], **look)

    def control(self, name: str, start: object, read: Callable[[Any], Any]) -> dict[str, Any]:
        """Return the arguments of the widget for one option. Its key holds its value, so it is
        drawn anew when the file is read in another way.
        """
        key = f"{self.key} {name} {start!r}"

        def changed() -> None:
            self.steps.append({name: read(st.session_state.pop(key))})

        return {"label": CONTROLS[name], "key": key, "on_change": changed}


def by_hand_button(form: Form, spec: ImportSpec) -> None:
    """Offer to give each column its role, starting from those of this spec."""

    def begin() -> None:
        form.is_by_hand = True
        layout = spec.only("question", "columns_are", "cells_hold", "joined_by", "voters").options()
        if spec.columns_are == ("questions" if spec.annotator else "annotators"):
            layout["columns_are"] = None  # It follows from whether a column names the annotators.
        form.steps.append(layout | {role: [*spec.names(role)] for role in _ROLES})

    st.button("Give each column its role", on_click=begin, icon=":material/view_column:")


def column_roles(form: Form, spec: ImportSpec, table: Table) -> None:
    """Show a control for each column's role, with its first cells."""
    roles = {name: CONTROLS[role] for role in _ROLES[::-1] for name in spec.names(role)}

    def changed(name: str, key: str) -> None:
        new = roles | {name: st.session_state.pop(key)}
        order = [*table, POSITION]
        form.steps.append({r: [n for n in order if new.get(n) == CONTROLS[r]] for r in _ROLES})

    titles = [_NONE, *map(CONTROLS.get, _ROLES)]
    for name in [*table.without([RECORD, *table.aside])][:_MOST_COLUMNS]:
        cells = shortened(listed(table.filled[name].iloc[:20].unique()[:3]) + ", …", 40)
        key, role = f"{form.key} role {name} {roles}", roles.get(name, _NONE)
        label = literal(f"{shortened(name, 30)}: {cells}")
        st.selectbox(
            label, titles, titles.index(role), key=key, on_change=changed, args=(name, key)
        )


def controls(form: Form, spec: ImportSpec, columns: Sequence[str], found: list[Dataset]) -> None:
    classes = list(dict.fromkeys(name for each in found for name in each.classes))
    people = list(dict.fromkeys(name for each in found for name in each.annotators))
    names = dict.fromkeys(("missing", "classes", "rename"), classes)
    names |= dict.fromkeys(("models", "gold_by", "rename_annotators"), people)
    for tab, fields in zip(st.tabs(list(_TABS)), _TABS.values(), strict=True):
        for number, name in enumerate(fields):
            if number % 2 == 0:
                places = tab.columns(2, vertical_alignment="bottom")
            with places[number % 2]:
                _control(form, name, spec, names.get(name, columns))


def _control(form: Form, name: str, spec: ImportSpec, names: Sequence[str]) -> None:
    value = getattr(spec, name)
    if name.startswith("rename"):
        _renaming(form, name, value or {}, names)
    elif name in ("ordered", "plain"):
        st.checkbox(value=bool(value), **form.control(name, value, bool))
    elif name in _EXAMPLES:
        typed = ",".join(map(str, value)) if isinstance(value, tuple) else str(value or "")
        control = form.control(name, typed, lambda text: text or None)
        st.text_input(value=typed, placeholder=_EXAMPLES[name], **control)
    elif name in (*_OPTIONS, "question", "time", "gold_by", "split"):
        titles = _OPTIONS.get(name) or {"": _NONE} | {n: n for n in (*names, *spec.names(name))}
        values = {title: option for option, title in titles.items()}
        index = list(titles).index(value) if value in titles else 0
        st.selectbox(options=list(values), index=index, **form.control(name, value, values.get))
    else:
        st.multiselect(
            options=[*dict.fromkeys([*names, *spec.names(name)])],
            default=spec.names(name),
            placeholder="None",
            accept_new_options=name in ("missing", "classes"),
            **form.control(name, value, list),
        )


def _renaming(form: Form, option: str, done: Mapping[str, str], names: Sequence[str]) -> None:
    key = f"{form.key} {option} {form.steps}"
    for name, new in done.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            say(f"{quoted(name)} → {quoted(new) if new else 'left out'}")
            rest = {old: new for old, new in done.items() if old != name}
            form.button("Undo", f"{option} {name}", {option: rest}, type="tertiary")
    left, right = st.columns(2, vertical_alignment="bottom")
    old = left.selectbox(CONTROLS[option], names, None, key=key, accept_new_options=True)

    def rename() -> None:
        new = st.session_state[f"{key} new"].replace(_NONE, "")
        earlier = {name: new if target == old else target for name, target in done.items()}
        form.steps.append({option: {**earlier, old: new}})

    right.selectbox(
        "Into",
        [*(name for name in names if name != old), _NONE],
        None,
        key=f"{key} new",
        on_change=rename,
        disabled=not old,
        accept_new_options=True,
        placeholder="Choose, or type a name",
    )
