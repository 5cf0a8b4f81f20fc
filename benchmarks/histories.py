"""Whether every interval stays true for a user who acts on their checks, in any way and any order.

    python -m benchmarks.histories [--histories 500] [--first 0]

The stories and their labels are real, and their gold is hidden. The user, the reviewer, the models
and each later change are simulated. Everything goes through the public functions.
"""

import argparse
import uuid
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import cohen_kappa_score, f1_score

import noisyag_core as noisyag
from benchmarks.common import data_file, scratch_workspace, show
from noisyag_core.analysis.estimate import Estimate
from noisyag_core.analysis.review.export import Export
from noisyag_core.analysis.review.fixing import Fix
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.inference import Interval

Figure = tuple[str, Interval | None, float]
"""A kind of figure, what the product says of it, and the truth."""


class User:
    """Someone with a labelled file, who checks some of its labels and acts on the answers.

    Args:
        stories: `item`, `text`, `label`, `source`, a `vector` and the hidden `gold`. A fifth of
            them is kept for later.
        gold: How the file's own gold was chosen: at `random`, for being `doubtful`, or not at all.
        ambiguous: The share of the items that a second class fits as well.
    """

    def __init__(
        self, stories: pd.DataFrame, seed: int, gold: str = "", ambiguous: float = 0.0
    ) -> None:
        self.name, self.rng = uuid.uuid4().hex, np.random.default_rng(seed)
        self.truth, self.classes = stories.set_index("item")["gold"], np.unique(stories["gold"])
        self.also = self.truth.mask(self._some(self.truth, ambiguous), self._other(self.truth))
        self.answers, self.batches = pd.Series(dtype="str"), list[str]()
        kept = len(stories) * 4 // 5
        self.file, self.later = (
            stories[:kept].drop(columns="gold"),
            stories[kept:].drop(columns="gold"),
        )
        chance = {"": 0, "random": 0.15, "doubtful": np.where(self.is_wrong(self.file), 0.4, 0.05)}
        self.file["gold"] = self.true(self.file).where(self._some(self.file, chance[gold]))
        noisyag.add_dataset(self.file, self.name, gold_is="random" if gold == "random" else None)

    def _some(self, rows: pd.DataFrame | pd.Series, share: float | np.ndarray) -> np.ndarray:
        return self.rng.random(len(rows)) < share

    def _other(self, classes: pd.Series) -> np.ndarray:
        steps = self.rng.integers(1, len(self.classes), len(classes))
        return self.classes[(np.searchsorted(self.classes, classes) + steps) % len(self.classes)]

    def true(self, rows: pd.DataFrame) -> pd.Series:
        return rows["item"].map(self.truth)

    def is_wrong(self, rows: pd.DataFrame) -> pd.Series:
        return (rows["label"] != self.true(rows)) & (rows["label"] != rows["item"].map(self.also))

    @property
    def found_wrong(self) -> pd.Series:
        """Marks the file's rows that a check, or the file's own gold, has shown to be wrong."""
        is_known = self.file["item"].isin(self.answers.index) | self.file["gold"].notna()
        return is_known & self.is_wrong(self.file) & self.file["label"].notna()

    def update(self, file: pd.DataFrame, **options: str) -> None:
        noisyag.update_dataset(self.name, file, force=True, **options)
        self.file = file

    def check(self, count: int = 0, goal: str = "") -> None:
        goal = goal or self.rng.choice(["measure", "mixed"])
        count, seed = count or int(self.rng.integers(40, 160)), int(self.rng.integers(10**6))
        sheet = noisyag.next_checks(
            self.name, "label", count, goal=goal, features="vector", seed=seed
        )
        answers = self.true(sheet) + "|" + sheet["item"].map(self.also)
        self.batches.append(noisyag.add_checks(self.name, sheet.assign(checked=answers))["batch"])
        self.answers = self.true(sheet).set_axis(sheet["item"]).combine_first(self.answers)

    def delete_the_wrong_rows(self) -> None:
        self.update(self.file[~self.found_wrong])

    def reword_them(self) -> None:
        self.update(
            self.file.assign(text=self.file["text"] + np.where(self.found_wrong, " Again.", ""))
        )

    def blank_their_labels(self) -> None:
        self.update(self.file.assign(label=self.file["label"].mask(self.found_wrong)))

    def give_them_new_ids(self) -> None:
        old = self.file["item"]
        new = old + np.where(self.found_wrong, "-new", "")
        for name in ("truth", "also"):
            known = getattr(self, name)
            setattr(self, name, known.combine_first(old.map(known).set_axis(new)))
        self.update(self.file.assign(item=new))

    def write_them_into_gold(self) -> None:
        """Half the time, the user does not say that this gold is targeted."""
        options = {"gold_is": "targeted"} if self.rng.random() < 0.5 else {}
        gold = self.file["gold"].mask(self.found_wrong, self.true(self.file))
        self.update(self.file.assign(gold=gold), **options)

    def feed_back(self, labels: str = "reviewed:label") -> None:
        self.update(self.file.assign(label=self.file["item"].map(self.labels(labels)["label"])))

    def feed_back_the_consensus(self) -> None:
        self.feed_back("consensus")

    def relabel_some(self) -> None:
        """Experts mend a part of the file, or a bad script spoils it, checked or not."""
        new = self.true(self.file) if self.rng.random() < 0.5 else self._other(self.true(self.file))
        chosen = self._some(self.file, self.rng.choice([0.03, 0.15, 0.5]))
        self.update(self.file.assign(label=self.file["label"].mask(chosen, new)))

    def stop_using_a_class(self) -> None:
        gone, kept = self.rng.choice(self.classes, 2, replace=False)
        self.update(self.file.assign(label=self.file["label"].replace(gone, kept)))

    def drop_the_worst_part(self) -> None:
        """Half of the unchecked rows go that have the label with the most errors found."""
        worst = self.file["label"].isin(self.file["label"][self.found_wrong].mode()[:1])
        self.update(
            self.file[
                ~(worst & ~self.file["item"].isin(self.answers.index) & self._some(self.file, 0.5))
            ]
        )

    def add_worse_items(self) -> None:
        new, self.later = self.later[::2], self.later[1::2]
        labels = new["label"].mask(self._some(new, 0.3), self._other(self.true(new)))
        self.update(pd.concat([self.file, new.assign(label=labels)], ignore_index=True))

    def fix_a_selection(self) -> None:
        """The selection has mostly one mistake, or mostly right labels, which the edit spoils."""
        dataset, rows = noisyag.load_dataset(self.name), self.labels("label").reset_index()
        code = int(self.rng.integers(len(dataset.classes)))
        is_mended = self.true(rows) == dataset.classes[code]
        chance = np.where(is_mended, 0.8, 0.01) if self.rng.random() < 0.5 else 0.1
        Fix.of(dataset, "label", np.flatnonzero(self._some(rows, chance)), code).apply()

    def add_a_model(self, name: str, accuracy: float, *, blind: bool) -> None:
        """A model that is not blind has learned every answer so far by heart."""
        items, true = self.file["item"], self.true(self.file)
        labels = true.where(self._some(true, accuracy), self._other(true))
        labels = labels if blind else items.map(self.answers).fillna(labels)
        table = pd.DataFrame({"item": items, "prediction": labels})
        noisyag.add_predictions(self.name, table, name, blind=blind)

    def add_two_models(self) -> None:
        """One never saw the checks. The other is a little worse, and was trained on them."""
        self.add_a_model("blind", 0.82, blind=True)
        self.add_a_model("trained", 0.78, blind=False)

    def undo_a_batch(self) -> None:
        if batch := self.batches and self.batches.pop(self.rng.integers(len(self.batches))):
            noisyag.undo_checks(self.name, batch)

    ACTS = (
        *(check,) * 5,
        delete_the_wrong_rows,
        reword_them,
        blank_their_labels,
        give_them_new_ids,
        write_them_into_gold,
        feed_back,
        feed_back_the_consensus,
        relabel_some,
        stop_using_a_class,
        drop_the_worst_part,
        add_worse_items,
        *(fix_a_selection, add_two_models) * 2,
        undo_a_batch,
    )

    def labels(self, name: str) -> pd.DataFrame:
        """Return a label set's `label` by item, with a gap where it has none."""
        dataset = noisyag.load_dataset(self.name)
        labels = dataset.class_names(label_set(dataset, name).labels)
        return dataset.items[["item"]].join(dataset.slices).assign(label=labels).set_index("item")

    def labelled(self, name: str) -> pd.DataFrame:
        return self.labels(name).dropna(subset="label").reset_index()

    def error_rate(self, name: str) -> float:
        return self.is_wrong(self.labelled(name)).mean()

    def passes_wrongly(self, name: str = "reviewed:label") -> bool:
        """Try the gate with a limit just under the true rate."""
        limit = self.error_rate(name) - 1e-6
        return limit > 0 and noisyag.gate(self.name, name, max_error=limit).passed

    def figures(self) -> Iterator[Figure]:
        """Where a second class may fit, no figure by class has a truth."""
        found, rows = noisyag.estimate(self.name, "label", by="source"), self.labelled("label")
        yield "Error rate", found.noise_rate, self.error_rate("label")
        for name in ("reviewed:label", "consensus"):
            rate = noisyag.estimate(self.name, name).noise_rate
            yield f"Error rate of {name}", rate, self.error_rate(name)
        export = Export(noisyag.load_dataset(self.name), "label")
        exported = export.table().dropna(subset="label")
        yield "Error rate of the export", export.noise_rate, self.is_wrong(exported).mean()
        for source, own in rows.groupby("source"):
            rate = found.slices[source]["noise_rate"]
            yield "Error rate of a group", rate, self.is_wrong(own).mean()
        yield "An annotator's accuracy", found.accuracy["label"], 1 - self.error_rate("label")
        if self.truth.equals(self.also):
            yield from self._by_class(found, rows)
        if noisyag.load_dataset(self.name).models:
            yield from self._of_models()

    def _by_class(self, found: Estimate, rows: pd.DataFrame) -> Iterator[Figure]:
        true, items = self.true(rows), self.true(self.labelled("med"))
        yield "An annotator's κ", found.kappa["label"], cohen_kappa_score(rows["label"], true)
        if {*found.classes} != {*self.classes}:
            return
        for name, share in found.class_shares.items():
            yield "Class share", share, (items == name).mean()
        matrix = noisyag.analyse_noise(self.name, "label").cell_intervals
        for name, row in zip(found.classes, matrix or (), strict=False):
            for label, cell in zip(found.classes, row, strict=True):
                yield "Cell of the matrix", cell, (rows["label"][true == name] == label).mean()

    def _of_models(self) -> Iterator[Figure]:
        result = noisyag.evaluate(self.name, "label")
        own = {name: self.labelled(name) for name in result.labels}
        for name, rows in own.items():
            yield "A model's accuracy", result.accuracy.get(name), 1 - self.is_wrong(rows).mean()
            if self.truth.equals(self.also) and {*result.dataset.classes} == {*self.classes}:
                f1 = f1_score(self.true(rows), rows["label"], average="macro")
                yield "A model's macro-F1", result.macro_f1.get(name), f1
        wrong = [self.is_wrong(own[name]).set_axis(own[name]["item"]) for name in own]
        yield "Gap between models", result.gap(*own), (1 * wrong[1] - 1 * wrong[0]).mean()


