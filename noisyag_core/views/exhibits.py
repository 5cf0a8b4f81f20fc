"""Each figure and table of the papers, built from one dataset, with the paper's figures beside."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from noisyag_core.analysis.annotators import analyse_annotators
from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import KINDS, label_set
from noisyag_core.runs.cells import paper_labels, paper_table
from noisyag_core.runs.claims import dependence_of
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.runs.papers import NAMES, ROUNDS, RUN_SETS, Exhibit, Study, label_title
from noisyag_core.stats.counts import row_shares
from noisyag_core.stats.significance import label_tables
from noisyag_core.views.charts.annotators import confusion_panel, telling_annotators
from noisyag_core.views.charts.exhibits import Heatmaps, Lines
from noisyag_core.views.charts.heatmaps import Panel, most_confused, of_counts
from noisyag_core.views.charts.training import METRICS
from noisyag_core.views.comparison import PAPER_NOTE, protocol
from noisyag_core.wording import counted, figure, percent

HERE, THEIRS = "Here", "The paper's"
_SYNTHETIC = ("ntm", "uniform", "single-flip", "synth-idn")
_MOST_CLASSES = 6
_CURVES = [f"set{number}" for number in range(1, 7)] + ["noisy_train", "noisy_validation", "test"]
_SELECTION = {"pseudo_accuracy": "Pse-Acc.", "selection_precision": "Sel-Pre."}
_SELECTION |= {"selection_recall": "Sel-Rec.", "selected": "#Selected"}
_SIDE_BY_SIDE = ("students", "signals")
"""The kinds of table that have a column for each dataset. The others have ours as further rows."""


@dataclass(frozen=True)
class Shown:
    """An exhibit as it stands.

    Attributes:
        figure, table: Whichever it is. A table has the paper's figures even if it has none of ours.
        caption: What our figures were measured on, and then what the paper found.
        reason: Why it has none of our figures, or "" if it has some.
    """

    exhibit: Exhibit
    figure: Heatmaps | Lines | None
    table: pd.DataFrame | None
    caption: str
    reason: str


def shown(study: Study, exhibit: Exhibit) -> Shown:
    """Build an exhibit from the runs that have finished."""
    ours, reason = None, study.lacks(exhibit)
    if not reason and exhibit.runs and not study.cells(exhibit.runs):
        reason = "Its runs are not done."
    try:
        ours = None if reason else _BUILDERS[exhibit.kind](study, exhibit)
    except InputError as error:
        reason = error.said("page")
    said = [] if reason else _conditions(study, exhibit)
    if exhibit.paper:
        said.append(f"In the paper: {exhibit.paper}")
    caption = " ".join([*said, PAPER_NOTE] if exhibit.model else said)
    if (theirs := exhibit.theirs()) is None:
        return Shown(exhibit, ours, None, caption, reason)
    axis = int(exhibit.kind in _SIDE_BY_SIDE)
    table = pd.concat({HERE: ours, THEIRS: theirs}, axis=axis).rename_axis(index=lambda _: None)
    if axis:
        table = table.loc[theirs.index]
    elif [*theirs] == paper_labels():
        table = table[theirs.columns]
        table.columns = pd.MultiIndex.from_tuples(map(label_title, theirs))
    return Shown(exhibit, None, table.fillna("–"), caption, reason)


def _conditions(study: Study, exhibit: Exhibit) -> list[str]:
    dataset = study.dataset
    items = counted(len(dataset), "simulated item" if dataset.simulated else "item")
    said = [f"Here: {dataset.name}, {items}."]
    if "med" in exhibit.needs and study.labels["med"] != "med":
        said.append(f"Med stands for the label set {study.labels['med']}.")
    if exhibit.page == "dependence":
        said.append("Each class has five clusters of TF-IDF features.")
    if exhibit.kind in ("p-values", "distances"):
        said.append("Only Flip by NTM tests for dependence, since the others' matrices differ too.")
    if exhibit.runs:
        cells = [*study.cells(exhibit.runs).values()]
        said += [
            f"Model: {cells[0].model}, with {counted(len(cells[0].runs), 'seed')}.",
            protocol(cells),
        ]
        if cells[0].is_self_training:
            sizes = ", ".join(dict.fromkeys(str(cell.first.config.labelled) for cell in cells))
            said.append(f"Self-training has {sizes} labelled items and {ROUNDS} rounds.")
        elif exhibit.kind == "methods":
            said.append("CMGT is given the true matrix, and CT, LS and NLS the true noise rate.")
    return said


def _with_synthetic(study: Study, level: str) -> dict[str, Any]:
    """Return a level's labels and each kind of synthetic noise like them, by the paper's names."""
    names = {NAMES[level]: level} | {NAMES[kind]: f"{kind}:{level}" for kind in _SYNTHETIC}
    if not study.dataset.has_texts:
        del names[NAMES["synth-idn"]]
    return {title: label_set(study.dataset, study.labels[name]) for title, name in names.items()}


def _matrices(study: Study, exhibit: Exhibit, with_groups: bool = False) -> Heatmaps:
    dataset, sets = study.dataset, _with_synthetic(study, exhibit.level)
    codes = most_confused(sets[NAMES[exhibit.level]].measured.counts, _MOST_CLASSES)
    if with_groups and study.has["groups"]:
        sets = {name: label_set(dataset, name) for name in dataset.by_group.annotators[:3]} | sets
    panels = [
        of_counts(title, f"{percent(noise.rate)} wrong", noise.counts, codes)
        for title, labels in sets.items()
        for noise in [NoiseResult(labels, None)]
    ]
    names = [dataset.classes[code] for code in codes]
    return Heatmaps(panels, names, names, across=4 if len(panels) > 5 else 5)


def _tested(study: Study, level: str) -> Any:
    tested = dependence_of(study.dataset, study.labels[level])
    if not tested.tested_classes:
        raise InputError("No class has enough items with gold to be clustered.")
    return tested


def _vectors(study: Study, exhibit: Exhibit, classes: int = 4) -> Heatmaps:
    """Draw a row of panels for each of the classes whose labels depend most on the text."""
    tested, names = _tested(study, exhibit.level), study.dataset.classes
    codes = sorted(tested.strongest(classes))
    if classes == 2 and {"World", "Sci/Tech"} <= {names[code] for code in tested.tested_classes}:
        codes = [names.index("World"), names.index("Sci/Tech")]
    columns = sorted((-tested.tables[codes].sum((0, 1))).argsort()[:_MOST_CLASSES])
    tables = {
        title: label_tables(tested.truth.labels, tested.clusters, each.labels, tested.tables.shape)
        for title, each in _with_synthetic(study, exhibit.level).items()
    }
    panels = [
        Panel(names[code], title, row_shares(table[code])[:, columns], table[code][:, columns])
        for code in codes
        for title, table in tables.items()
    ]
    clusters = [str(number + 1) for number in range(tested.tables.shape[1])]
    return Heatmaps(panels, clusters, [names[code] for code in columns], "Cluster", len(tables))


def _distances(study: Study, exhibit: Exhibit) -> pd.DataFrame:
    titles = {KINDS[kind].title: NAMES[kind] for kind in _SYNTHETIC}
    table = _tested(study, exhibit.level).against_each_kind.set_index("h / s")
    return table.reindex(columns=titles).rename(columns=titles)


def _p_values(study: Study, exhibit: Exhibit) -> pd.DataFrame:
    levels = [level for level in ("best", "med", "worst") if study.has[level]]
    rows = {
        NAMES[each]: _distances(study, replace(exhibit, level=each)).iloc[-1] for each in levels
    }
    return pd.DataFrame(rows).T


def _confusions(study: Study, exhibit: Exhibit) -> Heatmaps:
    result = analyse_annotators(study.dataset, groups=exhibit.kind == "groups")
    codes = most_confused(result.pooled_confusion(), _MOST_CLASSES)
    chosen = map(result.dataset.annotators.index, telling_annotators(result))
    names = [study.dataset.classes[code] for code in codes]
    return Heatmaps([confusion_panel(result, number, codes) for number in chosen], names, names)


def _group_accuracies(study: Study, exhibit: Exhibit) -> pd.DataFrame:
    groups = analyse_annotators(study.dataset, groups=True).table().head(6)
    names = groups["annotator"].str.replace("_", " ").tolist()
    return _in_percent(
        pd.DataFrame([[*groups["accuracy"]]], [f"{len(study.dataset)} items"], names)
    )


def _agreement(study: Study, exhibit: Exhibit) -> pd.DataFrame:
    found = analyse_annotators(study.dataset, groups=study.has["groups"]).agreement.figures
    row = [figure(found.get(name), 2) for name in ("observed_agreement", "cohen_kappa", "gwet_ac1")]
    columns = ["Observed", "Cohen's kappa", "Gwet's AC1"]
    return pd.DataFrame([row], [f"{len(study.dataset)} items"], columns)


def _consistency(study: Study, exhibit: Exhibit) -> Lines:
    found = analyse_annotators(study.dataset).consistency_by_class()
    counts = found.pivot_table("items", "score", "class", "sum", fill_value=0)
    largest = counts.sum().nlargest(_MOST_CLASSES)
    shares = (counts / counts.sum())[[name for name in study.dataset.classes if name in largest]]
    points = shares.rename_axis(index="x", columns="line").unstack().reset_index(name="share")
    return Lines(points.assign(panel="Share of each class's items"), "Consistency score")


def _curves(study: Study, exhibit: Exhibit) -> Lines:
    curves = {
        " ".join(label_title(key.split()[1])): cell.first.points.set_index("step")[_CURVES][1:]
        for key, cell in study.cells(exhibit.runs).items()
    }
    wide = pd.concat(curves, names=["line", "x"]).rename(columns=METRICS).reset_index()
    return Lines(wide.melt(["line", "x"], var_name="panel", value_name="share"), "Step")


def _scores(study: Study, exhibit: Exhibit) -> pd.DataFrame:
    """Return the `mean` and `std` of each cell's test accuracy, indexed by method and value."""
    rows = [
        (NAMES[method], value, cell.scores.mean(), cell.scores.std())
        for key, cell in study.cells(exhibit.runs).items()
        for method, value in [key.split()]
    ]
    return pd.DataFrame(rows, columns=["line", "x", "mean", "s.d."]).set_index(["line", "x"])


