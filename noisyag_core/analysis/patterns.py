"""The words behind a label set's mistakes: by gold, by checks or by votes alone."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.review.fixing import Fix
from noisyag_core.analysis.suspects import rank
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.errors import InputError
from noisyag_core.labels import sampling, voting
from noisyag_core.labels.checks import Checks, read_checks
from noisyag_core.labels.context import Context, context_of, per_context
from noisyag_core.labels.label_sets import KINDS, label_set, parse, phrase
from noisyag_core.labels.types import GOLD, LabelSet
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.patterns import Basis, Contrast, Pattern, Triggers
from noisyag_core.stats.seeds import stream
from noisyag_core.stats.significance import Permutation, likelihood_test
from noisyag_core.stats.words import Terms, distinct, highlighted, terms_of
from noisyag_core.workspace import storage

PEERS = "peers"
SAMPLE = 10
"""How many of a suspicion's texts are checked."""
_FEWEST_CHECKS, _FEWEST_GOLD = 30, 1_000
_LABEL_WEIGHT = 0.25
"""The model learns a shared mistake along with the classes, and then believes the wrong labels. So
to raise suspicions, the odds of each item's own label are cut to this share."""
_CONFIRMING_SHARE = 1 / 3
"""A suspicion has three times its class's rate. It stands if over a third of it is surely real."""
_MAJORITY_WRONG = 0.3
"""The share of split votes in which the majority is allowed to be wrong. Any tie may be."""
_MARKDOWN = re.compile(r"[\\`*_\[\]<>#|~&$]")

Stretches = list[tuple[str, bool]]
"""A text in parts, each with whether it is one of a pattern's words."""


