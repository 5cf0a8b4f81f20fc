"""From a short string, such as `med` or `ntm:med`, to one label for each item.

`parse` is the only reader of those strings. A new kind of label set is one entry of `KINDS`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import features, need_texts
from noisyag_core.errors import InputError
from noisyag_core.labels import saved, truth
from noisyag_core.labels.decisions import read_review
from noisyag_core.labels.truth import GOLD, Truth
from noisyag_core.labels.types import LabelSet, Spec
from noisyag_core.stats import synthesis
from noisyag_core.stats.counts import NONE, noise_rate, row_shares
from noisyag_core.stats.seeds import stream
from noisyag_core.wording import counted, listed, quoted
from noisyag_core.workspace import storage

REVIEWED, TWIN, NAMED = "reviewed", "ntm", "named"
_RATE = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?%?|nan|inf")


@dataclass(frozen=True)
class Kind:
    """How one kind of label set is made.

    Attributes:
        build: Takes the dataset, the spec, the seed and the number of the draw.
        offered: Whether the sidebar lists it for a dataset.
        has_source: Whether it is written as `KIND:SET`.
    """

    title: str
    build: Callable[[Dataset, Spec, int, int], LabelSet]
    offered: Callable[[Dataset], bool] = lambda dataset: False
    has_source: bool = False
    simulated: bool = False


def parse(name: str) -> Spec:
    name = name.strip()
    if name.count(":") > 20:
        raise InputError(f"{quoted(name)} nests too many label sets. Use at most 20.")
    prefix, colon, argument = name.partition(":")
    kind = key(prefix)
    if kind not in KINDS or KINDS[kind].has_source != bool(colon):
        return Spec(NAMED, name, rate=name if _RATE.fullmatch(name) else None)
    if not colon:
        return Spec(kind, name)
    spec = Spec(kind, f"{kind}:{argument.strip()}", parse(argument))
    if kind == "synth-idn" and ",sd=" in argument:
        source, _, deviation = argument.rpartition(",sd=")
        return replace(spec, source=parse(source), deviation=_fraction(deviation, "deviation"))
    return spec


def label_set(dataset: Dataset, name: str | Spec, seed: int = 0, draw: int = 0) -> LabelSet:
    """Make a label set. Another `draw` gives independent flips of the same synthetic noise."""
    spec = parse(name) if isinstance(name, str) else name
    for stored in saved.saved_names(dataset):
        if key(stored) == key(spec.name):
            labels, origin = saved.read(dataset, stored)
            return LabelSet(dataset, stored, labels, (origin,))
    if spec.kind in dataset.ready_made:
        return LabelSet(dataset, spec.kind, dataset.ready_made[spec.kind])
    return KINDS[spec.kind].build(dataset, spec, seed, draw)


def twin_name(name: str) -> str:
    return f"{TWIN}:{name}"


def reviewed_name(name: str) -> str:
    return f"{REVIEWED}:{unreviewed_name(name)}"


def unreviewed_name(name: str) -> str:
    spec = parse(name)
    return spec.source.name if spec.source and spec.kind == REVIEWED else name


def label_set_names(dataset: Dataset) -> list[str]:
    """The label sets that are not synthetic, with the most natural choice first."""
    names = [name for name in KINDS if name in dataset.ready_made]
    names += ["random"] * (_has_overlap(dataset) and not truth.gold_suffices(dataset))
    names += [name for name, kind in KINDS.items() if kind.offered(dataset)]
    names += [*dataset.groups, *saved.saved_names(dataset), *map(_own_name, dataset.annotators)]
    return list(dict.fromkeys([*names, *([GOLD] if (dataset.gold != NONE).any() else [])]))


def synthetic_kinds(dataset: Dataset) -> list[str]:
    """Those that this dataset allows, the twin first."""
    return [kind for kind in SYNTHETIC if dataset.has_texts or kind != "synth-idn"]


def default_label_set(dataset: Dataset) -> str:
    first = label_set_names(dataset)[0]
    return "uniform:0.2" if first == GOLD and len(dataset.classes) > 1 else first


def save(labels: LabelSet, name: str, seed: int) -> None:
    with storage.workspace_lock():
        spec, taken = parse(name), map(key, label_set_names(labels.dataset))
        if spec.kind != NAMED or spec.rate or key(name) in taken:
            raise InputError(f"{quoted(name)} is taken. Nothing was replaced: use another name.")
        origin = " ".join([f"Saved from {quoted(labels.name)} with seed {seed}.", *labels.notes])
        saved.write(labels.dataset, name, labels.labels, origin)


def save_label_set(dataset: Dataset | str, labels: str, name: str, *, seed: int = 0) -> None:
    """Keep one draw of a label set under a name, which every page and command then accepts.

    Args:
        dataset: A dataset, or its name.
        labels: The label set to draw, with `seed`.
        name: A name that no label set of the dataset has.

    Example:
        >>> noisyag.save_label_set("demo", "uniform:0.3", "my-noise", seed=7)
        >>> round(noisyag.analyse_noise("demo", "my-noise").summary()["noise_rate"], 1)
        0.3
    """
    save(label_set(load_dataset(dataset), labels, seed), name, seed)


def _unknown(dataset: Dataset, spec: Spec) -> InputError:
    return InputError(
        f"{quoted(dataset.name)} has no label set {quoted(spec.name)}. Use one of "
        f"{listed(label_set_names(dataset))}, or synthetic noise such as 'uniform:0.2'."
    )


def _own_name(annotator: str) -> str:
    """An annotator whose name means another label set is reached as `annotator:NAME`."""
    kind = key(annotator.partition(":")[0])
    taken = kind != NAMED and kind in KINDS and KINDS[kind].has_source == (":" in annotator)
    return f"annotator:{annotator}" if taken else annotator


def _of_votes(dataset: Dataset, chosen: np.ndarray) -> np.ndarray:
    return np.append(dataset.votes().labels, NONE)[chosen]


@lru_cache(maxsize=8)
def _named(dataset: Dataset, spec: Spec, seed: int, draw: int) -> LabelSet:
    votes = dataset.votes()
    for names in ([*map(_own_name, dataset.annotators)], dataset.groups):
        if members := [n for n, other in enumerate(names) if key(other) == key(spec.name)]:
            own = votes.by_item(np.flatnonzero(np.isin(votes.annotators, members)))
            return LabelSet(dataset, names[members[0]], _of_votes(dataset, own), votes=own)
    raise _unknown(dataset, spec)


def _gold(dataset: Dataset, spec: Spec, seed: int = 0, draw: int = 0) -> LabelSet:
    if (dataset.gold == NONE).all():
        raise InputError(
            f"The label set {spec.kind} needs gold, and {quoted(dataset.name)} has none. "
            f"Use one of {listed(label_set_names(dataset))}."
        )
    return LabelSet(dataset, GOLD, dataset.gold)


def _pick(dataset: Dataset, spec: Spec, seed: int, merit: np.ndarray | int) -> np.ndarray:
    if not dataset.annotators:
        raise _unknown(dataset, spec)
    votes = dataset.votes()
    return votes.pick(merit, stream(seed, "aggregate").random(len(votes.rows)))


@lru_cache(maxsize=8)
def _majority(dataset: Dataset, spec: Spec, seed: int, draw: int) -> LabelSet:
    votes = dataset.votes()
    labels = _of_votes(dataset, _pick(dataset, spec, seed, votes.support))
    notes = (f"Broke {counted(votes.ties, 'tie')} at random.",) if votes.ties else ()
    return LabelSet(dataset, spec.kind, labels, notes)


@lru_cache(maxsize=8)
def _by_gold(right: bool, dataset: Dataset, spec: Spec, seed: int, draw: int) -> LabelSet:
    gold, votes = _gold(dataset, spec).labels, dataset.votes()
    chosen = _pick(dataset, spec, seed, (votes.labels == gold[votes.rows]) == right)
    unknown = int(((gold == NONE) & (votes.per_item > 0)).sum())
    note = f"Took a label at random for {counted(unknown, 'item')} without gold."
    return LabelSet(dataset, spec.kind, _of_votes(dataset, chosen), (note,) if unknown else ())


@lru_cache(maxsize=8)
def _random(dataset: Dataset, spec: Spec, seed: int, draw: int) -> LabelSet:
    chosen = _pick(dataset, spec, seed, 0)
    return LabelSet(dataset, spec.kind, _of_votes(dataset, chosen), votes=chosen)


@lru_cache(maxsize=8)
def _dawid_skene(dataset: Dataset, spec: Spec, seed: int, draw: int) -> LabelSet:
    if not dataset.annotators:
        raise _unknown(dataset, spec)
    return LabelSet(dataset, spec.kind, truth.dawid_skene_of(dataset).labels())


def _reviewed(dataset: Dataset, spec: Spec, seed: int, draw: int) -> LabelSet:
    original = label_set(dataset, spec.source or "", seed, draw)
    labels = read_review(dataset).applied_to(original.labels)
    note = f"A reviewer changed {counted(int((labels != original.labels).sum()), 'label')}."
    name = f"{REVIEWED}:{original.name}"
    return replace(original, name=name, labels=labels, notes=(*original.notes, note))


def _synthetic(dataset: Dataset, spec: Spec, seed: int, draw: int) -> LabelSet:
    clean, classes, source = clean_labels(dataset), len(dataset.classes), spec.source or spec
    true = clean.labels
    if spec.kind != TWIN and source.rate and source.name not in dataset.annotators:
        rate = _fraction(source.rate, "noise rate")
    else:
        matched = label_set(dataset, source, seed)
        counts = matched.truth.counts
        if not counts.any():
            raise InputError(f"No item of {quoted(source.name)} has gold, so its noise is unknown.")
        rate, true = noise_rate(counts) or 0.0, np.where(matched.labels != NONE, true, NONE)
    rng = stream(seed, "flips", spec.name.count(":"), draw)
    if spec.kind == TWIN:
        labels = synthesis.flip_by_matrix(true, row_shares(counts), rng)
    elif spec.kind in synthesis.MATRICES:
        labels = synthesis.flip_by_matrix(true, synthesis.MATRICES[spec.kind](classes, rate), rng)
    else:
        need_texts(dataset, "Instance-dependent noise")
        vectors = features(dataset)
        labels = synthesis.flip_by_instance(true, vectors, classes, rate, spec.deviation, rng)
    return LabelSet(dataset, spec.name, labels, (_origin(clean),), rate, clean)


@lru_cache(maxsize=4)
def clean_labels(dataset: Dataset) -> Truth:
    """What synthetic noise starts from: gold, filled in with an estimate where it is scarce."""
    if len(dataset.classes) < 2:
        raise InputError("Noise needs two classes or more, and this dataset has only one class.")
    measured = truth.exact(GOLD, dataset.gold, dataset.gold, len(dataset.classes))
    if truth.gold_suffices(dataset):
        return measured
    default = label_set(dataset, default_label_set(dataset))
    if estimate := truth.estimate(dataset, default.labels, None):
        filled = np.where(dataset.gold != NONE, dataset.gold, estimate.labels)
        return truth.exact(estimate.name, filled, filled, len(dataset.classes))
    if measured.counts.any():
        return measured
    raise InputError(f"Synthetic noise starts from gold, and there is none. {truth.NO_TRUTH}")


def _origin(clean: Truth) -> str:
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
    clean, matrix = clean_labels(dataset), row_shares(matrix)
    labels = synthesis.flip_by_matrix(clean.labels, matrix, stream(seed, "flips", 1, 0))
    rate = noise_rate(clean.counts @ matrix)
    return LabelSet(dataset, "edited matrix", labels, (_origin(clean),), rate, clean)


def _has_overlap(dataset: Dataset) -> bool:
    return dataset.votes().overlap


def _has_overlap_and_gold(dataset: Dataset) -> bool:
    return dataset.votes().overlap and truth.gold_suffices(dataset)


_simulated = partial(Kind, build=_synthetic, has_source=True, simulated=True)
KINDS = {
    "med": Kind("Majority vote", _majority, lambda dataset: len(dataset.annotators) > 1),
    "best": Kind("A right vote, if any", partial(_by_gold, True), _has_overlap_and_gold),
    "worst": Kind("A wrong vote, if any", partial(_by_gold, False), _has_overlap_and_gold),
    "random": Kind("One vote at random", _random, _has_overlap),
    "dawid-skene": Kind("Votes weighed by reliability", _dawid_skene, _has_overlap),
    GOLD: Kind("The true labels", _gold),
    NAMED: Kind("An annotator or a group", _named),
    REVIEWED: Kind("With the reviewer's corrections", _reviewed, has_source=True),
    TWIN: _simulated("Flip by NTM"),
    "synth-idn": _simulated("Synth-IDN"),
    "single-flip": _simulated("Single-flip"),
    "uniform": _simulated("Uniform"),
}
SYNTHETIC = tuple(name for name, kind in KINDS.items() if kind.simulated)