def _in_percent(shares: pd.DataFrame) -> pd.DataFrame:
    return (100 * shares).map("{:.1f}".format, na_action="ignore")


def _methods(study: Study, exhibit: Exhibit) -> pd.DataFrame:
    return _in_percent(_scores(study, exhibit)["mean"].unstack(sort=False))


def _models(study: Study, exhibit: Exhibit) -> pd.DataFrame:
    """Make a row for the chosen model, and for each of the paper's that was trained here."""
    trained = {run.config.model for run in runs_to_draw(study.dataset)} & {*paper_table()["model"]}
    means = {
        model: _scores(replace(study, model=model), exhibit)["mean"].droplevel(0)
        for model in sorted({study.model, *trained})
    }
    table = pd.DataFrame(means).T.reindex(columns=paper_labels()).dropna(how="all")
    if exhibit.kind == "losses":
        table = table.rsub(table["gold"], axis=0).assign(gold=table["gold"])
    return _in_percent(table)


def _students(study: Study, exhibit: Exhibit) -> pd.DataFrame:
    scores = _scores(study, exhibit).droplevel("line" if exhibit.kind == "signals" else "x")
    return _in_percent(scores.rename(RUN_SETS[exhibit.runs].names))


def _selections(study: Study, exhibit: Exhibit) -> pd.DataFrame:
    means = {
        NAMES[cell.method]: pd.DataFrame(run.summary() for run in cell.runs)[[*_SELECTION]]
        .astype(float)
        .mean()
        for cell in study.cells(exhibit.runs).values()
    }
    table = pd.DataFrame(means).T
    counts = table["selected"].map("{:.0f}".format, na_action="ignore")
    return _in_percent(table).assign(selected=counts).rename(columns=_SELECTION)


def _trend(study: Study, exhibit: Exhibit) -> Lines:
    points = _scores(study, exhibit)["mean"].reset_index(name="share").astype({"x": float})
    title = "X" if RUN_SETS[exhibit.runs].varies == "x" else "Labelled items in each class"
    return Lines(points.assign(panel="Test accuracy").sort_values("x", kind="stable"), title)


_BUILDERS: dict[str, Callable[[Study, Exhibit], Any]] = {
    "all-matrices": partial(_matrices, with_groups=True),
    "matrices": _matrices,
    "two-vectors": partial(_vectors, classes=2),
    "vectors": _vectors,
    "distances": _distances,
    "p-values": _p_values,
    "groups": _confusions,
    "people": _confusions,
    "accuracies": _group_accuracies,
    "agreement": _agreement,
    "consistency": _consistency,
    "curves": _curves,
    "methods": _methods,
    "models": _models,
    "losses": _models,
    "students": _students,
    "signals": _students,
    "selections": _selections,
    "trend": _trend,
}