def with_vectors(stories: pd.DataFrame) -> pd.DataFrame:
    """Prepare `text`, `gold` and `med` for a `User`. Short vectors make each version cheap."""
    words = TfidfVectorizer(min_df=2, stop_words="english").fit_transform(stories["text"])
    lengths = stories["text"].str.len()
    return stories[["text", "gold"]].assign(
        item=stories.index.astype(str),
        label=stories["med"],
        source=np.where(lengths > lengths.median(), "long", "short"),
        vector=[*TruncatedSVD(16, random_state=0).fit_transform(words)],
    )


def simulated_stories(count: int, seed: int) -> pd.DataFrame:
    """Make stories for a `User`, of four classes. About a fifth of the labels are wrong."""
    rng, classes = np.random.default_rng(seed), np.array(["a", "b", "c", "d"])
    true, items = rng.integers(4, size=count), np.arange(count).astype(str)
    vectors = 2 * np.eye(4)[true] + rng.normal(size=(count, 4))
    labels = (vectors + rng.normal(0, 0.3, (count, 4))).argmax(1)
    columns = {"item": items, "text": np.char.add("Story ", items), "vector": [*vectors]}
    source = rng.choice(["long", "short"], count)
    return pd.DataFrame(columns).assign(label=classes[labels], source=source, gold=classes[true])


