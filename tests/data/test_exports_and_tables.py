"""The files in `inputs/exports` and `inputs/tables`, each with its known result."""

import pytest
from helpers import INPUTS

THREE = {"krippendorff_alpha": 0.46784}
TWO = {"krippendorff_alpha": 0.43973}
JOINED = {"krippendorff_alpha": 0.80051}
NOISY = {"noise_rate": 0.2}
CASES = [
    # The file and its flags; items, labels, annotators and gold; figures; words of a note.
    ("label-studio-all-starred.json", (120, 120, 1, 0), {}, "none counts as gold"),
    ("label-studio-gold-annotator.json", (120, 120, 1, 120), NOISY, "does not vote"),
    ("label-studio-data-has-label.csv", (120, 360, 3, 0), THREE, "'label'"),
    ("label-studio-newest-first.csv", (120, 120, 1, 120), {"noise_rate": 0}, "latest"),
    ("label-studio-taxonomy-and-rating.json --label topic", (120, 240, 2, 0), TWO, "'confidence'"),
    ("label-studio-rating.csv", (120, 240, 2, 0), {}, None),
    ("label-studio-joined-projects.json", (80, 80, 2, 0), {}, 'under two ids'),
    ("label-studio-joined-projects.json --item=", (40, 80, 2, 0), JOINED, ""),
    ("mturk-task-answers.csv", (120, 360, 3, 120), THREE, None),
    ("mturk-radio-columns.csv", (120, 360, 3, 0), THREE, None),
    ("prodigy-yes-no.jsonl", (120, 240, 2, 0), {"observed_agreement": 0.8}, "accept and reject"),
    ("prodigy-unnamed-sittings.jsonl", (120, 120, 1, 0), {}, "3 sessions as one"),
    ("prodigy-meta-gold.jsonl --gold meta.gold", (120, 120, 1, 120), NOISY, None),
    ("doccano-members.zip", (120, 240, 2, 0), TWO, None),
    ("argilla-two-responses.jsonl", (120, 240, 2, 0), TWO, None),
    ("toloka.tsv", (120, 360, 3, 20), THREE, None),
    ("appen.csv", (120, 360, 3, 20), THREE, ""),
    ("texts-with-line-breaks.csv", (40, 80, 2, 0), {"krippendorff_alpha": -0.11268}, None),
    ("majority-column.csv", (60, 180, 3, 0), {"krippendorff_alpha": 0.61866}, "is the majority"),
    ("batch-column.csv", (60, 60, 1, 0), {}, "'batch'"),
    ("one-hot.csv", (60, 60, 1, 0), {}, "a column for each class"),
    ("vote-counts.csv", (60, 300, 5, 0), {"krippendorff_alpha": 0.701}, "unnamed people"),
    ("na-from-r.csv", (60, 180, 3, 0), {}, "--missing NA"),
    ("na-from-r.csv --missing NA", (60, 150, 3, 0), {"krippendorff_alpha": 1}, "30 cells"),
    ("minus-one-abstains.csv", (200, 1000, 5, 0), {}, "--missing=-1"),
    ("minus-one-abstains.csv --missing=-1", (200, 480, 5, 0), {"krippendorff_alpha": 1}, "520"),
]  # fmt: skip


def path(name):
    return next(INPUTS.glob(f"*/{name}"))


@pytest.mark.slow
@pytest.mark.parametrize(("number", "case"), list(enumerate(CASES)), ids=[c[0] for c in CASES])
def test_counts_figures_and_notes(cli, number, case):
    (file, *flags), counts, figures, said = case[0].split(), *case[1:]
    added = cli("data", "add", path(file), "--name", f"n{number}", *flags)
    assert tuple(added[key] for key in ("items", "labels", "annotators", "gold")) == counts
    assert added["notes"] == [] if said is None else said in " ".join(added["notes"])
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("label-studio-taxonomy-and-rating.json", ["'topic'", "'confidence'", "--label"]),
        ("joined-labels.csv", ["billing#login", "--multi-label '#'"]),
        ("mturk-50-items-a-row.csv", ["'Answer.q0'", "--label"]),
    ],
)
def test_it_asks(cli, file, words):
    message = cli("data", "add", path(file), "--name", "asked", exits=2)
    assert all(word in message for word in words)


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
    assert "--question question" in cli("data", "add", file, "--name", "a", exits=2)
    added = cli("data", "add", file, "--name", "a", "--question", "question")
    assert (len(added["questions"]), added["labels"]) == (4, 10_080)
