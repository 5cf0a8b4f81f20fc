"""The same labels give the same dataset in every layout."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import add, content
from reading import CLASSES, answered, asked, long, notes, read, read_all, saved, tickets

from noisyag_core import InputError, add_dataset, load_dataset
from noisyag_core.importing.spec import Question

WIDE, TRUTH = tickets()
LONG, PEOPLE = long(WIDE), ["ana", "ben", "cy"]
CLEAN = content(read(WIDE))


def own_file(who, columns=("id", "text")):
    return (
        WIDE[[*columns, who]].rename(columns={who: "label"}).sample(frac=1, random_state=len(who))
    )


def test_a_file_for_each_annotator(tmp_path):
    own_file("ana").to_csv(tmp_path / "ana.csv", index=False)
    own_file("ben").to_excel(tmp_path / "ben.xlsx", index=False)
    own_file("cy", ["id"]).to_json(tmp_path / "cy.jsonl", orient="records", lines=True)
    assert content(add(sorted(tmp_path.iterdir()))) == CLEAN


def test_files_without_ids_are_joined_by_text(tmp_path):
    files = [
        saved(tmp_path / who / "labels.csv", own_file(who, ["text"]).to_csv(index=False))
        for who in PEOPLE
    ]
    dataset = read(files)
    texts = dict(zip(dataset.items["item"], dataset.items["text"], strict=True))
    found = {(texts[item], who, label) for item, who, label in content(dataset)[1]}
    assert found == set(LONG[["text", "annotator", "label"]].itertuples(index=False, name=None))
    assert not dataset.has_ids


def test_files_that_name_their_annotators(tmp_path):
    parts = [saved(tmp_path / f"week{n}.csv", LONG[n::2].to_csv(index=False)) for n in (0, 1)]
    assert content(read(parts)) == CLEAN


def test_a_zip_with_gold_and_clutter(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for who in PEOPLE:
            archive.writestr(f"../labels/{who}.csv", own_file(who).to_csv(index=False))
            archive.writestr(f"__MACOSX/._{who}.csv", b"\0\5")
        archive.writestr("gold.csv", WIDE[["id"]].assign(label=TRUTH)[:10].to_csv(index=False))
        archive.writestr("README.txt", "Our labels")
    dataset = read(tmp_path / "all.zip")
    assert (content(dataset)[1], dataset.summary()["gold"]) == (CLEAN[1], 10)
    assert "'README.txt'" in notes(dataset)
    assert [file.name for file in tmp_path.iterdir()] == ["all.zip"]


def test_files_whose_ids_mean_other_texts(tmp_path):
    other = own_file("ben").assign(id=WIDE["id"].to_numpy())
    files = [
        saved(tmp_path / f"{n}.csv", f.to_csv(index=False))
        for n, f in [("a", own_file("ana")), ("b", other)]
    ]
    with pytest.raises(InputError, match=r"of 'b' repeats the id .* a second text"):
        read(files, item="id")
    assert (len(read(files)), read(files).columns["id"]) == (60, "unused")


@pytest.mark.parametrize(("yes", "no"), [(1, 0), (True, False), ("x", ""), (1.0, 0.0)])
def test_one_hot_columns(yes, no):
    marks = {f"is_{name}": np.where(LONG["label"] == name, yes, no) for name in CLASSES}
    frame = LONG.drop(columns="label").assign(**marks, urgent=np.arange(180) % 7 < 2)
    assert content(read(frame)) == CLEAN


def test_a_slip_in_a_one_hot_column():
    frame = WIDE[["id", "text"]].assign(**{c: np.where(c == TRUTH, "1", "0") for c in CLASSES})
    row = np.flatnonzero(TRUTH != "login")[0]
    frame.loc[row, "login"] = "n/a"
    assert read(frame).class_names(read(frame).votes().labels).tolist() == TRUTH.tolist()
    frame.loc[row, "login"] = "0?"
    with pytest.raises(InputError, match=r"'0\?' in the column 'login'"):
        read(frame)


def test_several_marks_are_multi_label():
    rng = np.random.default_rng(0)
    frame = WIDE[["id", "text"]].assign(**{name: rng.integers(2, size=60) for name in CLASSES})
    assert [each.name for each in asked(frame)[1][0]] == [f"read.{name}" for name in CLASSES]
    for name, question in zip(
        CLASSES, read_all(frame, layout="one-hot", multi_label=","), strict=True
    ):
        assert question.votes().labels.tolist() == frame[name].tolist()


def test_counts_of_votes():
    rng = np.random.default_rng(0)
    shares = np.where(TRUTH[:, None] == CLASSES, 0.8, 0.1)
    counts = rng.multinomial(rng.integers(4, 8, 60), shares)
    frame = WIDE[["id", "text"]].assign(**dict(zip(CLASSES, counts.T, strict=True)))
    [offered] = answered(frame, {})
    for dataset in (offered, read(frame, layout="counts"), read(frame.assign(total=counts.sum(1)))):
        rows, _, labels = dataset.votes()
        assert pd.crosstab(rows, labels).to_numpy().tolist() == counts.tolist()
        assert dataset.anonymous and dataset.classes == tuple(CLASSES)


@pytest.mark.parametrize("pattern", ["{who}_{question}", "{question}.{who}", "{question} - {who}"])
def test_questions_in_the_columns_names(pattern):
    answers = {"topic": WIDE.assign(gold=TRUTH), "next_step": tickets(seed=1)[0]}
    frame = WIDE[["id", "text"]].copy()
    for question, own in answers.items():
        for who in own.columns[2:]:
            frame[pattern.format(who=who, question=question)] = own[who]
    found = {each.name: content(each) for each in read_all(frame)}
    assert found == {f"read.{q}": content(read(own)) for q, own in answers.items()}


def test_numbered_people_and_models_are_no_questions():
    frame, _ = tickets(annotators=["rater_1", "rater_2", "model_1", "model_2"])
    assert len(read(frame).annotators) == 4


def test_questions_become_safe_and_distinct_names():
    asked = ["a/b?", "a b", "हिंदी", "x" * 90]
    frame = pd.concat([LONG.assign(q=question) for question in asked])
    first = add_dataset(frame, "many", question="q")
    names = ["many.a-b", "many.a-b-2", "many.हिंदी", "many." + "x" * 55]
    assert first.name == names[0] and all(load_dataset(name).parent == "many" for name in names)


def test_other_columns_are_kept():
    frame = LONG.assign(
        batch=np.tile(np.arange(60) // 30, 3),
        device=["phone", "desk", "desk"] * 59 + ["desk"] * 3,
        when="2026-03-01T12:00:00+02:00",
        seconds=np.arange(180) / 2,
        embedding=[[n % 60 / 4, 0.5] for n in range(180)],
    )
    dataset = read(frame, time="when")
    assert dataset.slices["batch"].tolist() == ["0"] * 30 + ["1"] * 30
    first = dataset.annotation_slices.iloc[:3]
    assert first["seconds"].tolist() == [0, 30, 60] and first["device"].tolist() == ["phone"] * 3
    assert set(dataset.annotation_slices["time"]) == {pd.Timestamp("2026-03-01 10:00")}
    assert dataset.vectors["embedding"][:, 0].tolist() == (np.arange(60) / 4).tolist()
    assert [dataset.columns[c] for c in ("batch", "when", "embedding")] == [
        "unused",
        "time",
        "vectors",
    ]


@pytest.mark.parametrize(
    "cell",
    ["2026-01-13 18:00", "13/01/2026 18:00", "1/13/26 6:00 PM", "13.01.2026 18:00", "1768327200",
     "1768327200000", "Tue Jan 13 10:00:00 PST 2026", "13 January 2026 18:00", "2026/01/13 18:00"],
)  # fmt: skip
def test_times(cell):
    times = read(WIDE.assign(when=cell), time="when").annotation_slices["time"]
    assert set(times) == {pd.Timestamp("2026-01-13 18:00")}


def test_an_ambiguous_date_is_not_guessed():
    frame = WIDE.assign(date="01/02/2026")
    assert "time" not in read(frame).annotation_slices and "--dates" in notes(read(frame))
    with pytest.raises(Question, match="01/02/2026"):
        read(frame, time="date")
    assert read(frame, dates="day-first").annotation_slices["time"][0].month == 2
    with pytest.raises(InputError, match="Row 1 has 'soon'"):
        read(WIDE.assign(when="soon"), time="when")


def test_ids_are_kept_as_typed(tmp_path):
    ids = ["-Xy0", "+1", "3.0", "3", "007", "1e3"]
    for frame in (WIDE[:6].assign(id=ids), long(WIDE[:6].assign(id=ids))):
        assert (
            read(saved(tmp_path / "a.csv", frame.to_csv(index=False))).items["item"].tolist() == ids
        )


def test_an_update_is_read_as_the_first_file_was():
    frame = WIDE.rename(columns={"text": "story"}).assign(title=WIDE["text"] + " again", ana="n/a")
    earlier = read(frame, text="story", missing=["n/a"])
    [again] = read_all(frame[:2].assign(di="login"), earlier)
    assert (again.annotators, again.items["text"][0]) == (("ben", "cy", "di"), "ticket number 0")
    [other_layout] = read_all(LONG, earlier)
    assert content(other_layout) == CLEAN
    [unlabelled] = read_all(WIDE[["id", "text"]], earlier)
    assert (len(unlabelled), unlabelled.annotators) == (60, ())


def test_an_update_answers_every_earlier_label():
    frame = pd.DataFrame(
        {"id": [1, 2, 3], "text": ["a b", "c d", "e f"], "label": ["x#y", "x", "Y"]}
    )
    earlier = read_all(frame[:2], multi_label="#")[0]
    found = read_all(frame[2:], earlier)
    assert {each.name: each.votes().labels.tolist() for each in found} == {
        "read.x": [0],
        "read.y": [1],
    }


@pytest.mark.parametrize(
    "top",
    [
        [",,ana,,ben,", "id,text,topic,tone,topic,tone"],
        ["id,text,ana,ana,ben,ben", ",,topic,tone,topic,tone"],
        ["Our study,,,,,", "No,Comment,topic,,tone,", ",,ana,ben,ana,ben"],
    ],
)
def test_a_header_of_two_rows(tmp_path, top):
    other = tickets(seed=1)[0]
    cells = {"ana topic": WIDE["ana"], "ana tone": other["ana"]}
    cells |= {"ben topic": WIDE["ben"], "ben tone": other["ben"]}
    order = [0, 2, 1, 3] if len(top) == 3 else [0, 1, 2, 3]
    body = WIDE[["id", "text"]].join(pd.DataFrame(cells).iloc[:, order])
    file = saved(tmp_path / "a.csv", "\n".join([*top, body.to_csv(index=False, header=False)]))
    cause, (joined, skipped, *_) = asked(file)
    assert "is unlike the rows below it" in cause
    assert [(each.name, each.annotators) for each in joined] == [
        ("read.topic", ("ana", "ben")),
        ("read.tone", ("ana", "ben")),
    ]
    assert content(joined[0])[1] == content(read(WIDE.drop(columns="cy")))[1]
    assert len(skipped[0]) == 60


def test_a_frame_with_two_levels_of_columns():
    parts = {"topic": WIDE[PEOPLE], "tone": tickets(seed=1)[0][PEOPLE]}
    found = read_all(pd.concat(parts, axis=1))
    assert [each.annotators for each in found] == [(*PEOPLE,)] * 2


def test_the_header_can_be_any_of_the_first_rows(tmp_path):
    file = saved(tmp_path / "a.csv", "a,b,c,d,e\n" + WIDE.to_csv(index=False))
    assert content(read(file, header_rows="2")) == CLEAN
    with pytest.raises(InputError, match="cannot be row 99"):
        read(file, header_rows=[99])


def test_choices_that_look_alike_are_all_offered(tmp_path):
    days = LONG.assign(when=["01/02/2026", "03/04/2026"] * 90)
    cause, found = asked(days, time="when")
    assert "can be read in two ways" in cause
    assert [each.annotation_slices["time"].min().month for (each,) in found] == [2, 1]
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name in ("ana", "ben"):
            own_file("ana").to_excel(book, sheet_name=name, index=False)
    assert len(asked(tmp_path / "a.xlsx")[1]) == 3


def test_counts_of_so_many_voters_that_no_class_lacks_one():
    counts = np.random.default_rng(0).multinomial(97, 0.1 + 0.7 * (TRUTH[:, None] == CLASSES)) + 1
    dataset = read(WIDE[["id", "text"]].join(pd.DataFrame(counts, columns=CLASSES)))
    assert np.bincount(dataset.votes().labels).tolist() == counts.sum(0).tolist()


def test_a_list_that_never_changes_holds_no_votes():
    votes = WIDE[PEOPLE].agg(",".join, axis=1)
    frame = WIDE[["id", "text"]].assign(votes=votes, annotators="ana,ben,cy", teams="x,x,y")
    assert content(read(frame)) == CLEAN


def test_an_id_that_pairs_share_is_not_their_item(tmp_path):
    records = [
        {"caption_id": n // 3, "premise": f"a scene numbered {n // 3}", "hypothesis": row.text}
        | {"pair_id": row.id, "votes": [row.ana, row.ben, row.cy]}
        for n, row in WIDE.iterrows()
    ]
    assert read(saved(tmp_path / "a.jsonl", records)).items["item"].tolist() == [*WIDE["id"]]
    records = [
        {"id": n // 3, "text": row.text, "annotations": [{"label": row[who]} for who in PEOPLE]}
        for n, row in WIDE.iterrows()
    ]
    [dataset] = answered(saved(tmp_path / "b.jsonl", records), {})
    assert (len(dataset), len(dataset.annotations)) == (60, 180)


def test_answers_in_steps_of_a_half_are_the_labels():
    steps = LONG["label"].map(dict(zip(CLASSES, (0, 0.5, 1), strict=True)))
    frame = LONG.drop(columns="label").assign(offensive=steps, topic=LONG["id"].str[-1] + "x")
    assert read(frame).classes == ("0", "0.5", "1")


def test_models_that_ran_twice_are_offered_as_annotators():
    once = LONG.rename(columns={"annotator": "model", "label": "prediction"})
    _, found = asked(pd.concat([once.assign(run=1), once.assign(run=2)]))
    assert any(content(each[0])[1] == CLEAN[1] for each in found)