def history(stories: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, bool]:
    """Check, and act two to five times. Return the figures, and whether the gate passed wrongly."""
    rng = np.random.default_rng([seed, 1])
    gold = rng.choice(["", "random", "doubtful"], p=[0.6, 0.2, 0.2])
    user = User(stories, seed, gold, 0.08 if not gold and rng.random() < 0.3 else 0)
    acts = [User.check, *rng.choice(np.array(User.ACTS), rng.integers(2, 6))]
    passed = False
    for act in acts:
        with suppress(noisyag.InputError):  # Asked a question, or refused, the user moves on.
            act(user)
        passed |= user.passes_wrongly()
    rows = [
        (kind, found.low - 1e-9 <= true <= found.high + 1e-9, found.half_width)
        for kind, found, true in user.figures()
        if found
    ]
    table = pd.DataFrame(rows, columns=["figure", "covered", "half-width"])
    return table.assign(seed=seed, acts=", ".join(each.__name__ for each in acts)), passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=500)
    parser.add_argument("--first", type=int, default=0, help="The first seed.")
    arguments = parser.parse_args()
    stories, found = with_vectors(pd.read_csv(data_file("noisyag/med_10k.csv"), dtype=str)), []
    for seed in range(arguments.first, arguments.first + arguments.histories):
        with scratch_workspace():
            found.append(history(stories.sample(1000, random_state=seed, ignore_index=True), seed))
    figures = pd.concat(table for table, _ in found).groupby("figure", sort=False)
    means = figures.agg(
        intervals=("covered", "size"), covered=("covered", "mean"), median=("half-width", "median")
    )
    show(
        f"{len(found)} histories",
        means.rename(columns={"median": "median half-width"}).reset_index(),
        3,
    )
    print(f"The gate passed wrongly in {sum(passed for _, passed in found)} of them.")


if __name__ == "__main__":
    main()
