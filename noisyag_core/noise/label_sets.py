"""From a short string, such as `med` or `ntm:med`, to one label for each item."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from noisyag_core import storage
from noisyag_core.annotators import aggregate
from noisyag_core.data.dataset import NONE, READY_MADE, Dataset
from noisyag_core.data.decisions import read_review
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.features.vectors import features, need_texts
from noisyag_core.noise import saved, synthesis
from noisyag_core.reference import choice
from noisyag_core.reference.choice import GOLD, Reference
from noisyag_core.reference.dawid_skene import consensus, has_overlap
from noisyag_core.seeds import stream
from noisyag_core.wording import counted, listed, quoted

SYNTHETIC = ("ntm", "synth-idn", "single-flip", "uniform")
REVIEWED = "reviewed"
DEVIATION = 0.02
_BUILT_IN = (GOLD, *READY_MADE, "random", "dawid-skene")
_PREFIXES = tuple(f"{kind}:" for kind in (*SYNTHETIC, REVIEWED))
_RATE = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?%?|nan|inf")


@dataclass(frozen=True, eq=False)
class LabelSet:
    """One class code for each item, with -1 where the set has no label.

    Attributes:
        source: For synthetic labels, what they were flipped from.
        votes: The annotation behind each label, where each is one person's.
    """

    dataset: Dataset
    name: str
    labels: np.ndarray
    notes: tuple[str, ...] = ()
    requested_rate: float | None = None
    source: Reference | None = None
    votes: np.ndarray | None = None

    @cached_property
    def measured(self) -> Reference:
        return choice.exact(GOLD, self.dataset.gold, self.labels, len(self.dataset.classes))

    @cached_property
    def estimated(self) -> Reference | None:
        """What stands in for gold where there is too little of it."""
        if choice.gold_suffices(self.dataset) or self.name == GOLD:
            return None
        if self.source:
            classes = len(self.dataset.classes)
            return choice.exact(self.source.name, self.source.labels, self.labels, classes)
        return choice.estimate(self.dataset, self.labels, self.votes)

    @property
    def reference(self) -> Reference:
        return self.estimated or self.measured


def label_set_names(dataset: Dataset) -> list[str]:
    """The label sets that are not synthetic, with the most natural choice first."""
    gold, overlap = choice.gold_suffices(dataset), has_overlap(dataset)
    names = [name for name in ("med", "best", "worst") if name in dataset.ready_made]
    if overlap:
        names += ["med", "best", "worst", "random"] if gold else ["random", "med"]
        names.append("dawid-skene")
    elif len(dataset.annotators) > 1:
        names.append("med")
    names += [*dataset.groups, *saved.saved_names(dataset), *map(_own_name, dataset.annotators)]
    return list(dict.fromkeys([*names, *([GOLD] if (dataset.gold != NONE).any() else [])]))


def default_label_set(dataset: Dataset) -> str:
    first = label_set_names(dataset)[0]
    return "uniform:0.2" if first == GOLD and len(dataset.classes) > 1 else first


def _own_name(annotator: str) -> str:
    """An annotator whose name means another label set is reached as `annotator:NAME`."""
    taken = key(annotator) in _BUILT_IN or key(annotator).startswith(_PREFIXES)
    return f"annotator:{annotator}" if taken else annotator


def label_set(dataset: Dataset, name: str, seed: int = 0, draw: int = 0) -> LabelSet:
    """Resolve a label set's name.

    Args:
        draw: Another number gives independent flips of the same synthetic noise.
    """
    name = name.strip()
    kind, colon, argument = name.partition(":")
    if name.count(":") > 20:
        raise InputError(f"{quoted(name)} nests too many label sets. Use at most 20.")
    if colon and key(kind) == REVIEWED:
        return _reviewed(label_set(dataset, argument, seed, draw))
    if colon and key(kind) in SYNTHETIC:
        return _synthetic(dataset, key(kind), argument.strip(), seed, draw)
    for saved_name in saved.saved_names(dataset):
        if key(saved_name) == key(name):
            labels, origin = saved.read(dataset, saved_name)
            return LabelSet(dataset, saved_name, labels, (origin,))
    return _given(dataset, name, seed)


@lru_cache(maxsize=16)
def _given(dataset: Dataset, name: str, seed: int) -> LabelSet:
    wanted, rng = key(name), stream(seed, "aggregate")
    rows, annotators, labels = dataset.votes()
    labels = np.append(labels, NONE)
    if wanted in dataset.ready_made:
        return LabelSet(dataset, wanted, dataset.ready_made[wanted])
    if wanted in (GOLD, "best", "worst") and (dataset.gold == NONE).all():
        raise InputError(
            f"The label set {wanted} needs gold, and {quoted(dataset.name)} has none. "
            f"Use one of {listed(label_set_names(dataset))}."
        )
    if wanted == GOLD:
        return LabelSet(dataset, GOLD, dataset.gold)
    if wanted == "dawid-skene" and dataset.annotators:
        return LabelSet(dataset, wanted, consensus(dataset).labels())
    if wanted in _BUILT_IN and dataset.annotators:
        votes = aggregate.choose(dataset, aggregate.merit_of(dataset, wanted), rng)
        own = votes if wanted == "random" else None
        return LabelSet(dataset, wanted, labels[votes], _rule_notes(dataset, wanted), votes=own)
    for names in ([*map(_own_name, dataset.annotators)], dataset.groups):
        if members := [number for number, other in enumerate(names) if key(other) == wanted]:
            chosen = np.flatnonzero(np.isin(annotators, members))
            votes = np.full(len(dataset), NONE)
            votes[rows[chosen]] = chosen
            return LabelSet(dataset, names[members[0]], labels[votes], votes=votes)
    raise InputError(
        f"{quoted(dataset.name)} has no label set {quoted(name)}. Use one of "
        f"{listed(label_set_names(dataset))}, or synthetic noise such as 'uniform:0.2'."
    )


def _reviewed(original: LabelSet) -> LabelSet:
    labels = read_review(original.dataset).applied_to(original.labels)
    note = f"A reviewer changed {counted(int((labels != original.labels).sum()), 'label')}."
    return replace(
        original, name=f"{REVIEWED}:{original.name}", labels=labels, notes=(*original.notes, note)
    )


def _rule_notes(dataset: Dataset, rule: str) -> tuple[str, ...]:
    if rule == "med" and (ties := aggregate.count_ties(dataset)):
        return (f"Broke {counted(ties, 'tie')} at random.",)
    unknown = int(((dataset.gold == NONE) & (dataset.labels_per_item > 0)).sum())
    if rule in ("best", "worst") and unknown:
        return (f"Took a label at random for {counted(unknown, 'item')} without gold.",)
    return ()


@lru_cache(maxsize=4)
def clean_labels(dataset: Dataset) -> Reference:
    """What synthetic noise starts from: gold, filled in with an estimate where it is scarce."""
    if len(dataset.classes) < 2:
        raise InputError("Noise needs two classes or more, and this dataset has only one class.")
    measured = choice.exact(GOLD, dataset.gold, dataset.gold, len(dataset.classes))
    if choice.gold_suffices(dataset):
        return measured
    default = label_set(dataset, default_label_set(dataset))
    if estimate := choice.estimate(dataset, default.labels, None):
        filled = np.where(dataset.gold != NONE, dataset.gold, estimate.labels)
        return choice.exact(estimate.name, filled, filled, len(dataset.classes))
    if measured.counts.any():
        return measured
    raise InputError(f"Synthetic noise starts from gold, and there is none. {choice.NO_REFERENCE}")


def _synthetic(dataset: Dataset, kind: str, argument: str, seed: int, draw: int) -> LabelSet:
    name, clean, classes = f"{kind}:{argument}", clean_labels(dataset), len(dataset.classes)
    deviation = DEVIATION
    if kind == "synth-idn" and ",sd=" in argument:
        argument, _, stated = argument.rpartition(",sd=")
        deviation = _fraction(stated, "deviation")
    true = clean.labels
    if kind != "ntm" and _RATE.fullmatch(argument) and argument not in dataset.annotators:
        rate = _fraction(argument, "noise rate")
    else:
        matched = label_set(dataset, argument, seed)
        counts = matched.reference.counts
        if not counts.any():
            raise InputError(f"No item of {quoted(argument)} has gold, so its noise is unknown.")
        rate = synthesis.noise_rate(counts) or 0.0
        true = np.where(matched.labels != NONE, true, NONE)
    rng = stream(seed, "flips", name.count(":"), draw)
    if kind == "synth-idn":
        need_texts(dataset, "Instance-dependent noise")
        labels = synthesis.flip_by_instance(true, features(dataset), classes, rate, deviation, rng)
    elif kind == "ntm":
        labels = synthesis.flip_by_matrix(true, synthesis.row_shares(counts), rng)
    else:
        shape = synthesis.uniform if kind == "uniform" else synthesis.single_flip
        labels = synthesis.flip_by_matrix(true, shape(classes, rate), rng)
    return LabelSet(dataset, name, labels, (_origin(clean),), rate, clean)


def _origin(clean: Reference) -> str:
    source = clean.name if clean.name == GOLD else f"an estimate of gold ({clean.name})"
    return f"Simulated labels, flipped at random from {source}."


def _fraction(text: str, what: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-?\d+)?", text) or float(text) > 1:
        raise InputError(f"The {what} {quoted(text)} is not from 0 to 1. Write 20% as 0.2.")
    return float(text)


def from_matrix(dataset: Dataset, matrix: np.ndarray, seed: int) -> LabelSet:
    """Synthetic labels from a user's matrix, whose rows are scaled to sum to one."""
    if not (np.isfinite(matrix).all() and (matrix >= 0).all() and matrix.any(1).all()):
        raise InputError("Give each cell a number of 0 or more, and each row one that is above 0.")
    clean, matrix = clean_labels(dataset), synthesis.row_shares(matrix)
    labels = synthesis.flip_by_matrix(clean.labels, matrix, stream(seed, "flips", 1, 0))
    rate = synthesis.noise_rate(clean.counts @ matrix)
    return LabelSet(dataset, "edited matrix", labels, (_origin(clean),), rate, clean)


def save(labels: LabelSet, name: str, seed: int) -> None:
    dataset = labels.dataset
    with storage.workspace_lock():
        if key(name) in map(key, [*_BUILT_IN, *label_set_names(dataset)]) or _RATE.fullmatch(name):
            raise InputError(
                f"{quoted(name)} is taken, and nothing was replaced. Use another name."
            )
        origin = " ".join([f"Saved from {quoted(labels.name)} with seed {seed}.", *labels.notes])
        saved.write(dataset, name, labels.labels, origin)


def save_label_set(dataset: Dataset, labels: str, name: str, *, seed: int = 0) -> None:
    """Keep one draw of a label set under a name, which every page and command then accepts."""
    save(label_set(dataset, labels, seed), name, seed)
