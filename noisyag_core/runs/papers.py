"""The papers' figures and tables, which runs each needs, and which of them a dataset can give."""

import io
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import default_label_set, label_set_names
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.labels.splits import FEWEST_FOR_TEST
from noisyag_core.runs.cells import Cell, paper_labels, paper_table
from noisyag_core.runs.grid import entry_for
from noisyag_core.runs.listing import Known
from noisyag_core.runs.sent import SEEDS
from noisyag_core.runs.sweep import Slot, Sweep, prepare
from noisyag_core.stats.counts import NONE
from noisyag_core.training.config import schedule_for
from noisyag_core.training.models.catalog import model_of
from noisyag_core.wording import counted, duration, listed, quoted
from noisyag_core.workspace.jobs.devices import cpu_workers, probe

LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
PAPERS: dict[str, str] = LISTED["papers"]
NAMES: dict[str, str] = LISTED["names"]
LABELLED, ROUNDS = 15, 3
"""Self-training starts from this many items a class, as SENT does on AG News."""


@dataclass(frozen=True)
class RunSet:
    """The runs behind an exhibit or a claim.

    Attributes:
        grid: Settings as a sweep file has them.
        varies: The setting that takes each of the `values`. It is `labels`, or else for
            self-training the items `labelled` in each class, or an option.
        values: By default, the paper's 16 label sets.
        names: What some of the values are called.
    """

    grid: Mapping[str, Any]
    varies: str = "labels"
    values: Sequence[Any] = field(default_factory=paper_labels)
    names: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Exhibit:
    """One figure or table of a paper.

    Attributes:
        kind: How `views.exhibits` builds it.
        needs: What the dataset must have. These are the keys of `Study.has`, and `model`.
        page: The page that explores it.
        runs: The name of its `RunSet`, if it needs training.
        level: The label set that it is about.
        model: The paper's model, where `paper.csv` has its figures.
        paper: What the paper's exhibit shows, or how to read its figures.
        figures: The paper's own table, as CSV.
    """

    id: str
    title: str
    kind: str
    needs: Sequence[str]
    page: str
    runs: str = ""
    level: str = "med"
    model: str = ""
    paper: str = ""
    figures: str = ""

    @property
    def source(self) -> str:
        return self.id.partition("-")[0]

    @property
    def heading(self) -> str:
        """Its number and title, as in "Table 5: Noise-handling methods"."""
        return "{1} {2}: ".format(*self.id.title().split("-")) + self.title

    def theirs(self) -> pd.DataFrame | None:
        """Return the paper's own table, with each figure as it is printed."""
        if self.model:
            rows = paper_table().query("model == @self.model").set_index("method")
            return rows[paper_labels()].rename(NAMES).map("{:.1f}".format, na_action="ignore")
        if self.figures:
            return pd.read_csv(io.StringIO(self.figures), index_col=0, dtype=str)
        return None


RUN_SETS = {name: RunSet(**each) for name, each in LISTED["runs"].items()}
EXHIBITS = {name: Exhibit(name, **each) for name, each in LISTED["exhibits"].items()}


def exhibits_named(names: Sequence[str]) -> list[Exhibit]:
    """Return the exhibits with these ids, or of these papers, in the papers' order."""
    if unknown := {*names} - {*EXHIBITS, *PAPERS}:
        raise InputError(
            f"The papers have no result called {quoted(min(unknown))}. "
            f"Use {listed([*PAPERS, *EXHIBITS], 50)}."
        )
    return [each for each in EXHIBITS.values() if each.id in names or each.source in names]


def label_title(name: str) -> tuple[str, str]:
    """Return the paper's two words for a label set, as in ("Uniform", "Med")."""
    kind, _, level = name.rpartition(":")
    return "" if name == "gold" else NAMES[kind], NAMES[level]


