"""One random dataset in every layout that a spec can express is read back, or offered."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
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


def as_lines(folder, name, lines):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return folder / name


def in_class_folders(frame, folder):
    for number, (text, label) in enumerate(frame.to_numpy()):
        as_lines(folder, f"{label}/{number}.txt", [text])
    return folder


def numbered(frame):
    return frame.assign(label=pd.factorize(frame["label"])[0], label_text=frame["label"])


TRAINING_SETS = {
    "fastText": lambda f, to: as_lines(to, "a.txt", "__label__" + f["label"] + " " + f["text"]),
    "class folders": in_class_folders,
    "parallel files": lambda f, to: [as_lines(to, f"{name}.txt", f[name]) for name in f],
    "label_text": lambda f, to: numbered(f),
    "bare TSV": lambda f, to: as_lines(
        to, "a.tsv", ["text\tlabel", *f["text"] + "\t" + f["label"]]
    ),
    "bare CSV without a header": lambda f, to: as_lines(to, "a.csv", f["label"] + "," + f["text"]),
}


def first_three(source):
    try:
        return [read_all(source)]
    except Question as question:
        return [answered(source, dict(choice.options)) for choice in question.choices[:3]]


@pytest.mark.slow
@pytest.mark.parametrize("form", TRAINING_SETS)
@settings(max_examples=5)
@given(
    seed=st.integers(0, 999),
    quotes=st.dictionaries(
        st.integers(0, 39), st.sampled_from(['"{}', '{}"', "'{}", '"So" {}']), max_size=4
    ),
)
def test_a_training_set_with_stray_quotes_loses_no_text(tmp_path_factory, form, seed, quotes):
    texts = [quotes.get(n, "{}").format(f"a long ticket on order {n * 37}") for n in range(40)]
    frame = pd.DataFrame({"text": texts, "label": tickets(40, seed=seed)[1]})
    source = TRAINING_SETS[form](frame, tmp_path_factory.mktemp("files"))
    expected = sorted(
        zip(frame["text"].str.replace(r"\W+", " ", regex=True), frame["label"], strict=True)
    )
    assert expected == votes_by_text(first_three(source)[0][0])


MISLEADING = ["source", "date", "batch", "user_id", "category", "question", "x", "score", "final"]


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["wide", "long", "long without ids", "votes in a list"])
@settings(max_examples=4, phases=[Phase.generate])
@given(names=st.permutations(MISLEADING), seed=st.integers(0, 999))
def test_misleading_names_leave_the_reading_among_the_first_three(layout, names, seed):
    wide, _ = tickets(seed=seed)
    wide["text"] = [f"a long ticket about order number {n}" for n in range(60)]
    frame = LAYOUTS[layout](wide)
    expected = sorted(zip(long(wide)["text"], long(wide)["label"], strict=True))
    outcomes = first_three(frame.set_axis(names[: frame.shape[1]], axis=1))
    assert expected in [votes_by_text(datasets[0]) for datasets in outcomes]