class Measurement(NamedTuple):
    """A random sample of the texts that a pattern suspects.

    Attributes:
        real: The share of them that are of the suspected class, once the sample is complete.
    """

    fix: Fix
    real: Interval | None

    @property
    def confirms(self) -> bool:
        return bool(self.real and self.real.low > _CONFIRMING_SHARE)

    @property
    def finding(self) -> str:
        fix, name = self.fix, self.fix.checks.dataset.classes[self.fix.code]
        if not self.real:
            return "Not checked yet."
        checks, suspects = len(fix.sample), len(fix.order)
        return messages.dependence.measured(name, self.real, checks, suspects, self.confirms)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Patterns(Triggers):
    """The triggers of a label set of the workspace.

    Attributes:
        learned_from: Marks the items whose checks shaped the suspicions, and cannot measure them.
        test: Whether the checks show any dependence. If they do not, nothing is suspected.
    """

    given: LabelSet
    learned_from: np.ndarray
    test: Permutation | None = None

    @cached_property
    def found(self) -> pd.DataFrame:
        """The triggers. A suspicion's p-value means little, so its excess of mistakes ranks it."""
        found = super().found
        if is_random(self.given) or (self.test and not self.test.rejects):
            return found[:0]
        if self.basis == "checks":
            excess = found["mistakes"] - found["items"] * found["usual"]
            return found.iloc[np.argsort(-excess, kind="stable")].reset_index(drop=True)
        return found

    def sample(self, pattern: Pattern) -> Measurement:
        """Return what the checks say of a suspicion, in a random order that no answer changes."""
        rows, dataset = pattern.wrong[~self.learned_from[pattern.wrong]], self.given.dataset
        fix = Fix.among(read_checks(dataset), self.labels, rows, pattern.code)
        checked = fix.checks.known[fix.sample]
        is_complete = len(checked) >= SAMPLE or (len(checked) and fix.next_row is None)
        real = Interval.wilson((checked == fix.code).sum(), len(checked)) if is_complete else None
        return Measurement(fix, real)

    def is_confirmed(self, pattern: Pattern) -> bool:
        return self.basis == "gold" or self.sample(pattern).confirms

    def examples(self, pattern: Pattern, count: int) -> tuple[list[Stretches], list[Stretches]]:
        """Return a pattern's wrongly and its rightly labelled texts that show most of its words."""
        right = pattern.rows[self.labels[pattern.rows] == pattern.code]
        words = distinct(pattern.words)[:12]
        texts, sides = self.given.dataset.items["text"], []
        for rows in (pattern.wrong, right):
            shown = (highlighted(text, words) for text in texts.iloc[rows[:60]])
            different = {"".join(part for part, _ in each)[:40]: each for each in shown}
            sides.append(sorted(different.values(), key=len, reverse=True)[:count])
        return sides[0], sides[1]

    def rows(self) -> list[dict[str, Any]]:
        """Return the patterns as `--json` lists them."""
        return [
            {
                "class": self.classes[each.code],
                "label": self.classes[each.label],
                "words": ", ".join(distinct(each.words)[:8]),
                "items": len(each.rows),
                "mistakes": len(each.wrong),
                "share": Interval.wilson(len(each.wrong), len(each.rows)),
                "usual": each.usual,
                "of_mistakes": len(each.wrong) / self.mistakes,
                "confirmed": self.is_confirmed(each),
            }
            for each in self.patterns
        ]

    def beside(self, name: str, seed: int = 0) -> Contrast:
        """Set these labels beside another label set, or beside one peer's label for each item."""
        given, dataset = self.given, self.given.dataset
        if name != PEERS:
            other = label_set(dataset, name, seed)
            name, labels = phrase(other.name), other.labels
        elif given.votes is None:
            raise InputError(f"Only an annotator has peers, and {self.name} is none. Name a set.")
        else:
            votes = voting.counted_votes(dataset).copy()
            votes[given.votes[given.votes != NONE]] = False
            tie_break = dataset.stream(seed, "peer", over="votes").random(len(votes))[votes]
            peers = dataset.votes().subset(votes)
            name, labels = "their peers", peers.labels_of(peers.argmax_vote(0, tie_break))
        own = Triggers(
            self.name, self.classes, given.labels, self.true, self.terms, self.basis, self.misjudged
        )
        return Contrast(own, name, labels)

    @cached_property
    def against_gold(self) -> "AgainstGold | None":
        """The items on which two or more annotators all give one label, and gold another."""
        dataset, votes = self.given.dataset, voting.voters(self.given.dataset)
        if self.basis != "gold" or self.given.simulated or not votes.overlap:
            return None
        is_agreed = (votes.largest_group == votes.per_item) & (votes.per_item > 1)
        agreed = np.where(is_agreed, voting.majority(dataset), dataset.gold)
        rows = np.flatnonzero((agreed != dataset.gold) & (dataset.gold != NONE))
        decided, tested = read_checks(dataset).decided[rows], max(self.counts.sum(), 1)
        found = AgainstGold(
            rows=rows,
            words=replace(self, labels=agreed),
            points=(self.labels[rows] == agreed[rows]).sum() / tested,
            error_rate=self.mistakes / tested,
            reviewed=int((decided != NONE).sum()),
            upheld=int((decided == agreed[rows]).sum()),
        )
        return found if len(rows) else None

    def guidelines(self, most: int = 20) -> str:
        """Write the confirmed patterns as Markdown, for the next round's guidelines or prompt."""
        confirmed = [*filter(self.is_confirmed, self.patterns)][:most]
        lines = ["# Cases that are often labelled wrongly"]
        for pattern in confirmed:
            true, label = (_escaped(self.classes[code]) for code in (pattern.code, pattern.label))
            words = _escaped(", ".join(distinct(pattern.words)[:8]))
            advice = f"Do not label it {label} for these words alone."
            if self.against_gold and np.isin(pattern.wrong, self.against_gold.rows).mean() > 0.5:
                advice = f"But all annotators mostly chose {label}, so settle which is right first."
            figures = f"The mistake was made on {messages.dependence.pattern_figures(pattern)}"
            if self.basis != "gold":  # Only a text that a check has confirmed is an example.
                figures, known = self.sample(pattern).finding, read_checks(self.given.dataset).known
                is_real = known[pattern.wrong] == pattern.code
                pattern = replace(pattern, wrong=pattern.wrong[is_real])
            lines += [
                f"## {_escaped(pattern.title)}",
                f"A text can mention {words} and still be **{true}**. {advice}",
                _escaped(figures),
                "\n".join(map(_bullet, self.examples(pattern, 3)[0])),
            ]
        return "\n\n".join(lines if confirmed else [*lines, "No pattern is confirmed yet."]) + "\n"


class AgainstGold(NamedTuple):
    """The `rows` on which all annotators agree against gold, and the `words` behind them.

    Attributes:
        points: What they add to the label set's `error_rate`.
        reviewed, upheld: How many have been checked since, and how many checks overturn gold.
    """

    rows: np.ndarray
    words: Patterns
    points: float
    error_rate: float
    reviewed: int
    upheld: int

    @property
    def finding(self) -> str:
        return messages.dependence.against_gold(self)

    def summary(self) -> dict[str, Any]:
        ids = self.words.given.dataset.items["item"].iloc[self.rows]
        return {"items": ids.tolist(), "points": self.points, "topics": self.words.rows()}


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", re.sub(r"\s+", " ", text))


def _bullet(text: Stretches) -> str:
    parts = (f"**{_escaped(part)}**" if is_word else _escaped(part) for part, is_word in text)
    return f"- “{''.join(parts).replace('****', '')}”"


def is_random(given: LabelSet) -> bool:
    """Whether a program flipped the labels without a look at their texts."""
    kind = KINDS[parse(given.name).kind]
    return kind.simulated and not kind.needs_texts


