"""The audit beside cleanlab's Datalab, on intents with planted faults, and fixing by selections.

    python benchmarks/audit.py [planted] [scale] [fixing] [--file banking_train]

Both get the same MiniLM vectors. The audit's constants were set on `banking_test`. The faults and
the reviewer are simulated.
"""

import argparse
import resource
import time

import numpy as np
import pandas as pd
from common import data_file, embedded, large_file, scratch_workspace, show

import noisyag_core as noisyag
from noisyag_core.analysis.explore import explorer_of
from noisyag_core.analysis.review.fixing import Fix
from noisyag_core.labels import checks
from noisyag_core.labels.label_sets import label_set

PLANTED, CHECKS, A_SELECTION = 100, 250, 6


def reworded(text: str, rng: np.random.Generator) -> str:
    """The same, in capitals, with a typo, or with one more word."""
    at = rng.integers(len(text))
    return rng.choice([text, text.upper() + "!", text[:at] + text[at + 1 :], f"{text} Thanks"])


def with_faults(clean: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, set]]:
    rng = np.random.default_rng(0)
    copied, leaked = np.split(rng.permutation(len(clean))[: 2 * PLANTED], 2)
    copies, test = (clean.iloc[rows].copy() for rows in (copied, leaked))
    for table in (copies, test):
        table["text"] = [reworded(text, rng) for text in table["text"]]
    others = [pd.read_csv(data_file(f"sent/{name}_test.csv")) for name in ("trec", "sms")]
    strays = pd.concat(others).sample(PLANTED, random_state=0)
    strays["gold"] = rng.choice(clean["gold"].unique(), PLANTED)
    table = pd.concat([clean, copies, strays], ignore_index=True)
    split = table["gold"].value_counts().index[0]
    table.loc[(table["gold"] == split) & (rng.random(len(table)) < 0.5), "gold"] = "its twin"
    added = np.arange(len(clean), len(table))
    faults = {"duplicates": {*copied, *added[:PLANTED]}, "leaks": {*leaked}}
    faults |= {"outliers": {*added[PLANTED:]}, "overlaps": {frozenset([split, "its twin"])}}
    return table, test, faults


def by_datalab(table: pd.DataFrame, test: pd.DataFrame) -> dict[str, set]:
    """It has no test file, so a leak is a near duplicate across the two, read together."""
    from cleanlab import Datalab
    from cleanlab.dataset import find_overlapping_classes
    from sklearn.model_selection import cross_val_predict
    from sklearn.neighbors import KNeighborsClassifier

    whole, items = pd.concat([table, test], ignore_index=True), len(table)
    points, lab = embedded(whole["text"]), Datalab(whole[["gold"]], label_name="gold", verbosity=0)
    lab.find_issues(features=points, issue_types={"near_duplicate": {}, "outlier": {}})
    sets = lab.get_issues("near_duplicate")["near_duplicate_sets"][:items]
    classes, labels = np.unique(table["gold"], return_inverse=True)
    model = KNeighborsClassifier(10, metric="cosine")
    folds = cross_val_predict(model, points[:items], labels, method="predict_proba")
    pairs = find_overlapping_classes(labels, folds, class_names=[*classes]).iloc[:1, :2]
    return {
        "duplicates": {row for row, own in sets.items() if (np.array(own) < items).any()},
        "leaks": {row for row, own in sets.items() if (np.array(own) >= items).any()},
        "outliers": {*np.flatnonzero(lab.get_issues("outlier")["is_outlier_issue"][:items])},
        "overlaps": {*map(frozenset, pairs.to_numpy())},
    }


def by_arrays(table: pd.DataFrame, test: pd.DataFrame) -> dict[str, set]:
    points, held_out = embedded(table["text"]), embedded(test["text"])
    found = noisyag.stats.audit(table["gold"], features=points, test_features=held_out).summary()
    overlaps = {*map(frozenset, found["overlaps"])}
    return {name: {*found[name]} for name in ("duplicates", "leaks", "outliers")} | {
        "overlaps": overlaps
    }


