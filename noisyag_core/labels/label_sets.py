"""From a short string, such as `med` or `ntm:med`, to one label for each item.

`parse` is the only reader of those strings. A new kind of label set is one entry of `KINDS`.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.data.spelling import key
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import features, need_texts
from noisyag_core.errors import InputError
from noisyag_core.labels import sampling, saved, voting
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.context import context_of
from noisyag_core.labels.draws import Column, Snapshot
from noisyag_core.labels.synthetic import borders_of, clean_labels, flipped, strength_of
from noisyag_core.labels.types import GOLD, LabelSet, Pooling, Spec, Variant
from noisyag_core.stats import borderline, synthesis
from noisyag_core.stats.counts import NONE, noise_rate, row_shares
from noisyag_core.stats.estimator import labels_by_annotator
from noisyag_core.stats.votes import Votes
from noisyag_core.wording import counted, listed, quoted
from noisyag_core.workspace import access, storage

CONSENSUS, REVIEWED, TWIN, NAMED = "consensus", "reviewed", "ntm", "named"
BORDERLINE, CORRECTED, ANNOTATIONS = "borderline", "corrected", "annotations"
_OPTION = re.compile(r"(.*),\s*(\w+)\s*=([^,=]*)")
_RATE = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?%?|nan|inf")


@dataclass(frozen=True)
class Kind:
    """How one kind of label set is made.

    Attributes:
        build: Takes the dataset, the spec and the variant.
        offered: Whether the sidebar lists it for a dataset.
        has_source: Whether it is written as `KIND:SET`.
        can_be_shadowed: Whether an annotator or a saved set may have its name, and then keeps it.
        options: For each that may follow as `,NAME=VALUE`: its field of `Spec`, and its highest
            value.
        needs_texts: Whether its flips follow them.
    """

    title: str
    build: Callable[[Dataset, Spec, Variant], LabelSet]
    offered: Callable[[Dataset], bool] = lambda dataset: False
    has_source: bool = False
    simulated: bool = False
    can_be_shadowed: bool = False
    options: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    needs_texts: bool = False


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
    source = argument
    fields: dict[str, Any] = {}
    while (last := _OPTION.fullmatch(source)) and (known := KINDS[kind].options.get(key(last[2]))):
        source, (name_in_spec, most) = last[1], known
        fields[name_in_spec] = _fraction(last[3].strip(), last[2], most)
    return Spec(kind, f"{kind}:{argument.strip()}", parse(source), **fields)


def label_set(dataset: Dataset, name: str | Spec, variant: Variant | int = 0) -> LabelSet:
    """Make a label set. A number as the `variant` is its seed."""
    spec = parse(name) if isinstance(name, str) else name
    variant = variant if isinstance(variant, Variant) else Variant(int(variant))
    return _with_its_past(dataset, _built(dataset, spec, variant), spec.name, variant)


def _built(dataset: Dataset, spec: Spec, variant: Variant) -> LabelSet:
    if found := saved.find(dataset, spec.name):
        return LabelSet(
            dataset,
            found.name,
            found.labels,
            found.notes,
            found.out_of_sample,
            found.pooled,
            simulated=found.simulated,
            edits=found.edits,
        )
    if spec.kind in dataset.ready_made:
        return _ready_made(dataset, spec.kind)
    kind = KINDS[spec.kind]
    if kind.can_be_shadowed and spec.kind in map(key, [*dataset.annotators, *dataset.groups]):
        kind = KINDS[NAMED]
    return kind.build(dataset, spec, variant)


@per_version
def _with_its_past(dataset: Dataset, given: LabelSet, name: str, variant: Variant) -> LabelSet:
    return replace(given, as_drawn=partial(_as_drawn, given, name, variant))


def annotators_columns(dataset: Dataset, grouped: Dataset) -> Iterator[Column]:
    """Yield each annotator's labels with their past. `grouped` is the dataset or its groups."""
    for annotator, labels in zip(
        grouped.annotators, labels_by_annotator(grouped.votes()), strict=True
    ):
        given = LabelSet(dataset, own_name(annotator), labels)
        yield Column(labels, partial(_as_drawn, given, given.name, Variant()))


