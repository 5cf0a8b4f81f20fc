"""The awkward files in `inputs/`, each with its known result."""

import json

import pandas as pd
import pytest
from helpers import INPUTS

UNDEFINED = {"cohen_kappa": None, "krippendorff_alpha": None}
EXPECTED = {
    "missing-is-not-a-class.csv": ((3, 7, 3), {"observed_agreement": 1, "krippendorff_alpha": 1}),
    "rated-once.csv": (
        (5, 9, 2),
        {"observed_agreement": 0.75, "cohen_kappa": 0.5, "krippendorff_alpha": 0.53333},
    ),
    "one-class.csv": ((3, 6, 2), {"observed_agreement": 1, **UNDEFINED}),
    "no-overlap.csv": ((4, 4, 2), {"observed_agreement": None, "gwet_ac1": None, **UNDEFINED}),
    "worse-than-chance.csv": (
        (2, 4, 2),
        {"observed_agreement": 0, "cohen_kappa": -1, "krippendorff_alpha": -0.5},
    ),
    "class-never-chosen.csv": ((5, 10, 2), {"accuracy": [0.4, 0.6]}),
    "numeric-labels.csv": ((4, 7, 2), {"observed_agreement": 1}),
    "none-is-a-class.csv": ((4, 7, 2), {"accuracy": [1, 0.66667], "krippendorff_alpha": 0.54545}),
    "repeated-rows.csv": ((2, 4, 2), {"observed_agreement": 1}),
    "three-way-ties.csv": ((4, 12, 3), {}),
    "partial-gold.csv": (
        (4, 12, 3),
        {"accuracy": [1, 0.5, 0.5], "observed_agreement": 0.5, "krippendorff_alpha": 0.05714},
    ),
    "markup.csv": ((3, 6, 2), {}),
    "mturk.csv": ((2, 4, 2), {"observed_agreement": 1}),
    "label-studio.json": ((3, 4, 2), {"observed_agreement": 1}),
    "prodigy.jsonl": ((2, 4, 2), {"observed_agreement": 1}),
    "doccano.jsonl": ((3, 2, 1), {}),
}


@pytest.fixture
def added(cli):
    def add(file):
        if file not in [dataset["name"] for dataset in cli("data", "list")["datasets"]]:
            cli("data", "add", INPUTS / file, "--name", file)
        return cli("data", "show", file)

    return add


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(path.name for path in INPUTS.glob("*.*")))
def test_counts_and_figures(cli, added, file):
    counts, figures = EXPECTED[file]
    shown = added(file)
    assert (shown["items"], shown["labels"], shown["annotators"]) == counts
    found = cli("annotators", file)
    found["accuracy"] = list(found["accuracy"].values())
    for name, value in figures.items():
        assert found[name] == (None if value is None else pytest.approx(value, abs=1e-5)), name
        assert value is not None or found["notes"]


@pytest.mark.slow
def test_classes(added):
    assert len(added("missing-is-not-a-class.csv")["classes"]) == 2
    assert added("numeric-labels.csv")["classes"] == ["1", "2", "10"]
    assert {"None", "NA"} <= set(added("none-is-a-class.csv")["classes"])
    options = json.loads((INPUTS / "prodigy.jsonl").read_text().splitlines()[0])["options"]
    assert set(added("prodigy.jsonl")["classes"]) <= {option["id"] for option in options}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "said"),
    [
        ("repeated-rows.csv", "repeated row"),
        ("mturk.csv", "1 rejected"),
        ("label-studio.json", "1 cancelled"),
        ("prodigy.jsonl", "1 ignored"),
    ],
)
def test_dropped_rows_are_noted(added, file, said):
    assert said in " ".join(added(file)["notes"])


def test_one_class_cannot_be_trained(cli, added):
    added("one-class.csv")
    assert "only one class" in cli("train", "one-class.csv", "--labels", "med", exits=2)


def test_no_overlap_is_explained(cli, added):
    added("no-overlap.csv")
    assert "No item has two labels" in cli("annotators", "no-overlap.csv")["notes"][0]


def test_a_class_that_is_never_chosen(cli, added):
    file = "class-never-chosen.csv"
    assert len(added(file)["classes"]) == 4
    matrix = cli("noise", file, "--labels", "med")["matrix"]
    assert len(matrix) == 4
    assert [len(row) for row in matrix if row] == [4, 4, 4]
    assert all(None in row for row in cli("annotators", file)["precision"].values())


def test_ties_are_broken_by_seed(cli, added):
    file = "three-way-ties.csv"
    added(file)
    results = [cli("noise", file, "--labels", "med", "--seed", seed) for seed in range(12)]
    assert len({str(result["counts"]) for result in results}) > 3
    assert "3 ties" in results[0]["notes"][0]
    assert cli("noise", file, "--labels", "best")["noise_rate"] == 0
    assert cli("noise", file, "--labels", "worst")["noise_rate"] == 1


def test_markup_leaves_as_text(cli, added, tmp_path):
    added("markup.csv")
    typed = pd.read_csv(INPUTS / "markup.csv")["text"].tolist()
    for suffix in ("csv", "jsonl", "parquet"):
        cli("noise", "markup.csv", "--labels", "med", "--out", tmp_path / f"out.{suffix}")
    assert pd.read_json(tmp_path / "out.jsonl", lines=True)["text"].tolist() == typed
    assert pd.read_parquet(tmp_path / "out.parquet")["text"].tolist() == typed
    cells = pd.read_csv(tmp_path / "out.csv", dtype=str).fillna("").to_numpy().ravel()
    assert any(cell.startswith("'=") for cell in cells)
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_two_labels_in_a_list_are_multi_label_data(cli, tmp_path):
    file = tmp_path / "two.jsonl"
    file.write_text(
        '{"id": 1, "text": "a b", "label": ["x", "y"]}\n{"id": 2, "text": "c", "label": ["x"]}\n'
    )
    question = cli("data", "add", file, "--name", "two", exits=2)
    added = cli("data", "add", file, "--name", "two", *question["choices"][0]["flags"])
    assert added["questions"] == ["two.x", "two.y"]
