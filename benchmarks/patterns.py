"""The words behind mistakes: on unseen texts, on chance, without gold, and in time.

    python benchmarks/patterns.py [halves] [chance] [suspicions] [speed]

A word is counted within its true class. A mistake is *explained* if its text holds a word that was
chosen for that very wrong label.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import data_file, hardware, large_file, scratch_workspace, show

import noisyag_core as noisyag
from noisyag_core import stats
from noisyag_core.analysis.patterns import patterns_of
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.patterns import Triggers

SPLITS, SHUFFLES, REVIEWS = range(10, 30), 200, range(5)
SETS = (
    ("noisyag/med_10k.csv", "med"),
    ("judges/refusals.csv", "gpt-4"),
    ("judges/refusals.csv", "string-match"),
    ("crowd/question_rules.csv", "med"),
    ("noisyag/pilot.csv", "med"),
)


def by_gold(file: str, labels: str) -> Triggers:
    if (name := Path(file).stem) not in noisyag.list_datasets():
        noisyag.add_dataset(data_file(file), name)
    found = patterns_of(label_set(noisyag.load_dataset(name), labels))
    return Triggers(labels, found.classes, found.labels, found.true, found.terms)


def counted_on(truth: Triggers, words: pd.DataFrame) -> pd.DataFrame:
    """Count some words, which were chosen elsewhere, on the texts whose class `truth` gives."""
    held, rows = truth.terms.held.tocsc(), []
    for word in words.itertuples():
        in_class = truth.rows_of_class(word.code)
        texts = np.intersect1d(held[:, [word.term]].indices, in_class)
        wrong = texts[truth.labels[texts] == word.label]
        usual = (truth.labels[in_class] == word.label).mean()
        rows.append((texts, wrong, len(texts), len(wrong), usual))
    return pd.DataFrame(rows, columns=["texts", "wrong", "items", "mistakes", "usual"])


def halves() -> None:
    rows = []
    for file, labels in SETS:
        whole = by_gold(file, labels)
        for seed in SPLITS:
            is_first = np.random.default_rng(seed).random(len(whole.true)) < 0.5
            first, second = (
                replace(whole, true=np.where(half, whole.true, NONE))
                for half in (is_first, ~is_first)
            )
            found = counted_on(second, first.found).query("items > 0")
            covered = [*{row for texts in found["texts"] for row in texts}]
            rows.append(
                {
                    "labels": f"{Path(file).stem}, {labels}",
                    "words": len(first.found),
                    "rate": found["mistakes"].sum() / found["items"].sum(),
                    "class's": found["usual"] @ found["items"] / found["items"].sum(),
                    "right way": (found["mistakes"] > found["items"] * found["usual"]).mean(),
                    "texts": len(covered) / second.counts.sum(),
                    "mistakes in them": (second.labels != second.true)[covered].sum()
                    / second.mistakes,
                    "explained": len({*np.concatenate([*found["wrong"]])}) / second.mistakes,
                }
            )
    means = pd.DataFrame(rows).groupby("labels", sort=False).mean().reset_index()
    show(f"Chosen on one half and counted on the other, over {len(SPLITS)} splits", means)


def chance() -> None:
    rows, rng = [], np.random.default_rng(0)
    for file, labels in SETS:
        whole, said = by_gold(file, labels), {"twins": 0, "shuffles": 0}
        for _ in range(SHUFFLES):
            twin = whole.labels.copy()
            for members in map(whole.rows_of_class, range(len(whole.classes))):
                twin[members] = rng.choice(twin[members], len(members))
            said["twins"] += len(replace(whole, labels=twin).found) > 0
            said["shuffles"] += len(replace(whole, labels=rng.permutation(whole.labels)).found) > 0
        rows.append({"labels": f"{Path(file).stem}, {labels}", **said})
    show(f"Trials with any pattern, of {SHUFFLES}", rows)


def suspicions() -> None:
    """A reviewer who knows the hidden gold checks 250 labels, in two sheets."""
    truth, frame, rows = by_gold(*SETS[0]), pd.read_csv(data_file(SETS[0][0])), []
    for goal in ("measure", "mixed", "fix"):
        for seed in REVIEWS:
            hidden = frame[["text", "med"]].assign(id=frame.index)
            dataset = noisyag.add_dataset(hidden, f"{goal}-{seed}")
            for _ in range(2):
                sheet = noisyag.next_checks(dataset, "med", 125, goal=goal, seed=seed)
                answers = frame["gold"].to_numpy()[sheet["item"].astype(int)]
                noisyag.add_checks(dataset, sheet.assign(checked=answers))
            found = patterns_of(label_set(dataset, "med"))
            top = counted_on(truth, found.found[:10])
            top["real"] = (top["items"] > 0) & (top["mistakes"] >= 2 * top["usual"] * top["items"])
            patterns = 0
            for each in found.patterns[:10]:
                own = found.found.query("code == @each.code and word in @each.words")
                counts = counted_on(truth, own[own["label"] == each.label])
                texts, wrong = (len({*np.concatenate([*counts[n]])}) for n in ("texts", "wrong"))
                patterns += texts > 0 and wrong >= 2 * counts["usual"][0] * texts
            rows.append(
                {"goal": goal, "seed": seed, "p": found.test and found.test.p}
                | {"words": top["real"].sum(), "patterns": patterns}
            )
    show("Of the top ten suspicions, those that truly have twice their class's rate", rows, 4)


def speed() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for items in (50_000, 200_000):
            frame = pd.read_csv(large_file(items, Path(folder) / "large.csv"))
            start = time.process_time()
            found = stats.triggers(frame["first"], frame["gold"], texts=frame["text"]).patterns
            rows.append({"items": items, "patterns": len(found), "s": time.process_time() - start})
    show(f"CPU seconds from raw texts to patterns, on {hardware()}", rows, 2)


if __name__ == "__main__":
    with scratch_workspace():
        for part in (speed, halves, chance, suspicions):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part()