def _as_drawn(given: LabelSet, name: str, variant: Variant, snapshot: Snapshot) -> np.ndarray:
    """Return a label set as the draws of a snapshot could measure it.

    That is the set in the version of that time, without each item's own check and without later
    edits. A model that is recorded as blind has its later labels instead.

    Corrected labels may come back under another name. Any labels of that time can stand in for
    them, since every difference from today's is counted both ways. So the closest are taken.
    """
    dataset, then = given.dataset, snapshot.dataset

    def unshaped(labels: LabelSet) -> np.ndarray:
        edits = [each for each in labels.edits if each in snapshot.edits]
        edited = read_checks(labels.dataset).edited(labels.without_own_checks, edits)
        return snapshot.carried(edited, labels.dataset)

    def in_version(version: Dataset, name: str) -> np.ndarray:
        later = saved.saved_since(dataset.name, version.version + 1)
        with suppress(InputError):
            if not any(part.name in later for part in parse(name).parts):
                return unshaped(label_set(version, name, variant))
        return np.full(len(then), NONE)

    if then == dataset:
        return unshaped(given)
    if model := next((each for each in dataset.models if own_name(each) == given.name), None):
        return in_version(snapshot.last_blind(model), name)
    today, own = snapshot.carried(given.labels, dataset), in_version(then, name)
    compared = (today >= 0) & (read_checks(then).known == NONE)
    if (own == today)[compared].all() or (today >= 0).mean() < 0.5:
        return own
    rivals = [reviewed_name(snapshot.reviewed or default_label_set(then)), CONSENSUS]
    closest = max(
        [own, *(in_version(then, each) for each in rivals)],
        key=lambda each: (each == today)[compared].sum(),
    )
    return closest if (closest == today)[compared].mean() > 0.5 else own


def twin_name(name: str) -> str:
    return f"{TWIN}:{name}"


def reviewed_name(name: str) -> str:
    return f"{REVIEWED}:{unreviewed_name(name)}"


def unreviewed_name(name: str) -> str:
    spec = parse(name)
    return spec.source.name if spec.source and spec.kind == REVIEWED else name


def is_served(dataset: Dataset, name: str) -> bool:
    """Whether a classroom's visitors may see it: all that it names is the data's, or was served."""
    own = [*map(own_name, dataset.annotators), *dataset.groups, *saved.saved_names(dataset)]
    allowed, withheld = {*map(key, own)}, {*map(key, saved.withheld(dataset.name))}
    return all(
        key(part.name) not in withheld
        and (part.kind != NAMED or part.rate or key(part.name) in allowed)
        for part in parse(name).parts
    )


def label_set_names(dataset: Dataset) -> list[str]:
    """The label sets that are not synthetic, with the most natural choice first."""
    names = [name for name in KINDS if name in dataset.ready_made and name != CORRECTED]
    names += [name for name, kind in KINDS.items() if kind.offered(dataset)]
    people_first = sorted(dataset.annotators, key=dataset.models.__contains__)
    names += [*dataset.groups, *saved.saved_names(dataset), *map(own_name, people_first)]
    names += dataset.ready_made
    if names and dataset.has_texts and len(dataset.classes) > 1:
        names.append(CONSENSUS)
    return list(dict.fromkeys([*names, *([GOLD] if (dataset.gold != NONE).any() else [])]))


def synthetic_kinds(dataset: Dataset) -> list[str]:
    """Those that this dataset allows, the twin first."""
    return [kind for kind in SYNTHETIC if dataset.has_texts or not KINDS[kind].needs_texts]


def default_label_set(dataset: Dataset) -> str:
    first = label_set_names(dataset)[0]
    return "uniform:0.2" if first == GOLD and len(dataset.classes) > 1 else first


