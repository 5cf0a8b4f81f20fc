"""From the table of draws to a figure for today's labels.

Any figure is a total of scores over labels. The snapshots take their turns at it:

1. A snapshot's draws estimate the total of its own labels, whatever has become of their items.
2. Its checked items are taken off. That leaves an estimate for the unchecked ones.
3. The next snapshot estimates only what is left to do: its own labels, less those that earlier
   draws have taken on. So it measures whatever has changed or come in between.
4. What no draw has taken on is counted exactly on the checked items, and both ways on the others.

Where later draws reach the same items, a snapshot leaves them their share of the work.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from noisyag_core.labels.checks import Verdict
from noisyag_core.labels.draws import UNKNOWN, Column, Draws
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Design, Sample
from noisyag_core.stats.measurement import Measurement, Part
from noisyag_core.stats.sequential import ALPHA, most_errors


@dataclass(frozen=True, eq=False)
class Evidence:
    """The draws, with the models that narrow their intervals. Every array is over all places.

    Attributes:
        known: Each item's class today, or -1.
        pred_probs: Today's class probabilities.
        snapshot_probs: Those of each snapshot, by a model that read no label from after it.
    """

    draws: Draws
    known: np.ndarray
    pred_probs: np.ndarray
    snapshot_probs: list[np.ndarray]

    @property
    def classes(self) -> int:
        return self.pred_probs.shape[1]

    @cached_property
    def samples(self) -> list[Sample]:
        """One for each snapshot."""
        designs, probs = self.draws.designs, self.snapshot_probs
        return [Sample(self.draws.known_in(n), probs[n], each) for n, each in enumerate(designs)]

    @cached_property
    def _today(self) -> Sample:
        """A sample with no draws. It counts checked items exactly, and the others both ways."""
        return Sample(self.known, self.pred_probs, Design.without_draws(len(self.known)))

    def until(self, end: int) -> "Evidence":
        """Return the evidence as it stood after so many choices, under today's models."""
        known = np.append(self.known, NONE)
        known[self.draws.places[end:]] = NONE
        return replace(self, draws=self.draws.until(end), known=known[:-1])

    def as_drawn(self, column: Column) -> list[np.ndarray]:
        """Return the column's labels in each snapshot, and last today's."""
        draws = self.draws
        earlier = [draws.spread(column.as_drawn(each), each) for each in draws.snapshots]
        return [*earlier, draws.spread(column.labels)]

    def measure(self, column: Column, minus: Column | None = None) -> Measurement | None:
        """Measure a column, or its lead over another on the items that have both labels.

        Returns `None` if no draw met the labels, and some of them are unchecked.
        """
        labels = self.as_drawn(column)
        if minus:
            pairs = [*zip(labels, self.as_drawn(minus), strict=True)]
            labels = [np.where(other == NONE, NONE, own) for own, other in pairs]
            others = [np.where(own == NONE, NONE, other) for own, other in pairs]
        wanted = [self._matrix(each, self.classes) for each in labels]
        if minus:
            rivals = (self._matrix(each, self.classes + 1) for each in others)
            wanted = [own - other for own, other in zip(wanted, rivals, strict=True)]

        parts, taken, hits, is_met = [], 0 * wanted[-1], [np.empty(0, int)], False
        then, now = self.draws.verdicts, self.draws.checks.verdicts
        for number, sample in enumerate(self.samples):
            design, is_checked = self.draws.designs[number], sample.known != NONE
            own = _rows_times(wanted[number] - taken, self._share(number, labels))
            parts.append(self._part(own, sample, sample.known, then))  # Steps 1 and 3.
            taken_off = -_rows_times(taken + own, is_checked)
            parts.append(self._part(taken_off, self._today, sample.known, then))  # Step 2.
            taken = _rows_times(taken + own, ~is_checked)

            has_entry = np.append(np.diff(wanted[number].indptr) > 0, False)
            hits.append(np.flatnonzero(design.drawn & has_entry[design.rows]))
            is_met |= bool(design.density[labels[number] >= 0].any())
        parts.append(self._part(wanted[-1] - taken, self._today, self.known, now))  # Step 4.

        rows = np.flatnonzero(labels[-1] != NONE)
        if not is_met and (self.known[rows] == NONE).any():
            return None
        whole, draws = self._part(wanted[-1], self._today, self.known, now), np.concatenate(hits)
        return Measurement(self._today, rows, labels[-1][rows], self.classes, whole, parts, draws)

    def _matrix(self, labels: np.ndarray, unknown: int) -> sparse.csr_array:
        """Return places by labels, with a 1 for each. Two more columns are for `UNKNOWN` ones."""
        rows = np.flatnonzero(labels != NONE)
        columns = np.where(labels[rows] == UNKNOWN, unknown, labels[rows])
        return sparse.csr_array(
            (np.ones(len(rows)), (rows, columns)), (len(labels), self.classes + 2)
        )

    def _part(
        self,
        weights: sparse.csr_array,
        sample: Sample,
        known: np.ndarray,
        verdicts: dict[int, Verdict],
    ) -> Part:
        """Turn a matrix of places by labels into a part, which `sample` is to estimate."""
        entries = weights.tocoo()
        kept = abs(entries.data) > 1e-9
        rows, labels = entries.row[kept], entries.col[kept]
        is_told = labels < self.classes
        known, labels = np.where(is_told, known[rows], NONE), np.where(is_told, labels, 0)
        is_excused = is_told & self._is_excused(rows, labels, verdicts)
        return Part(
            sample, rows, labels, entries.data[kept], known, np.where(is_excused, labels, known)
        )

    def _is_excused(
        self, rows: np.ndarray, labels: np.ndarray, verdicts: dict[int, Verdict]
    ) -> np.ndarray:
        """Mark the labels that are no errors, since several classes fit their item or none does."""
        apart = ((row, each.classes) for row, each in verdicts.items() if len(each.classes) != 1)
        cells = [
            row * self.classes + code for row, own in apart for code in own or range(self.classes)
        ]
        return np.isin(rows.astype(np.int64) * self.classes + labels, cells)

    def _share(self, number: int, labels: list[np.ndarray]) -> np.ndarray:
        """Return, for each item, the share of what is left to do that one snapshot takes on.

        It is the snapshot's density of draws, over that of all draws from then on. Any share gives
        a valid estimate, provided that it treats drawn and undrawn items alike. So the later
        density is the lowest in each stratum, and not the item's own. Where a share g of the labels
        has gone, n draws count as 1 / (1 / n + g²), by their mean squared error. Where labels have
        changed, the draws count in proportion to those that have not.
        """
        design, then, today = self.draws.designs[number], labels[number], labels[-1]
        later = sum(
            (each.density for each in self.draws.designs[number + 1 :]), np.zeros(len(then))
        )
        is_open = (then != NONE) & (self.samples[number].known == NONE)
        stays = is_open & (today != NONE) & (self.known == NONE)
        if not stays.any():
            return (design.density > 0) * float(not later.any())
        kept, gone = (then == today)[is_open].mean(), (today == NONE)[is_open].mean()
        own = design.density * kept / (1 + design.drawn.sum() * gone**2) + 1e-12
        lowest = np.full(design.strata.max() + 1, later.max())
        np.minimum.at(lowest, design.strata[stays], later[stays])
        return (design.density > 0) * own / (own + lowest[design.strata])

    def _is_wrong(self, rows: np.ndarray, labels: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Mark the labels that are wrong, or may be."""
        is_excused = self._is_excused(rows, labels, self.draws.verdicts) & (labels != UNKNOWN)
        return (labels != NONE) & (labels != known) & ~is_excused

    def error_bound(self, column: Column) -> float:
        """Return a bound on the error rate that holds however often it is looked at.

        It is a confidence sequence over today's items and one more for each choice, which is that
        choice's item as it was met. A draw speaks for an item only if it met the same label. Where
        unchecked labels have changed, the sequence also starts afresh, and the starts share α.
        """
        draws, (*earlier, today) = self.draws, self.as_drawn(column)
        places, size = np.arange(len(today)), len(today)
        was_chosen = np.isin(places, draws.places)
        starts = [each.start for each in draws.snapshots]
        labels_then, answers = (
            draws.as_chosen(earlier),
            draws.as_chosen([each.known for each in self.samples]),
        )
        were_wrong = self._is_wrong(draws.places, labels_then, answers)
        may_be_wrong = np.append(self._is_wrong(places, today, self.known), were_wrong)
        is_unchecked = ~was_chosen & (self.known == NONE)
        is_open = may_be_wrong & np.pad(is_unchecked, (0, len(labels_then)))

        frames: list[np.ndarray] = []
        frame = np.zeros(len(labels_then), int)
        for number, (then, design) in enumerate(zip(earlier, draws.designs, strict=True)):
            frame[: len(design.frame)][design.drawn] = len(frames) + design.frame[design.drawn]
            same = np.append((then == today) & ~was_chosen, then[draws.places] == labels_then)
            frames += [*(design.frames[:, np.append(places, draws.places)] & same)]
            if number and (earlier[number - 1] == then)[is_unchecked].all():
                starts.remove(draws.snapshots[number].start)
        probs, least_probs = np.transpose([(each.prob, each.least_prob) for each in draws.choices])
        positions, bounds = np.arange(len(labels_then)), []
        for start in starts:
            drawn = np.where(positions >= start, probs, np.nan)
            design = Design(size + positions, drawn, drawn, frame, np.array(frames))
            bounds.append(
                most_errors(design, least_probs, may_be_wrong, is_open, ALPHA / len(starts))
            )
        return float((min(bounds) - were_wrong.sum()) / (today != NONE).sum())

    @cached_property
    def intact(self) -> Sample:
        """The draws since which no item has gone or changed, as one sample of today's items.

        It is for figures that read several columns at once, and so cannot follow each one's past.
        """
        items, design = len(self.draws.checks.dataset), self.draws.intact
        return Sample(self.known[:items], self.pred_probs[:items], design)


def _rows_times(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
