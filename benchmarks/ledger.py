"""Whether the error rate stays true when a review does not go by the book.

    python benchmarks/ledger.py [coverage] [gate] [--repeats 200]

Gold is hidden, and simulated reviewers answer with it. Everything goes through the workspace.
"""

import argparse
import shutil
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from common import data_file, scratch_workspace, show

import noisyag_core as noisyag
from noisyag_core.data import store

ITEMS, CHECKS, SLIPS = 2000, 200, 0.08


class Project:
    """People's labels for news stories, and a review of them that starts afresh."""

    def __init__(self, name: str, stories: pd.DataFrame, seed: int) -> None:
        self.name, self.seed, self.rng = name, seed, np.random.default_rng(seed)
        self.file = stories[["item", "text", "label"]]
        self.truth = stories.set_index("item")["gold"]
        if name not in noisyag.list_datasets():
            noisyag.add_dataset(self.file, name)
        for path in (store.review_log(name).parent, store.version_folder(name, 2)):
            shutil.rmtree(path, ignore_errors=True)

    def sheet(
        self, count: int, goal: str = "measure", who: str = "", slips: float = 0
    ) -> pd.DataFrame:
        """A reviewer who slips names any other class."""
        table = noisyag.next_checks(
            self.name, "label", count, goal=goal, reviewer=who, seed=self.seed
        )
        classes = pd.Index(self.truth.unique())
        codes = classes.get_indexer(table["item"].map(self.truth))
        codes += (self.rng.random(len(codes)) < slips) * self.rng.integers(
            1, len(classes), len(codes)
        )
        return table.assign(checked=classes[codes % len(classes)])

    def check(self, *arguments: object) -> None:
        noisyag.add_checks(self.name, self.sheet(*arguments))

    def update(self, file: pd.DataFrame) -> None:
        self.file = file
        noisyag.update_dataset(self.name, file, force=True)

    @property
    def true_rate(self) -> float:
        return (self.file["label"] != self.file["item"].map(self.truth)).mean()


def fed_back(project: Project) -> Iterator[str]:
    project.check(CHECKS)
    yield "By the book"
    project.update(noisyag.corrected_labels(project.name, "label"))
    yield "The corrected labels are fed back"


def fed_back_and_changed(project: Project) -> Iterator[str]:
    project.check(CHECKS)
    table = noisyag.corrected_labels(project.name, "label")
    redone = (table["checked"] == 0) & (project.rng.random(len(table)) < 0.5)
    project.update(
        table.assign(label=table["label"].mask(redone, table["item"].map(project.truth)))
    )
    yield "Fed back, with half of the unchecked errors mended too"
    project.check(CHECKS // 2)
    yield "The same, and 100 more checks"


def wrong_rows_first(project: Project) -> Iterator[str]:
    sheet, labels = project.sheet(CHECKS), project.file.set_index("item")["label"]
    noisyag.add_checks(project.name, sheet[sheet["checked"] != sheet["item"].map(labels)])
    yield "Only a sheet's wrong rows are in"
    noisyag.add_checks(project.name, sheet)
    yield "Its wrong rows, and later the whole sheet"


def a_sheet_is_lost(project: Project) -> Iterator[str]:
    project.sheet(CHECKS, "mixed", "ann")
    project.check(CHECKS, "measure", "bob")
    yield "A colleague's mixed sheet of 200 never comes back"


def reviewers_slip(project: Project) -> Iterator[str]:
    project.check(CHECKS, "measure", "ann", SLIPS)
    yield "One reviewer, wrong on 8%"
    project.check(CHECKS, "confirm", "bob", SLIPS)
    yield "A second confirms, also wrong on 8%"


def two_classes(project: Project) -> Iterator[str]:
    yield from (f"Two classes: {stage.lower()}" for stage in reviewers_slip(project))
    project.check(CHECKS, "confirm", "cy", SLIPS)
    yield "Two classes: a third takes the conflicts"


def coverage(stories: pd.DataFrame, repeats: int) -> None:
    world = stories["gold"].iloc[0]
    binary = stories.assign(
        **{c: np.where(stories[c] == world, "a", "b") for c in ("gold", "label")}
    )
    ways: list[Callable[[Project], Iterator[str]]] = [fed_back, fed_back_and_changed]
    ways += [wrong_rows_first, a_sheet_is_lost, reviewers_slip, two_classes]
    for way in ways:
        rows = []
        for seed in range(repeats):
            data = ("binary", binary) if way is two_classes else ("news", stories)
            for stage in way(project := Project(*data, seed)):
                rate, true = noisyag.estimate(project.name, "label").noise_rate, project.true_rate
                rows.append(
                    (stage, true, rate.value, rate.half_width, rate.low <= true <= rate.high)
                )
        table = pd.DataFrame(rows, columns=["review", "true", "estimate", "half-width", "coverage"])
        show(
            f"Means of {repeats} reviews", table.groupby("review", sort=False).mean().reset_index()
        )


def gate(stories: pd.DataFrame, repeats: int) -> None:
    """The limit lies just under the true rate, so every pass is wrong."""
    rows = []
    for seed in range(repeats):
        project, bounds = Project("news", stories, seed), []
        sheet, dataset = project.sheet(300), noisyag.load_dataset("news")
        for count in range(10, len(sheet) + 1, 10):
            noisyag.add_checks(dataset, sheet[count - 10 : count])
            bounds.append(noisyag.gate(dataset, "label", max_error=1).conditions[0].value)
        found = noisyag.estimate(dataset, "label")
        ends = [found.rate_before(back).high for back in range(290, -1, -10)]
        for name, each in {"Confidence sequence": bounds, "Interval": ends}.items():
            rows.append((name, min(each) < project.true_rate, each[9], each[-1]))
    table = pd.DataFrame(rows, columns=["bound", "passes wrongly", "after 100", "after 300"])
    title = f"A gate after every 10 checks, in {repeats} reviews at {project.true_rate:.1%}"
    show(title, table.groupby("bound").mean().reset_index())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["coverage", "gate"])
    parser.add_argument("--repeats", type=int, default=200)
    arguments = parser.parse_args()
    stories = pd.read_csv(data_file("noisyag/med_10k.csv"), dtype=str).head(ITEMS)
    stories = stories.assign(item=stories.index.astype(str), label=stories["med"])
    with scratch_workspace():
        for part in arguments.parts:
            {"coverage": coverage, "gate": gate}[part](stories, arguments.repeats)


if __name__ == "__main__":
    main()
