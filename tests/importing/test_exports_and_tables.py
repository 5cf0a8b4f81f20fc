"""Files in each tool's and each team's layout, with their known results."""

import pandas as pd
import pytest
from helpers import INPUTS
from reading import answered, asked, notes, read

from noisyag_core import InputError, load_dataset
from noisyag_core.stats.reliability import krippendorff_alpha

THREE = {"krippendorff_alpha": 0.46784}
TWO = {"krippendorff_alpha": 0.43973}
JOINED = {"krippendorff_alpha": 0.80051}
NOISY = {"noise_rate": 0.2}
CASES = [
    # The file and its flags; items, labels, annotators and gold; figures; words of a note.
    ("label-studio-all-starred.json", (120, 120, 1, 0), {}, "is starred"),
    ("label-studio-gold-annotator.json", (120, 120, 1, 120), NOISY, "do not vote"),
    ("label-studio-data-has-label.csv --label topic", (120, 360, 3, 0), THREE, "Did not use"),
    ("label-studio-newest-first.csv", (120, 120, 1, 120), {"noise_rate": 0}, "repeated"),
    ("label-studio-taxonomy-and-rating.json --label topic", (120, 240, 2, 0), TWO, "Did not use"),
    ("label-studio-rating.csv", (120, 240, 2, 0), {}, "than chance"),
    ("label-studio-joined-projects.json", (80, 80, 2, 0), {}, "under two ids"),
    ("label-studio-joined-projects.json --item=", (40, 80, 2, 0), JOINED, "Did not use"),
    ("mturk-task-answers.csv", (120, 360, 3, 120), THREE, "tool's own"),
    ("mturk-radio-columns.csv", (120, 360, 3, 0), THREE, "tool's own"),
    ("prodigy-yes-no.jsonl", (120, 240, 2, 0), {"observed_agreement": 0.8}, "reject"),
    ("prodigy-unnamed-sittings.jsonl", (120, 120, 1, 0), {}, "sessions"),
    ("prodigy-meta-gold.jsonl --gold meta.gold", (120, 120, 1, 120), NOISY, None),
    ("doccano-members.zip", (120, 240, 2, 0), TWO, None),
    ("argilla-two-responses.jsonl", (120, 240, 2, 0), TWO, "tool's own"),
    ("toloka.tsv", (120, 360, 3, 20), THREE, "picked for being clear"),
    ("appen.csv", (120, 360, 3, 20), THREE, "picked for being clear"),
    ("texts-with-line-breaks.csv", (40, 80, 2, 0), {"krippendorff_alpha": -0.11268}, None),
    ("majority-column.csv", (60, 180, 3, 0), {"krippendorff_alpha": 0.61866}, "no annotator"),
    ("batch-column.csv", (60, 60, 1, 0), {}, "Did not use"),
    ("one-hot.csv", (60, 60, 1, 0), {}, None),
    ("vote-counts.csv", (60, 300, 5, 0), {"krippendorff_alpha": 0.701}, None),
    ("na-from-r.csv", (60, 180, 3, 0), {}, "as a class"),
    ("na-from-r.csv --missing NA", (60, 150, 3, 0), {"krippendorff_alpha": 1}, "as no"),
    ("minus-one-abstains.csv", (200, 1000, 5, 0), {}, "as a class"),
    ("minus-one-abstains.csv --missing=-1", (200, 480, 5, 0), {"krippendorff_alpha": 1}, "as no"),
]  # fmt: skip
LAYOUTS = {
    # Items, annotators, and each question's alpha.
    "coder-files-questions": (40, 2, 0.6987, 0.6914, 0.4565),
    "coder-files-code-slots": (40, 2, 0.7530, 0.9003, 0.9480, 0.8971),
    "item-in-three-columns.csv": (30, 2, 0.4680),
    "long-with-user-id.csv": (40, 3, 0.5653),
    "shares-beside-votes.json": (40, 4, 0.6692),
    "two-vocabularies": (40, 4, 0.8179),
    "true-false-beside-0-1.csv": (40, 3, 0.5417),
    "counts-for-each-question.csv": (40, 3, 0.5992, 0.6111, 0.5463, 0.5491),
    "votes-in-a-cell.csv": (40, 3, 0.5653),
    "votes-and-names-in-cells.json": (40, 5, 0.5653),
    "long-without-annotators.csv": (40, 3, 0.5653),
    "raters-in-rows.csv": (40, 6, 0.6135),
    "text-pairs.csv": (30, 3, 0.7685),
    "text-pairs-long.csv": (30, 3, 0.7685),
    "no-header-triples.tsv": (40, 3, 0.5653),
    "potato": (40, 3, 0.2488, 0.5825),
    "label-studio-pairwise.json": (40, 2, 0.7008),
    "rows-beside-a-schema.json": (40, 2, 0.5520),
    "repeated-unused-column.csv": (40, 2, 0.5520),
    "coder-in-brackets.csv": (40, 2, 0.5520),
    "annotators-named-like-columns.csv": (40, 3, 0.6016),
    "cross-or-blank.xlsx": (60, 3, 0.5299),
    "author-beside-workerid.csv": (60, 8, 0.5968),
    "judged-model-column.csv": (90, 4, 0.3666),
    "python-lists-in-cells.csv": (60, 12, 0.5108, 0.4327, 0.5118),
    "last-text-is-average.csv": (40, 1),
}


def path(name):
    return next(INPUTS.glob(f"*/{name}"))


