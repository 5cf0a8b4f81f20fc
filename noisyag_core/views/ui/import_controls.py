"""The controls of an import. Each shows what was found, and a change becomes an option."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.importing.formats.delimited import SEPARATORS
from noisyag_core.importing.infer import Roles
from noisyag_core.views.ui.import_words import CONTROLS, LAYOUTS, NONE
from noisyag_core.views.ui.text import say
from noisyag_core.wording import quoted

_GOLD_IS = {"random": "At random", "targeted": "For being hard or suspect"}


@dataclass
class Form:
    """What the user has said about one upload."""

    key: str
    given: dict[str, Any] = field(default_factory=dict)
    changes: int = 0

    def set(self, options: Mapping[str, Any]) -> None:
        """`None` takes an option back."""
        if "labels" in options or "label" in options:
            options = {"label": None, "labels": None, **options}
        if options.get("annotator") and "layout" not in options:
            options = {"layout": None, **options}
        self.given = {k: v for k, v in {**self.given, **options}.items() if v is not None}
        self.changes += 1

    def control(self, name: str, start: object, read: Callable[[Any], Any]) -> dict[str, Any]:
        """A widget's arguments. Its key holds its value, so it follows what is found."""
        key = f"{self.key} {name} {start!r}"

        def changed() -> None:
            value = read(st.session_state.pop(key))
            self.set(value if isinstance(value, dict) else {name: value})

        return {"label": CONTROLS[name], "key": key, "on_change": changed}

    def pick(self, name: str, titles: Mapping[Any, str], start: object, **more: Any) -> None:
        start = self.given.get(name, start)
        index = list(titles).index(start) if start in titles else None
        values = {title: value for value, title in titles.items()}
        control = self.control(name, start, more.pop("read", values.get))
        st.selectbox(options=list(values), index=index, **control, **more)

    def several(self, name: str, choices: Sequence[str], start: Sequence[str], **more: Any) -> None:
        control = self.control(name, list(start), more.pop("read", lambda chosen: chosen or None))
        st.multiselect(
            options=[*dict.fromkeys([*choices, *start])], default=start, **control, **more
        )

    def type(self, name: str, placeholder: str) -> None:
        start = self.given.get(name, "")
        control = self.control(name, start, lambda typed: typed or None)
        st.text_input(value=start, placeholder=placeholder, **control)


def reading(form: Form, sheets: Sequence[str], is_text: bool) -> None:
    first, second, _ = st.columns(3)
    if len(sheets) > 1:
        with first:
            form.pick("sheet", {name: name for name in sheets}, None, placeholder="Choose a sheet")
    elif is_text:
        with first:
            form.type("encoding", "utf-8")
        with second:
            titles = {
                n: n.capitalize() if n else "Work it out" for n in (None, *SEPARATORS.values())
            }
            form.pick("separator", titles, None)


def roles(form: Form, names: Sequence[str], found: Roles, in_doubt: str) -> None:
    columns = {"": NONE, **{name: name for name in names}}
    labels = [found.label] if found.label else list(found.labels or ())
    for place, role in zip(st.columns(3), ("text", "gold", "item"), strict=True):
        with place:
            form.pick(role, columns, None if role == in_doubt else getattr(found, role) or "")
    first, second, third = st.columns(3)
    with first:
        form.pick("annotator", columns, found.annotator or "", help="For a row for each label.")
    with second:
        form.several(
            "labels",
            names,
            form.given.get("labels", labels),
            read=lambda chosen: {"labels": chosen, "annotator": found.annotator},
            help="A column for each annotator. With an annotator column, one for each question.",
        )
    with third:
        form.pick("layout", LAYOUTS, found.layout)


def more(form: Form, names: Sequence[str], found: Roles, datasets: Sequence[Dataset]) -> None:
    given, columns = form.given, {"": NONE, **{name: name for name in names}}
    classes = list(dict.fromkeys(name for each in datasets for name in each.classes))
    people = list(dict.fromkeys(name for each in datasets for name in each.annotators))
    with st.expander("Change the classes"):
        first, second = st.columns(2)
        with first:
            form.several("missing", classes, given.get("missing", []), accept_new_options=True)
            _renaming(form, "rename", classes)
        with second:
            form.several("classes", classes, given.get("classes", []), accept_new_options=True)
            ordered = given.get("ordered", False)
            st.checkbox(value=ordered, **form.control("ordered", ordered, lambda on: on or None))
            form.type("multi_label", "Such as # or ,")
    with st.expander("Change the annotators"):
        first, second = st.columns(2)
        with first:
            _renaming(form, "rename_annotators", people)
        with second:
            form.several("models", people, given.get("models", []), placeholder="None")
    with st.expander("Questions, times and gold"):
        first, second = st.columns(2)
        with first:
            form.pick("question", columns, found.question)
            form.pick("gold_is", _GOLD_IS, "random")
        with second:
            timed = any("time" in each.annotation_slices for each in datasets) or not datasets
            form.pick("time", columns, found.time if timed else "")
            orders = {None: "Work it out", "day-first": "Day first", "month-first": "Month first"}
            form.pick("dates", orders, None)


def _renaming(form: Form, option: str, names: list[str]) -> None:
    done: dict[str, str] = form.given.get(option, {})
    key = f"{form.key} {option} {form.changes}"
    left, right = st.columns(2, vertical_alignment="bottom")
    old = left.selectbox(CONTROLS[option], names, None, key=key, accept_new_options=True)

    def rename() -> None:
        new = st.session_state[f"{key} new"].replace(NONE, "")
        earlier = {name: new if target == old else target for name, target in done.items()}
        form.set({option: {**earlier, old: new}})

    right.selectbox(
        "Into",
        [*(name for name in names if name != old), NONE],
        None,
        key=f"{key} new",
        on_change=rename,
        disabled=not old,
        accept_new_options=True,
        placeholder="Choose, or type a name",
    )
    for number, (name, new) in enumerate(done.items()):
        with st.container(horizontal=True, vertical_alignment="center"):
            say(f"{quoted(name)} → {quoted(new) if new else 'left out'}")
            rest = {option: {k: v for k, v in done.items() if k != name} or None}
            st.button(
                "Undo", f"{key} undo {number}", on_click=form.set, args=[rest], type="tertiary"
            )
