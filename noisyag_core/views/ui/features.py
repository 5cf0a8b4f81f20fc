"""The choice of features, for the pages that compare texts."""

import io
from functools import partial

import streamlit as st

from noisyag_core.data import own_vectors, vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError, JobError
from noisyag_core.text.encoders import ALIASES
from noisyag_core.views.ui import widgets
from noisyag_core.views.ui.text import notes, say
from noisyag_core.workspace import access

_KEY, _UPLOADS = "features", "vectors uploaded"
_HELP = (
    "How texts are compared. TF-IDF counts words, at once and in any language. An encoder reads "
    "meaning, and embeds each text once, in the background."
)


def features_choice(dataset: Dataset, default: str | None = None, *, note: bool = True) -> str:
    """Draw the choice, and return the features to use now: TF-IDF until an encoder is done.

    Args:
        note: Say what share of the texts was cut. A page whose result says so needs none.
    """
    offered, free = vectors.offered(dataset), not access.is_classroom()
    wanted = st.query_params.get(_KEY, default or offered[0])
    if free and wanted not in offered:
        offered.append(wanted)
    st.session_state[_KEY] = wanted if wanted in offered else offered[0]
    with st.container(horizontal=True, vertical_alignment="bottom", width="content"):
        chosen = st.selectbox(
            "Features",
            offered,
            format_func=_title,
            key=_KEY,
            on_change=lambda: _choose(st.session_state[_KEY]),
            accept_new_options=free,
            help=f"{_HELP} Or type a Hub id, a model's folder or a .npy file." if free else _HELP,
            width=220,
        )
        if free:
            _upload(dataset)
    try:
        name = _usable(dataset, vectors.named(dataset, chosen or vectors.TFIDF))
    except (InputError, JobError) as error:
        say(f"{error.said('page')} Using TF-IDF meanwhile.", "problem")
        return vectors.TFIDF
    notes(vectors.features_note(dataset, name) if note else [])
    return name


def _title(name: str) -> str:
    if vectors.is_own(name):
        return f"Your own: {name.partition(':')[2]}"
    title = ALIASES[name].title if name in vectors.OFFERED[1:] else name
    return title if title.casefold() == name.casefold() else f"{title}: {name}"


def _choose(name: str | None) -> None:
    st.query_params[_KEY] = name or vectors.TFIDF


def _usable(dataset: Dataset, name: str) -> str:
    if vectors.is_own(name):
        vectors.features(dataset, name)  # Says so if they are gone.
    start = partial(vectors.start_embedding, dataset, name)
    return name if widgets.follow(start, "Using TF-IDF meanwhile.") else vectors.TFIDF


def _upload(dataset: Dataset) -> None:
    with st.popover("Own vectors", icon=":material/upload:", type="tertiary"):
        file = st.file_uploader(
            f"A .npy file with {len(dataset):,} rows, one for each item, in the dataset's order",
            type="npy",
            key=f"own vectors {dataset.digest} {st.session_state.get(_UPLOADS, 0)}",
        )
        if file is None:
            return
        try:
            name = own_vectors.keep_file(dataset, io.BytesIO(file.getvalue()), file.name)
        except InputError as error:
            say(error.said("page"), "problem")
            return
    st.session_state[_UPLOADS] = st.session_state.get(_UPLOADS, 0) + 1  # Empties the uploader.
    _choose(name)
    st.rerun()