@pytest.mark.slow
@pytest.mark.parametrize(("number", "case"), list(enumerate(CASES)), ids=[c[0] for c in CASES])
def test_counts_figures_and_notes(cli, number, case):
    (file, *flags), counts, figures, said = case[0].split(), *case[1:]
    added = cli("data", "add", path(file), "--name", f"n{number}", *flags)
    assert tuple(added[key] for key in ("items", "labels", "annotators", "gold")) == counts
    assert added["notes"] == [] if said is None else said in notes(load_dataset(f"n{number}"))
    for name, value in figures.items():
        command = ["noise", "--labels", "med"] if name == "noise_rate" else ["annotators"]
        assert cli(*command, f"n{number}")[name] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize(
    ("file", "classes", "annotators"),
    [
        ("label-studio-rating.csv", [*"12345"], ["1", "2"]),
        ("one-hot.csv", ["billing", "login", "shipping"], ["label"]),
        ("doccano-members.zip", ["Money", "Sport", "World"], ["ann", "bob"]),
        ("mturk-radio-columns.csv", ["Money", "Sport", "World"], ["W0", "W1", "W2"]),
    ],
)
def test_names(cli, file, classes, annotators):
    found = cli("data", "add", path(file), "--name", "dry", "--dry-run")
    assert (found["classes"], found["annotator_names"]) == (classes, annotators)
    assert "no dataset" in cli("data", "show", "dry", exits=2)


@pytest.fixture
def shared(data_folder):
    return data_folder.parent / "inputs"


@pytest.mark.parametrize("file", LAYOUTS)
def test_the_likeliest_reading_of_each_layout_is_right(shared, file):
    items, annotators, *alphas = LAYOUTS[file]
    found = answered(shared / "layouts" / file, {})
    assert (len(found[0]), len(found[0].annotators)) == (items, annotators)
    defined = filter(None, (krippendorff_alpha(each.votes()) for each in found))
    assert sorted(defined) == pytest.approx(sorted(alphas), abs=1e-4)


def test_own_ids_pairs_and_test_questions(shared):
    own = pd.read_csv(shared / "layouts/own-id-column.csv", dtype=str)["ticket_no"]
    assert read(shared / "layouts/own-id-column.csv").items["item"].tolist() == own.tolist()
    assert read(shared / "layouts/text-pairs.csv").text_names == ("premise", "hypothesis")
    assert read(shared / "exports/appen-easy-test-questions.csv").gold_is == "targeted"
    votes = answered(shared / "layouts/unnamed-votes-five-questions.csv", {})
    assert (len(votes), len(votes[0]), votes[0].has_texts) == (5, 30, True)
    questions = answered(shared / "exports/mturk-sentence-pair.csv", {})
    assert [*map(len, questions)] == [40, 40]
    with pytest.raises(InputError, match="span"):
        read(shared / "exports/label-studio-per-region.json")


def test_a_file_without_a_header_that_starts_with_one_class(data_folder):
    cause, ([first], _) = asked(data_folder / "upstream/ag_news_train_first_2000.csv")
    assert "looks like the rows below it" in cause and len(first) == 2000


@pytest.mark.parametrize("file", ["label-studio-taxonomy-and-rating.json", "joined-labels.csv"])
def test_each_choice_s_flags_give_its_outcome(cli, file):
    add = ("data", "add", path(file), "--name", "asked", "--dry-run")
    for choice in cli(*add, exits=2)["choices"][::2]:
        added = cli(*add, *choice["flags"])
        for key in ("items", "labels", "annotators", "classes"):
            assert added[key] == choice[key]


def test_the_sheet_flag_picks_one_of_several(cli, tmp_path):
    with pd.ExcelWriter(file := tmp_path / "book.xlsx") as book:
        for sheet, labels in {"First": "ab", "Second": "xyz"}.items():
            table = pd.DataFrame({"text": [f"a text on {n}" for n in labels], "label": [*labels]})
            table.to_excel(book, sheet_name=sheet, index=False)
    add = ("data", "add", file, "--name", "book")
    assert cli(*add, exits=2)["choices"][1]["flags"] == ["--sheet", "Second"]
    assert "'First', 'Second'" in cli(*add, "--sheet", "Third", exits=2)["question"]
    assert cli(*add, "--sheet", "second")["classes"] == ["x", "y", "z"]


def test_three_questions_in_the_columns_names(cli):
    added = cli("data", "add", path("three-questions.csv"), "--name", "t")
    assert added["questions"] == ["t.spam", "t.urgent", "t.angry"]
    assert (added["annotator_names"], added["labels"]) == (["ana", "ben"], 360)
    alphas = [cli("annotators", name)["krippendorff_alpha"] for name in added["questions"]]
    assert alphas == pytest.approx([0.60156, 0.73438, 0.83431], abs=1e-5)
    assert set(cli("data", "show", "t")["questions"]) == set(added["questions"])


def test_each_joined_label_is_a_question(cli):
    added = cli("data", "add", path("joined-labels.csv"), "--name", "j", "--multi-label", "#")
    assert added["questions"] == ["j.billing", "j.login", "j.shipping"]
    for name in added["questions"]:
        assert cli("annotators", name)["observed_agreement"] == 1
        assert cli("data", "show", name)["classes"] == ["no", "yes"]


@pytest.mark.slow
def test_fifty_items_a_row(cli):
    added = cli("data", "add", path("mturk-50-items-a-row.csv"), "--name", "m", "--label", "q3")
    assert (added["items"], added["labels"], added["annotators"]) == (1500, 250, 5)
    assert (added["columns"]["Input.id"], added["columns"]["Input.post"]) == ("item", "text")


@pytest.mark.slow
def test_questions_in_a_column_lose_no_label(cli, data_folder):
    file = data_folder / "judges/aspects.csv"
    added = cli("data", "add", file, "--name", "a")
    assert (len(added["questions"]), added["labels"]) == (4, 10_080)
