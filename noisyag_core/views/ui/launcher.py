"""The form that starts a run. Methods and their options come from the registry."""

from collections.abc import Mapping
from math import isfinite
from typing import Any

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import label_sets
from noisyag_core.labels.checks import read_checks
from noisyag_core.runs import launch, listing, visitors
from noisyag_core.runs.recipe import first_model
from noisyag_core.stats.counts import NONE
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods.registry import METHODS, Entry
from noisyag_core.training.models.catalog import SUGGESTED
from noisyag_core.views.ui import run_views
from noisyag_core.views.ui.sidebar import offered_labels
from noisyag_core.views.ui.text import explained
from noisyag_core.views.ui.widgets import kept, per_view
from noisyag_core.workspace import access


def model_choice(key: str = "model", *, empty: str | None = None, first: str = "tfidf") -> str:
    """Ask for a model. With `empty`, the box shows those words and gives "" until one is chosen."""
    if access.is_classroom():
        return st.selectbox("Model", [visitors.MODEL], key=key)
    chosen = st.selectbox(
        "Model",
        dict.fromkeys([first, *SUGGESTED]),
        index=None if empty else 0,
        placeholder=empty,
        key=key,
        bind="query-params",
        accept_new_options=True,
        help="`top:` fine-tunes an encoder's last block in seconds, once its states are cached: "
        "about 40 kB for each news story. `frozen:` trains a linear head on an encoder, and "
        "`frozen-mlp:` a hidden layer. `tfidf` needs no download. The rest are fine-tuned whole. "
        "Or type a Hub id or a folder.",
    )
    return chosen or ""


def method_choice(methods: Mapping[str, Entry] = METHODS) -> str:
    return st.selectbox(
        "Method",
        methods,
        format_func=lambda name: f"{methods[name].title} ({name})",
        key="method",
        bind="query-params",
    )


def training_form(dataset: Dataset, labels: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        offered = offered_labels(dataset, labels)
        chosen = st.selectbox(
            "Labels",
            offered,
            offered.index(labels),
            label_sets.title,
            accept_new_options=True,
            **per_view("on", labels),
        )
        model, method = model_choice(first=first_model(dataset)), method_choice()
        with st.popover("Settings", icon=":material/tune:"):
            settings = _more_settings(method)
        start = st.button("Start", type="primary", icon=":material/play_arrow:")
    is_known = (read_checks(dataset).known != NONE).any()
    twin = (listing.has_twin(chosen) and is_known) and st.checkbox(
        "Also train on the twin: as many mistakes, on random items", True, **kept("twin")
    )
    if start:
        with explained(), st.spinner("Checking the run"):
            config = TrainConfig(
                data=dataset.address, labels=chosen, model=model, method=method, **settings
            )
            drafts = launch.drafts_with_twin(config) if twin else [launch.draft(config)]
            run_views.start(*drafts)


def _more_settings(method: str) -> dict[str, Any]:
    """Ask for a run's further settings. A field that is left empty keeps its default."""
    settings: dict[str, Any] = {}
    left, middle, right = st.columns(3)
    empty: dict[str, Any] = {"value": None, "placeholder": "Default"}
    settings["epochs"] = left.number_input(
        "Epochs", 1, 1000, help="Turns early stopping off.", **empty, **kept("epochs")
    )
    settings["lr"] = middle.number_input(
        "Learning rate", 1e-8, 10.0, step=1e-5, format="%g", **empty, **kept("lr")
    )
    settings["seed"] = right.number_input("Seed", 0, 10**9, **kept("seed"))
    fixed = access.is_classroom()
    settings["batch_size"] = left.number_input(
        "Batch size", 1, 4096, 32, disabled=fixed, **kept("batch")
    )
    settings["max_length"] = middle.number_input(
        "Token limit",
        4,
        8192,
        help="By default it follows the texts, up to the model's own limit.",
        disabled=fixed,
        **empty,
        **kept("tokens"),
    )
    settings["trusted"] = right.number_input(
        "Trusted rows",
        0,
        help="The method may read the gold of only this many items.",
        **empty,
        **kept("trusted"),
    )
    options = option_inputs(method, METHODS[method])
    recipe = "64 tokens, AdamW at 2e-5, at most 20,000 steps, early stopping."
    if st.toggle("The paper's recipe", help=recipe, disabled=fixed, **kept("preset")):
        settings["preset"] = "benchmark"
    return {**settings, "options": options}


def option_inputs(method: str, entry: Entry) -> dict[str, Any]:
    """Draw a field for each of a method's options, and return those that were filled in."""
    options, columns = {}, st.columns(3)
    for index, (name, option) in enumerate(entry.options.items()):
        column, label = columns[index % 3], name.replace("_", " ").capitalize()
        look = {"help": option.about or None, **kept(f"{method}-{name}")}
        look["placeholder"] = "From gold" if option.default is None else f"{option.default}"
        if isinstance(option.default, bool):
            options[name] = column.selectbox(label, [True, False], None, **look)
        elif isinstance(option.default, str):
            options[name] = column.text_input(label, **look) or None
        else:
            kind = int if isinstance(option.default, int) else float
            low, high = (kind(end) if isfinite(end) else None for end in (option.low, option.high))
            step = 1 if kind is int else 0.01
            options[name] = column.number_input(
                label, low, high, None, step, "%g" if kind is float else None, **look
            )
    return {name: value for name, value in options.items() if value is not None}