def is_gold_fair(dataset: Dataset, fewest: int = _FEWEST_GOLD) -> bool:
    """Whether gold covers half of the items, or is an even random sample of `fewest` or more."""
    has_gold = dataset.gold[sampling.labelled(dataset)] != NONE
    needed = min(fewest if dataset.gold_is == "random" else np.inf, len(has_gold) / 2)
    is_even = dataset.gold_is != "targeted" and not dataset.weights
    return bool(has_gold.all() or (is_even and has_gold.sum() >= needed))


def patterns_of(given: LabelSet, features: str | None = None) -> Patterns | None:
    """Find the patterns, if there are texts and anything shows which labels are wrong.

    Args:
        features: Those of the model that raises suspicions. By default, the review's.
    """
    context = context_of(given.dataset)
    kept = _kept(context, storage.fingerprint(given.name, given.labels, features))
    if not kept:
        kept.append(_patterns(context, given, features) if given.dataset.has_texts else None)
    return kept[0]


@per_context
def _kept(context: Context, key: str) -> list[Patterns | None]:
    return []


@per_version
def _terms(dataset: Dataset) -> Terms:
    return terms_of(dataset.items["text"])


def _checks_to_use(checks: Checks) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes that the model may learn from, and mark those that test dependence.

    The answers on a selection's cards are kept from the model, so that they can measure it.

    Checks of top suspects take the plainest mistakes from the random draws, and the rest then look
    as if they followed the text. All of those checks would hide any dependence. So the test gets a
    random share of them, which is larger than the draws would have met.
    """
    known, was_suspect = checks.known.copy(), np.zeros(len(checks.known), bool)
    for row, verdict in checks.verdicts.items():
        first = verdict.voices[0][0]
        was_suspect[row] = first.how in ("fix", "train")
        if first.batch.source == "card" and not first.request:
            known[row] = NONE
    is_tested = (known != NONE) & ~was_suspect
    is_taken = checks.dataset.stream(0, "tested").random(len(known)) < 3 * is_tested.mean()
    return known, is_tested | ((known != NONE) & is_taken)


def _patterns(context: Context, given: LabelSet, features: str | None) -> Patterns | None:
    dataset, labels, test = given.dataset, given.labels, None
    known, is_tested = _checks_to_use(context.checks)
    basis: Basis = "gold"
    votes, misjudged = dataset.votes(), 0.0
    if given.source:
        true = given.source.labels
    elif is_gold_fair(dataset) or given.name == GOLD:
        true = dataset.gold
    elif (known != NONE).sum() >= _FEWEST_CHECKS and len(dataset.classes) > 1:
        basis, model = "checks", rank(given, context.features(features), known).model
        is_own = labels[:, None] == np.arange(len(dataset.classes))
        guesses = (model.out_of_sample * np.where(is_own, _LABEL_WEIGHT, 1)).argmax(1)
        true, met = np.where(known == NONE, guesses, known), given.without_own_checks
        if len(rows := np.flatnonzero(is_tested & (met != NONE))) >= _FEWEST_CHECKS:
            probs = np.ones(is_own.shape) if model.text_probs is None else model.text_probs
            test = likelihood_test(probs[rows], known[rows], met[rows], stream(0, "permutation"))
    elif votes.enough_overlap:
        basis, (true, labels) = "votes", _disagreements(given)
        splits = (votes.largest_group < votes.per_item).sum()
        misjudged = min(1, _MAJORITY_WRONG + votes.ties / max(splits, 1))
        if given.pooled == "no":  # One annotator's dissents hold more of the majority's errors.
            misjudged = 1
    else:
        return None
    return Patterns(
        phrase(given.name),
        dataset.classes,
        labels,
        true,
        _terms(dataset),
        basis,
        misjudged,
        given=given,
        learned_from=known != NONE,
        test=test,
    )


def _disagreements(given: LabelSet) -> tuple[np.ndarray, np.ndarray]:
    """Return the consensus of each item with several votes, and the label to hold against it.

    A pooled label set never differs from the consensus. Its place is taken by the leading other
    class, where that has a quarter of the item's votes.
    """
    dataset, votes = given.dataset, given.dataset.votes()
    true = np.where(votes.per_item > 1, voting.safe_vote_of(dataset).labels, NONE)
    if given.pooled == "no":
        return true, given.labels
    dissents = (votes.labels != true[votes.rows]) & (
        4 * votes.support >= votes.per_item[votes.rows]
    )
    return true, np.where(
        np.bincount(votes.rows, dissents, len(true)) > 0,
        votes.labels_of(votes.argmax_vote(dissents * votes.support, np.zeros(len(dissents)))),
        true,
    )