def save(labels: LabelSet, name: str, seed: int) -> None:
    with storage.workspace_lock():
        spec, others = parse(name), [*labels.dataset.annotators, *labels.dataset.groups]
        if spec.rate and _is_fraction(spec.rate):
            raise InputError(f"{quoted(name)} would be read as a noise rate. Add a letter to it.")
        if (spec.kind != NAMED and not KINDS[spec.kind].can_be_shadowed) or key(name) in map(
            key, others
        ):
            raise InputError(f"{quoted(name)} is taken. Nothing was replaced: use another name.")
        saved.write(
            labels.dataset,
            name,
            labels.labels,
            origin=labels.name,
            seed=seed,
            notes=labels.notes,
            out_of_sample=labels.out_of_sample,
            pooled=labels.pooled,
            simulated=labels.simulated,
            edits=labels.edits,
        )


def is_saved_as(labels: LabelSet, name: str) -> bool:
    found = saved.find(labels.dataset, name)
    return found is not None and np.array_equal(found.labels, labels.labels)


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


def own_name(annotator: str) -> str:
    """An annotator whose name means another label set is reached as `annotator:NAME`."""
    kind = KINDS.get(key(annotator.partition(":")[0]))
    taken = kind and not kind.can_be_shadowed and kind.has_source == (":" in annotator)
    return f"annotator:{annotator}" if taken else annotator


@per_version
def _named(dataset: Dataset, spec: Spec, variant: Variant) -> LabelSet:
    votes = dataset.votes()
    for names in ([*map(own_name, dataset.annotators)], dataset.groups):
        if members := [n for n, other in enumerate(names) if key(other) == key(spec.name)]:
            own = votes.by_item(np.flatnonzero(np.isin(votes.annotators, members)))
            return LabelSet(dataset, names[members[0]], votes.labels_of(own), votes=own)
    raise _unknown(dataset, spec)


@per_version
def _ready_made(dataset: Dataset, name: str) -> LabelSet:
    pooled: Pooling = "votes" if name == "med" else "no"
    return LabelSet(dataset, name, dataset.ready_made[name], pooled=pooled)


def _gold(dataset: Dataset, spec: Spec, variant: Variant) -> LabelSet:
    if (dataset.gold == NONE).all():
        raise InputError(
            f"The label set {spec.kind} needs gold, and {quoted(dataset.name)} has none. "
            f"Use one of {listed(label_set_names(dataset))}."
        )
    return LabelSet(dataset, GOLD, dataset.gold)


def _voters(dataset: Dataset, spec: Spec) -> Votes:
    if not dataset.annotators:
        raise _unknown(dataset, spec)
    return voting.voters(dataset)


@per_version
def _majority(dataset: Dataset, spec: Spec, variant: Variant) -> LabelSet:
    """Return the majority vote. Where no item has two votes there is none, and the name says so."""
    votes, name = _voters(dataset, spec), "med"
    said = []
    if not votes.overlap:
        name = ANNOTATIONS
        said.append("No item has two votes, so each keeps its only label.")
    elif dataset.ordered:
        said.append("The classes are a scale, so the majority is the median.")
    elif votes.ties:
        said.append(f"Broke {counted(votes.ties, 'tie')} at random.")
    if len(votes.rows) < len(dataset.annotations):
        said.append("Models do not vote on an item that a person labelled.")
    return LabelSet(dataset, name, voting.majority(dataset, variant.seed), (*said,), pooled="votes")


@per_version
def _by_gold(dataset: Dataset, spec: Spec, variant: Variant) -> LabelSet:
    right = spec.kind == "best"
    gold, votes = _gold(dataset, spec, variant).labels, _voters(dataset, spec)
    labels = voting.argmax_label(dataset, (votes.labels == gold[votes.rows]) == right, variant.seed)
    unknown = int(((gold == NONE) & (votes.per_item > 0)).sum())
    notes = (
        (f"Took a label at random for {counted(unknown, 'item')} without gold.",) if unknown else ()
    )
    return LabelSet(
        dataset, spec.kind, labels, notes, voting.argmax_label(dataset, 0, variant.seed)
    )


@per_version
def _random(dataset: Dataset, spec: Spec, variant: Variant) -> LabelSet:
    _voters(dataset, spec)
    chosen = voting.argmax_vote(dataset, 0, variant.seed)
    return LabelSet(dataset, spec.kind, dataset.votes().labels_of(chosen), votes=chosen)