@dataclass(frozen=True)
class Study:
    """Both papers, done again on one dataset with one model. It reads the runs once."""

    dataset: Dataset
    model: str

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each of the paper's label sets that the dataset has, and its name here.

        A dataset without a majority vote has its default labels in the place of `med`.
        """
        offered = label_set_names(self.dataset)
        levels = {"med": default_label_set(self.dataset), "gold": "gold"}
        levels |= {name: name for name in READY_MADE if name in offered}
        return {
            name: kind + colon + levels[level]
            for name in paper_labels()
            for kind, colon, level in [name.rpartition(":")]
            if levels.get(level) in offered
        }

    def resolved(self, name: str) -> str:
        """Write the paper's name for the noisiest annotations in the place of `noisiest`."""
        return name.replace("noisiest", "worst" if "worst" in self.labels else "med")

    @cached_property
    def has(self) -> dict[str, bool]:
        """Whether the dataset meets each need of an exhibit."""
        dataset = self.dataset
        # The pilot's three columns of labels are called group_1 and so on, and are no persons.
        are_groups = all(name.casefold().startswith("group") for name in dataset.annotators)
        are_named = bool(dataset.annotators) and not dataset.anonymous
        can_hold_out = (dataset.gold != NONE).sum() >= FEWEST_FOR_TEST
        return {level: level in self.labels for level in READY_MADE} | {
            "gold": "gold" in self.labels and gold_suffices(dataset),
            "texts": dataset.has_texts,
            "test": dataset.held_out_is_gold if len(dataset.test) else can_hold_out,
            "votes": bool(dataset.votes().overlap),
            "groups": are_named and (are_groups or bool(dataset.groups)),
            "people": are_named and not are_groups and len(dataset.annotators) > 1,
        }

    def lacks(self, exhibit: Exhibit) -> str:
        """Return why the dataset cannot give an exhibit, or "" if it can."""
        has = self.has | {"model": model_of(self.model).encoder == exhibit.model}
        for need in exhibit.needs:
            if not has.get(need):
                return LISTED["lacking"][need].format(model=exhibit.model)
        try:
            if exhibit.runs:
                _planned(self, exhibit.runs)
        except InputError as error:
            return error.said("page")
        return ""

    @cached_property
    def _known(self) -> Known:
        return Known()

    def slots(self, name: str) -> list[tuple[str, Slot]]:
        """Return each run of a set as it stands now, after the key of its cell."""
        return [
            (key, replace(slot, run=self._known.same_as(self.dataset, slot.fingerprint)))
            for key, slot in _planned(self, name)
        ]

    def cells(self, name: str) -> dict[str, Cell]:
        """Return the cells of a set whose seeds have all finished, by keys like "wn ntm:med"."""
        runs: dict[str, list[Any]] = defaultdict(list)
        for key, slot in self.slots(name):
            runs[key].append(slot.run if slot.run and slot.run.status == "done" else None)
        return {key: Cell.of(found) for key, found in runs.items() if all(found)}

    def sweep(self, names: Iterable[str]) -> Sweep:
        """Return one sweep of these sets of runs, without those that the data does not allow."""
        slots: dict[str, Slot] = {}
        for name in filter(None, dict.fromkeys(names)):
            with suppress(InputError):
                slots |= {slot.fingerprint: slot for _, slot in self.slots(name)}
        return Sweep([*slots.values()], allow_code=False, name="The papers", names={})


@lru_cache(64)
def _planned(study: Study, name: str) -> list[tuple[str, Slot]]:
    """Check the runs of a set. That takes seconds, and its outcome never changes."""
    spec, dataset = RUN_SETS[name], study.dataset
    grid: dict[str, Any] = {"data": dataset.address, "model": study.model, **spec.grid}
    values: dict[Any, Any]  # From the setting's value here, to that in a cell's key.
    if spec.varies == "labels":
        named = [*map(study.resolved, spec.values)]
        values = {study.labels[each]: each for each in named if each in study.labels}
        grid["labels"] = [*values]
        if study.model in paper_table()["model"].to_numpy():
            grid["preset"] = "benchmark"
    else:
        classes, has_blocks = len(dataset.classes), model_of(study.model).family.has_blocks
        grid |= {"kind": "self-train", "labels": "gold", "seed": SEEDS}
        grid |= {"labelled": LABELLED * classes, "options": {"rounds": ROUNDS}}
        if spec.varies == "labelled":
            values = {each * classes: each for each in spec.values}
            grid["labelled"] = [*values]
        else:  # Only a model with blocks has a first signal to drop.
            values = {v: v for v in spec.values if has_blocks or (spec.varies, v) != ("drop", 1)}
            grid["options"][spec.varies] = [*values]
    return [
        (f"{slot.config.method} {values[settings[spec.varies]]}", slot)
        for slot in prepare(grid).slots
        for settings in [dict(slot.config) | slot.config.options]
    ]


def outlook(sweep: Sweep) -> str:
    """Say how many runs are missing, and how long they will take."""
    runs, time = counted(len(sweep.slots), "run"), duration(seconds_left(sweep))
    return f"{len(sweep.missing):,} of {runs} to do, in roughly {time}."


def seconds_left(sweep: Sweep) -> float:
    """Estimate how long the missing runs of a sweep take on this machine.

    A model's step takes the median time of its finished runs. Until it has three, the time is a
    laptop's, and an encoder must first read every text.
    """
    seconds = 0.0
    for model in {slot.config.model for slot in sweep.missing}:
        family = model_of(model).family
        own = [slot for slot in sweep.slots if slot.config.model == model]
        states = [(slot.run.job.state(), _steps(slot)) for slot in own if slot.run]
        paces = [state.seconds / steps for state, steps in states if state.status == "done"]
        steps = sum(_steps(slot) for slot in sweep.missing if slot.config.model == model)
        if len(paces) >= 3:
            work = steps * median(paces)
        elif family.fine_tuned:
            work = steps * family.parameters * (4e-10 if probe().working else 1e-8)
        else:
            work = steps * (family.parameters * 6e-10 if family.has_blocks else 0.003)
            work += 0.01 * len(own[0].dataset.all_texts()) * bool(model_of(model).encoder)
        seconds += work / (1 if family.fine_tuned else cpu_workers())
    return seconds


def _steps(slot: Slot) -> int:
    """Count a run's steps over all its fits and networks, as if none stopped early."""
    config = slot.config
    fits = 1 + int(config.options.get("rounds", 0))
    networks = entry_for(config.method, config.kind).networks
    return schedule_for(config, len(slot.dataset)).steps * fits * networks
