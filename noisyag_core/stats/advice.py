"""Keep, retrain or drop: where an annotator's interval lies between guessing and their peers.

`totals` sums up what one question shows of each annotator. Such sums can be added over the
questions of a file, and `advise` turns them into one verdict for each annotator.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from noisyag_core.stats.accuracy import Scores
from noisyag_core.stats.counts import LEVEL, NONE, row_shares, share, widening

DROP, RETRAIN, UNKNOWN, KEEP = range(4)
ADVICE = ("drop", "retrain", "unknown", "keep")
"""The names of those four, from the most urgent to the least."""
FEWEST = 10
"""Nobody is judged on fewer scored labels."""
BEHIND, FAR_BEHIND, NEAR = 0.05, 0.1, 0.15
"""Gaps to the peers' score: enough for retraining, needed for a drop, and allowed for a keep."""
_AS_GOOD_AS_GUESSING = 0.1
"""A score that covers only this share of the way from guessing to perfect is of no use."""
_WRONG_TOO_OFTEN = 2 / 3
"""Where one class is common, guessing scores well. So only a lower accuracy is useless."""


def totals(scores: Scores) -> pd.DataFrame:
    """Return a row for each annotator, of figures that can be summed over questions.

    Returns:
        `labels` and `scored` count their votes. `right`, `by_guessing` and `handicap` are numbers
        of scored votes: those that match, those that would match if the same mix of labels were
        dealt blindly, and those that others lose on such items. `below` and `above` are the
        squared margins of `right`. `favourite` counts their commonest label. Of their items of
        any other class there are `chances`, of which they `caught` some where others would be
        `expected` to catch so many.
    """
    table, votes = scores.table, scores.votes
    hits, _, true = scores.tallies
    scored, given = table["scored"], scores.by_class(votes.labels, votes.labels != NONE)
    others_recall = share(hits.sum(0) - hits, true.sum(0) - true)
    is_other_class = np.arange(votes.n_classes) != given.argmax(1)[:, None]
    columns = {
        "labels": table["labels"],
        "scored": scored,
        "right": scored * table["share"],
        "below": (scored * (table["share"] - table["low"])) ** 2,
        "above": (scored * (table["high"] - table["share"])) ** 2,
        "by_guessing": scored * (row_shares(given) @ row_shares(true.sum(0))),
        "handicap": _handicap(scores, others_recall),
        "favourite": given.max(1),
        "chances": (true * is_other_class).sum(1),
        "caught": (hits * is_other_class).sum(1),
        "expected": np.nansum(true * is_other_class * others_recall, axis=1),
    }
    return pd.DataFrame(columns)


def _handicap(scores: Scores, others_recall: np.ndarray) -> np.ndarray:
    """Return how far others fall below their own usual score, summed over each annotator's votes.

    They are measured on the same items and on the same classes, and the larger fall counts. Two
    votes that are scored by each other fall together, so there an item takes a third vote.

    Args:
        others_recall: (annotators, classes), the others' score on each class.
    """
    votes, usual = scores.votes, scores.table["share"].to_numpy()
    rows, annotators, labels = votes.subset(scores.true != NONE)
    true = scores.true[scores.true != NONE]
    right = labels == true
    shortfall, others = usual[annotators] - right, np.bincount(rows)[rows] - 1
    on_item = share(np.bincount(rows, shortfall)[rows] - shortfall, others)
    own_hits = np.bincount(annotators, right)[annotators]
    others_usual = share(right.sum() - own_hits, len(rows) - np.bincount(annotators)[annotators])
    on_class = others_usual - others_recall[annotators, true]
    on_item[others < (2 if scores.basis == "others" else 1)] = 0
    falls = [
        np.bincount(annotators, np.nan_to_num(each), len(usual)) for each in (on_item, on_class)
    ]
    return np.maximum(*falls)