@per_version
def _dawid_skene(dataset: Dataset, spec: Spec, variant: Variant) -> LabelSet:
    _voters(dataset, spec)
    labels = voting.safe_vote_of(dataset).dawid_skene.labels()
    return LabelSet(dataset, spec.kind, labels, pooled="votes")


def _consensus(dataset: Dataset, spec: Spec, variant: Variant) -> LabelSet:
    if not (dataset.annotators or dataset.ready_made):
        raise _unknown(dataset, spec)
    context = context_of(dataset)
    model = context.model()
    if variant.hidden:
        hidden = np.isin(np.arange(len(dataset)), variant.hidden)
        model = model.with_checks(np.where(hidden, NONE, model.known))
    known = model.known
    out_of_sample = model.consensus_without_own_checks
    note = messages.labels.consensus(int((known != NONE).sum()))
    return LabelSet(
        dataset,
        CONSENSUS,
        np.where(known == NONE, out_of_sample, known),
        (note, *model.notes),
        out_of_sample,
        "everything",
    )


def _reviewed(dataset: Dataset, spec: Spec, variant: Variant) -> LabelSet:
    if not access.serves_review():
        raise access.refusal("open the review")
    original = label_set(dataset, spec.source or "", variant)
    checks = read_checks(dataset)
    labels = checks.applied_to(original.labels)
    note = messages.labels.reviewed(int((labels != original.labels).sum()))
    return replace(
        original,
        name=f"{REVIEWED}:{original.name}",
        labels=labels,
        notes=(*original.notes, note),
        out_of_sample=original.without_own_checks,
        edits=checks.ledger.edits,
    )


def _synthetic(dataset: Dataset, spec: Spec, variant: Variant) -> LabelSet:
    clean, classes, source = clean_labels(dataset), len(dataset.classes), spec.source or spec
    true = clean.labels
    if KINDS[spec.kind].needs_texts:
        need_texts(dataset, KINDS[spec.kind].title)
    is_a_name = source.name in (*dataset.annotators, *saved.saved_names(dataset))
    if spec.kind != TWIN and source.rate and not is_a_name:
        matched, rate = None, _fraction(source.rate, "noise rate")
    else:
        matched = label_set(dataset, source, variant._replace(number=0))
        counts = matched.truth.counts
        if not counts.any():
            raise InputError(messages.labels.noise_unknown(source.name))
        rate, true = noise_rate(counts) or 0.0, np.where(matched.labels != NONE, true, NONE)
    rng = dataset.stream(variant.seed, "flips", spec.name.count(":"), variant.number)
    if spec.kind == TWIN:
        labels = synthesis.flip_by_matrix(true, row_shares(counts), rng)
    elif spec.kind in synthesis.MATRICES:
        labels = synthesis.flip_by_matrix(true, synthesis.MATRICES[spec.kind](classes, rate), rng)
    elif spec.kind == BORDERLINE:
        rate, borders = rate if spec.scaled_to is None else spec.scaled_to, borders_of(dataset)
        matrix = borderline.at_rate(counts, rate) if matched else borders.nearby_matrix(rate)
        labels = borders.flip(matrix, _strength(spec, matched), rng, variant.seed + variant.number)
        labels = np.where(true == NONE, NONE, labels)
    else:
        vectors = features(dataset)
        labels = synthesis.flip_by_instance(true, vectors, classes, rate, spec.deviation, rng)
    if matched and matched.name == ANNOTATIONS:  # `med` was asked for, and there is no majority.
        spec = parse(spec.name.replace(f":{source.name}", f":{ANNOTATIONS}"))
    return flipped(dataset, spec.name, labels, rate)


def _strength(spec: Spec, matched: LabelSet | None) -> float:
    if spec.strength is not None or matched is None:
        return borderline.USUAL if spec.strength is None else spec.strength
    if not (fitted := strength_of(matched)):
        raise InputError(
            f"Too few mistakes of {quoted(matched.name)} are known to fit how much they depend on "
            "the text. Check more labels, or give a strength, as in ',strength=1.6'."
        )
    return fitted.value


