"""One random dataset in every layout that a spec can express is read back, or offered."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import answered, long, read_all, tickets

from noisyag_core.importing.spec import Question


def votes_by_text(dataset):
    rows, _, labels = dataset.votes()
    texts = dataset.items["text"].str.replace(r"\W+", " ", regex=True).to_numpy()
    return sorted(zip(texts[rows], dataset.class_names(labels), strict=True))


def by_class(wide, cell):
    cells = long(wide).pivot_table("annotator", ["id", "text"], "label", aggfunc=cell)
    return cells.rename_axis(columns=None).reset_index()


def in_one_cell(wide, cell):
    return wide[["id", "text"]].assign(votes=wide.iloc[:, 2:].apply(cell, axis=1))


LAYOUTS = {
    "wide": lambda wide: wide,
    "wide without ids": lambda wide: wide.drop(columns="id"),
    "long": long,
    "long without ids": lambda wide: long(wide).drop(columns="id"),
    "long without annotators": lambda wide: long(wide).drop(columns="annotator"),
    "an item in two columns": lambda wide: (
        long(wide)
        .assign(batch_id=lambda f: f["id"].str[1:].astype(int) // 6)
        .assign(id=lambda f: f["id"].str[1:].astype(int) % 6)
    ),
    "one-hot": lambda wide: pd.get_dummies(long(wide), columns=["label"], dtype=int),
    "counts": lambda wide: by_class(wide, "count").fillna(0),
    "names under classes": lambda wide: by_class(wide, list),
    "votes in a cell": lambda wide: in_one_cell(wide, ";".join),
    "votes in a list": lambda wide: in_one_cell(wide, list),
    "named votes": lambda wide: in_one_cell(wide, lambda row: ", ".join(row.index + ": " + row)),
    "annotators in rows": lambda wide: (
        wide.drop(columns="id")
        .set_index("text")
        .T.rename_axis(index="Name", columns=None)
        .reset_index()
    ),
    "a file each": lambda wide: {
        who: wide[["id", "text", who]].rename(columns={who: "label"}) for who in wide.columns[2:]
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=4)
@given(items=st.integers(24, 60), people=st.integers(3, 5), seed=st.integers(0, 999))
def test_it_is_read_back_or_offered(tmp_path_factory, layout, items, people, seed):
    wide, _ = tickets(items, ["ana", "ben", "cy", "di", "eve"][:people], seed=seed)
    wide["text"] = [f"a long ticket about order number {n}" for n in np.arange(items) + 1000]
    source = LAYOUTS[layout](wide)
    if isinstance(source, dict):
        folder = tmp_path_factory.mktemp("files")
        for who, frame in source.items():
            frame.to_csv(folder / f"{who}.csv", index=False)
        source = folder
    try:
        outcomes = [read_all(source)]
    except Question as question:
        outcomes = [answered(source, dict(choice.options)) for choice in question.choices]
    expected = sorted(zip(long(wide)["text"], long(wide)["label"], strict=True))
    assert expected in [votes_by_text(datasets[0]) for datasets in outcomes]