def advise(sums: pd.DataFrame, is_accuracy: bool, is_model: np.ndarray) -> pd.DataFrame:
    """Return each annotator's advice, with the figures behind it.

    Whoever gets `DROP` or `RETRAIN` for being behind their peers is so even after allowing for the
    size of the team. So on a team of equals, the chance that anyone is accused is at most `LEVEL`.

    Args:
        sums: The `totals`, of one question or added over several.
        is_accuracy: Whether the scores rest on true classes. Otherwise a model is not judged,
            since it disagrees with the people where it is better than they are, too.
        is_model: (annotators,). People are the peers of both people and models.

    Returns:
        `advice`, which holds for the whole interval from `low` to `high`, and the `worst` advice
        that this interval still allows. Also `labels`, `score`, `peers`, `guessing` and `flag`.
    """
    scored = sums["scored"].where((sums["scored"] >= FEWEST) & (is_accuracy | ~is_model))
    score, guessing = sums["right"] / scored, sums["by_guessing"] / scored
    below, above = sums["below"] ** 0.5 / scored, sums["above"] ** 0.5 / scored
    low, high, judged = score - below, score + above, score.count()

    is_peer = ~is_model | is_model.all()
    peers = typical(score.where(is_peer).to_numpy()) - (sums["handicap"] / scored).clip(lower=0)
    peers_margin = below.median() / np.sqrt(max(1, judged - 1))
    is_behind = score + widening(judged) * np.hypot(above, peers_margin) < peers

    blind = guessing + _AS_GOOD_AS_GUESSING * (1 - guessing)
    useless = blind.clip(upper=_WRONG_TOO_OFTEN)
    half_way = (guessing + peers) / 2
    drop_line = np.fmin(half_way, peers - FAR_BEHIND)
    retrain_line = np.fmax(half_way.where(guessing < peers), peers - BEHIND)
    is_stuck = _is_stuck(sums, judged) & (low <= guessing)
    cases = [
        (is_behind & (high < drop_line)) | (is_accuracy & (high < useless)),
        is_behind & (high < retrain_line),
        (low >= np.fmax(np.fmax(drop_line, useless), peers - NEAR)) & ~is_stuck,
    ]
    advice = np.select(cases, [DROP, RETRAIN, KEEP], UNKNOWN)
    flags = {
        "nearly always one label": is_stuck,
        "no better than chance": (advice == DROP) & (score < blind) & (low <= guessing),
        "far behind peers": advice == DROP,
        "behind peers": advice == RETRAIN,
    }
    columns = {
        "advice": advice,
        "worst": np.select([low >= retrain_line, low >= drop_line], [UNKNOWN, RETRAIN], DROP),
        "labels": sums["labels"],
        "score": score,
        "low": low,
        "high": high,
        "peers": peers,
        "guessing": guessing,
        "flag": np.select([*flags.values()], [*flags], ""),
    }
    return pd.DataFrame(columns)


def _is_stuck(sums: pd.DataFrame, judged: int) -> pd.Series:
    """Mark those who give one label nine times in ten, and miss items that others would catch.

    They catch under a third as many, which is unlikely by a binomial test at the others' rate. So
    a batch of one class, or a class too rare to have come up, marks nobody.
    """
    by_chance = bdtr(sums["caught"], sums["chances"], sums["expected"] / (sums["chances"] + 1))
    misses = (sums["caught"] < sums["expected"] / 3) & (by_chance * judged < LEVEL)
    return misses & (10 * sums["favourite"] >= 9 * sums["labels"])


def typical(scores: np.ndarray) -> np.ndarray:
    """Return, for each annotator, the median score of the others, leaving out NaN.

    Whoever is alone gets their own score.
    """
    known = np.sort(scores[np.isfinite(scores)])
    if len(known) < 2:
        return np.full(len(scores), known[0] if len(known) else np.nan)
    place = np.searchsorted(known, scores)
    middle = np.array([[(len(known) - 2) // 2], [(len(known) - 1) // 2]])
    return np.where(
        np.isfinite(scores), known[middle + (middle >= place)].mean(0), np.median(known)
    )
