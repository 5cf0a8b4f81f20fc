"""The signs of a misread that lie in a dataset's classes."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import is_number, key
from noisyag_core.importing.infer import Roles
from noisyag_core.importing.spec import Doubt, Options, as_flags
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.reliability import krippendorff_alpha
from noisyag_core.wording import counted, listed, quoted

_NO_LABEL = re.compile(
    r"#?n[/.]?a|<na>|nan|null|nil|\\n|[-–—?._]+|missing|skip(ped)?|abstain(ed)?|blank|empty"
    r"|unlabell?ed|tbd|todo|#[a-z/0]+[!?]"
)
_NO_NUMBER = ("none", "unknown", "unsure", "x", "99", "-99", "999", "-999", "-100", "-9")
_STRUCTURE = re.compile(r"""\[?\s*\{\s*["'].*\}\s*\]?|\[\s*\[.*\]\s*\]""", re.DOTALL)
_JOINERS = ("#", "|", ";", ",", "+", "&", "/", " ")


def class_signs(dataset: Dataset, roles: Roles, given: Options) -> Iterator[str]:
    if "classes" in given or not dataset.classes:
        return
    votes = dataset.votes()
    labels, gold = (
        np.bincount(codes[codes != NONE], minlength=votes.n_classes)
        for codes in (np.concatenate([votes.labels, *dataset.ready_made.values()]), dataset.gold)
    )
    counts = Counter(dict(zip(dataset.classes, (labels + gold).tolist(), strict=True)))
    if shape := list(_not_classes(counts, roles, given)):
        yield from shape
        return
    yield from _joined(counts, given)
    yield from _gold_apart(dataset, labels, gold, roles, given)
    absent = _no_labels(dataset, counts, gold)
    if absent:
        cells = counted(sum(counts[name] for name in absent), "cell")
        yield (
            f"Took {listed(absent)} as a class, in {cells}. If that means no label, pass "
            f"{as_flags(missing=absent)}."
        )
    strays = _model_strays(dataset, gold) or _rare(counts, gold)
    yield from _strays([name for name in strays if name not in absent], counts)


def _not_classes(counts: Counter[str], roles: Roles, given: Options) -> Iterator[str]:
    structured = [name for name in counts if _STRUCTURE.fullmatch(name)]
    if sum(counts[name] for name in structured) > counts.total() / 2:
        cause = f"The labels are JSON, such as {quoted(structured[0])}, and no class names."
    elif counts.total() >= 20 and len(counts) > 0.7 * counts.total():
        cause = (
            f"Nearly all labels differ ({len(counts):,} classes in {counts.total():,} cells), so "
            "they look like free text or measurements."
        )
    else:
        return
    cause += " Choose another column with --label or --labels, or put the class alone in each cell."
    said = {"label": roles.label} if roles.label else {"labels": roles.labels}
    if given.keys() & {"label", "labels"} or not any(said.values()):
        yield cause
    else:
        raise Doubt(cause, {"If these are the classes": said})


def _joined(counts: Counter[str], given: Options) -> Iterator[str]:
    """Classes such as `billing#login`, whose parts also occur alone or in another order."""
    if "multi_label" in given:
        return
    alone = set(map(key, counts))
    for joiner in _JOINERS:
        lists = {name: [key(p) for p in name.split(joiner)] for name in counts if joiner in name}
        lists = {name: parts for name, parts in lists.items() if all(parts)}
        firsts, lasts = ({parts[end] for parts in lists.values()} for end in (0, -1))
        free = alone | (firsts & lasts)
        if joiner in "#|;":
            joined = [name for name, parts in lists.items() if free.intersection(parts)]
        else:
            joined = [name for name, parts in lists.items() if free.issuperset(parts)]
        if not joined or (joiner == " " and len(joined) < 2):
            continue
        cells = sum(counts[name] for name in joined)
        cause = (
            f"Classes such as {quoted(joined[0])} look like several labels in one cell "
            f"({counted(cells, 'cell')})."
        )
        if cells >= counts.total() / 50 and (joiner in "#|;," or len(joined) > 1):
            raise Doubt(
                cause,
                {
                    "For a yes-or-no question on each label": {"multi_label": joiner},
                    "If each is one class": {"multi_label": ""},
                },
            )
        yield f"{cause} For a yes-or-no question on each, pass {as_flags(multi_label=joiner)}."
        return


def _gold_apart(
    dataset: Dataset, labels: np.ndarray, gold: np.ndarray, roles: Roles, given: Options
) -> Iterator[str]:
    if not (gold.any() and labels.any()) or (labels * gold).any():
        return
    names = [listed(dataset.class_names(np.flatnonzero(used)), 4) for used in (gold, labels)]
    cause = (
        f"The gold ({names[0]}) shares no class with the labels ({names[1]}), so every label would "
        "count as wrong. If they are other names for the same classes, match them with --rename."
    )
    if "gold" in given or not roles.gold or min(gold.sum(), labels.sum()) < 8:
        yield cause
    else:
        ways = {"If it is no gold": {"gold": ""}, "If it is right as it is": {"gold": roles.gold}}
        raise Doubt(cause, ways)


def _no_labels(dataset: Dataset, counts: Counter[str], gold: np.ndarray) -> list[str]:
    """The classes that are common ways to write that there is no label."""
    found = [name for name in counts if _NO_LABEL.fullmatch(key(name))]
    rest = [name for name in counts if name not in found and key(name) not in (*_NO_NUMBER, "-1")]
    if rest and len(rest) < 20 and all(map(is_number, rest)):
        found += [name for name in counts if key(name) in _NO_NUMBER]
    if "-1" in counts and not any(name.startswith("-") for name in rest if is_number(name)):
        found += ["-1"] * _abstains(dataset, dataset.classes.index("-1"), rest, gold)
    return found if len(found) < len(counts) else []


def _abstains(dataset: Dataset, code: int, rest: list[str], gold: np.ndarray) -> bool:
    """Whether -1 is no label. It is a class in -1, 0, 1, where annotators agree on it."""
    if set(rest) not in ({"1"}, {"0", "1"}):
        return True
    votes = dataset.votes()
    if not votes.overlap:
        return not gold[code] and (bool(gold.any()) or "0" in rest)
    kept = votes.labels != code
    rows, annotators, labels = (column[kept] for column in votes)
    without = replace(votes, rows=rows, annotators=annotators, labels=labels)
    on_it = replace(votes, labels=(~kept).astype(np.int64), n_classes=2)
    return (krippendorff_alpha(on_it) or 0) < (krippendorff_alpha(without) or 0) / 2


def _model_strays(dataset: Dataset, gold: np.ndarray) -> list[str]:
    """The classes that only models gave, where people or gold say what the classes are."""
    votes = dataset.votes()
    by_model = np.isin(dataset.annotators, dataset.models)[votes.annotators]
    known = gold + np.bincount(votes.labels[~by_model], minlength=votes.n_classes)
    if not dataset.models or known.sum() < 10:
        return []
    names = dataset.class_names(np.setdiff1d(votes.labels[by_model], np.flatnonzero(known)))
    return [name for name in names if not is_number(name)]


def _rare(counts: Counter[str], gold: np.ndarray) -> list[str]:
    """Beside classes that are common: misspellings, sentences, and a few one-off words."""
    common = [name for name, count in counts.items() if count >= 4]
    if not common or sum(counts[name] for name in common) < 0.75 * counts.total():
        return []
    longest = max((len(name) for name, n in counts.items() if n >= counts.total() / 10), default=0)
    is_closed = len(common) > 1 and counts.total() >= 20 and len(counts) - len(common) <= 5
    keys = [key(name) for name in common[:50]]

    def is_stray(name: str, count: int) -> bool:
        if is_number(name) and all(map(is_number, common)):
            return False
        is_sentence = longest and len(name) > max(20, 2 * longest) and name.count(" ") > 2
        is_rare = count <= max(1, counts.total() / 100)
        return bool(is_sentence or (is_closed and count == 1) or (is_rare and _meant(name, keys)))

    unproven = (entry for entry, true in zip(counts.items(), gold, strict=True) if not true)
    return [name for name, count in unproven if is_stray(name, count)]


def _meant(name: str, keys: Collection[str]) -> str:
    """The one class that an answer misspells or mentions, or ""."""
    others = [other for other in keys if other != key(name)]
    words = [other for other in others if not re.search(r"\d", other)]
    near = difflib.get_close_matches(key(name), words, 1, 0.8)
    mentions = (other for other in others if re.search(rf"\b{re.escape(other)}\b", key(name)))
    near = near or list(mentions)
    return near[0] if len(near) == 1 else ""


def _strays(strays: list[str], counts: Counter[str]) -> Iterator[str]:
    if not strays:
        return
    strays.sort(key=lambda name: -counts[name])
    shown = ", ".join(f"{quoted(name)} ({counts[name]:,})" for name in strays[:5])
    classes = {key(name): name for name in counts.keys() - strays}
    near, short = _meant(strays[0], classes), len(strays[0]) <= 60
    rename = as_flags(rename=f"{strays[0]}={classes[near]}") if short and near else ""
    yield (
        f"{counted(sum(counts[name] for name in strays), 'answer')} may be no class: "
        f"{shown}{' and more' * (len(strays) > 5)}. Each is a class of its own for now. Merge one "
        f"into a class with {rename or '--rename'}, or mark it as no label with "
        f"{as_flags(missing=strays[:1]) if short else '--missing'}."
    )