def _is_fraction(text: str, most: float = 1) -> bool:
    return bool(re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-?\d+)?", text)) and float(text) <= most


def _fraction(text: str, what: str, most: float = 1) -> float:
    if not _is_fraction(text, most):
        hint = " Write 20% as 0.2." if most == 1 else ""
        raise InputError(f"The {what} {quoted(text)} is not from 0 to {most:g}.{hint}")
    return float(text)


def _has_a_majority(dataset: Dataset) -> bool:
    return voting.voters(dataset).overlap


def _voters_never_meet(dataset: Dataset) -> bool:
    votes = voting.voters(dataset)
    return not votes.overlap and len(np.unique(votes.annotators)) > 1


def _has_overlap(dataset: Dataset) -> bool:
    return dataset.votes().overlap


def _has_overlap_and_gold(dataset: Dataset) -> bool:
    return dataset.votes().overlap and sampling.gold_suffices(dataset)


_simulated = partial(Kind, build=_synthetic, has_source=True, simulated=True)
KINDS = {
    "med": Kind("Majority vote", _majority, _has_a_majority),
    ANNOTATIONS: Kind("Annotations", _majority, _voters_never_meet),
    "best": Kind("Best-case vote", _by_gold, _has_overlap_and_gold),
    "worst": Kind("Worst-case vote", _by_gold, _has_overlap_and_gold),
    "random": Kind("Random vote", _random, _has_overlap),
    "dawid-skene": Kind("Weighted vote", _dawid_skene, _has_overlap),
    "majority": Kind(
        "Majority vote",
        lambda dataset, _, variant: label_set(dataset, "med", variant),
        can_be_shadowed=True,
    ),
    CONSENSUS: Kind("Votes, texts and checks together", _consensus, can_be_shadowed=True),
    CORRECTED: Kind("Corrected labels that were fed back", _named, can_be_shadowed=True),
    GOLD: Kind("Gold", _gold),
    NAMED: Kind("An annotator or a group", _named, can_be_shadowed=True),
    REVIEWED: Kind("After review", _reviewed, has_source=True),
    TWIN: _simulated("Synthetic twin"),
    BORDERLINE: _simulated(
        "Borderline noise",
        options={"strength": ("strength", borderline.STRONGEST), "rate": ("scaled_to", 1)},
        needs_texts=True,
    ),
    "synth-idn": _simulated(
        "Text-dependent noise", options={"sd": ("deviation", 1)}, needs_texts=True
    ),
    "single-flip": _simulated("Single-flip noise"),
    "uniform": _simulated("Uniform noise"),
}
SYNTHETIC = tuple(name for name, kind in KINDS.items() if kind.simulated)


def kind_title(name: str) -> str:
    """As in "Majority vote". A name that may be a user's own stands for itself."""
    kind = KINDS[parse(name).kind]
    return name if kind.can_be_shadowed else kind.title


def title(name: str) -> str:
    """For a list or a legend, as in "Synthetic twin (ntm:med)"."""
    words = kind_title(name)
    return words if words.casefold() == name.casefold() else f"{words} ({name})"


def phrase(name: str) -> str:
    """For a sentence, as in "the synthetic twin of the majority vote (ntm:med)"."""
    spec = parse(name)
    is_plain = KINDS[spec.kind].can_be_shadowed or spec.kind in (GOLD, ANNOTATIONS)
    return _phrase(spec) if is_plain else f"{_phrase(spec)} ({spec.name})"


def _phrase(spec: Spec) -> str:
    kind = KINDS[spec.kind]
    if kind.can_be_shadowed:
        return quoted(spec.name)
    if spec.source is None:
        return GOLD if spec.kind == GOLD else f"the {kind.title.lower()}"
    if spec.kind == REVIEWED:
        return f"{_phrase(spec.source)} after review"
    if spec.kind == TWIN:
        return f"the synthetic twin of {_phrase(spec.source)}"
    return f"simulated {kind.title.lower()}"