def by_workspace(table: pd.DataFrame, test: pd.DataFrame) -> dict[str, set]:
    table = table.rename(columns={"gold": "label"}).rename_axis("id").reset_index()
    dataset = noisyag.add_dataset(table, f"audited-{len(table)}", test=test)
    found = noisyag.audit(dataset, "label", features=embedded(table["text"])).summary()
    rows = {name: {*map(int, found[name])} for name in ("duplicates", "leaks", "outliers")}
    return rows | {"overlaps": {*map(frozenset, found["overlaps"])}}


def planted(file: str) -> None:
    """A flag counts against precision unless it was planted, although some are real copies."""
    clean = pd.read_csv(data_file(f"intents/{file}.csv"))[["text", "gold"]]
    table, test, faults = with_faults(clean)
    embedded(pd.concat([table, test])["text"])
    rows = []
    for name, find in {
        "Datalab": by_datalab,
        "arrays": by_arrays,
        "workspace": by_workspace,
    }.items():
        alarms, start = (
            find(clean, table.iloc[-2:].assign(gold=clean["gold"][0])),
            time.perf_counter(),
        )
        found, seconds = find(table, test), time.perf_counter() - start
        for kind, true in faults.items():
            hits = len(found[kind] & true)
            scores = {"precision": hits / max(len(found[kind]), 1), "recall": hits / len(true)}
            cost = {"flags with nothing planted": len(alarms[kind]), "seconds for all": seconds}
            rows.append({"fault": kind, "by": name, **scores, **cost})
    show(f"{file}, with {PLANTED} of each", pd.DataFrame(rows).sort_values("fault", kind="stable"))


def scale(_file: str) -> None:
    rows = []
    for items in (50_000, 500_000):
        with scratch_workspace() as home:
            dataset = noisyag.add_dataset(large_file(items, home / "large.csv"), f"large-{items}")
            start = time.perf_counter()
            noisyag.audit(dataset, "med").summary()
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            rows.append({"items": items, "seconds": time.perf_counter() - start, "GB": peak})
    show("The audit, TF-IDF included", rows)


def fixing(_file: str) -> None:
    """The user takes the first group that Explore offers, checks six, and applies it if more of
    those would be mended than broken. Otherwise they check the most suspect, 25 at a time."""
    frame, rows = pd.read_csv(data_file("noisyag/med_10k.csv")), []
    for way in ("one by one", "by selections"):
        dataset = noisyag.add_dataset(frame.drop(columns="gold"), way)
        truth, tried = frame["gold"].set_axis(dataset.items["item"]), set()
        while (left := CHECKS - checks.read_checks(dataset).applying) > 0:
            offered = explorer_of(label_set(dataset, "reviewed:med"), "minilm").worth_fixing
            group = next((each for each in offered if each.title not in tried), None)
            if way == "one by one" or not group:
                count = min(left, 25)
                asked = noisyag.next_checks(dataset, "med", count, goal="fix", features="minilm")
                noisyag.add_checks(dataset, asked.assign(checked=asked["item"].map(truth)))
                continue
            tried.add(group.title)
            for _ in range(min(left, A_SELECTION)):
                if (row := Fix.of(dataset, "med", group.rows, group.code).next_row) is not None:
                    checks.record(dataset, [row], [truth.iloc[row]], "card")
            fix = Fix.of(dataset, "med", group.rows, group.code)
            if fix.mended and fix.broken and fix.mended.value > fix.broken.value:
                fix.apply()
        corrected = noisyag.corrected_labels(dataset, "med")
        removed = (frame["med"] != frame["gold"]).sum() - (
            corrected["label"] != frame["gold"]
        ).sum()
        rows.append({"way": way, "errors removed, less those made": removed})
    show(f"med_10k on MiniLM, with {CHECKS} checks", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, scale, fixing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--file", default="banking_train")
    arguments = parser.parse_args()
    for part in arguments.parts:
        with scratch_workspace():
            parts[part](arguments.file)
