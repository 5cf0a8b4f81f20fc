"""Did the review help? The question always ends."""

import html

import numpy as np
import pytest
from helpers import add, demo_frame, review, run_here, without_gold
from statsmodels.stats.contingency_tables import mcnemar
from visiting import said, visit

import noisyag_core as noisyag
from noisyag_core import messages
from noisyag_core.analysis.review.handouts import hand_out, sheet_of
from noisyag_core.labels.label_sets import label_set
from noisyag_core.messages.gain import Change
from noisyag_core.runs.gain import did_it_help, gain_of, items_needed
from noisyag_core.stats.inference import Interval, paired_gain


def retrain(dataset):
    settings = ({}, {"labels": "reviewed:label"}, {"method": "guided"})
    return [run_here(data=dataset.name, steps=100, **each) for each in settings]


@pytest.mark.slow
def test_without_a_test_file_the_checks_that_it_asks_for_give_the_answer():
    dataset, truth = without_gold(1200)
    review(dataset, truth, 200)
    gain = gain_of(runs := retrain(dataset))
    assert gain.after == (runs[1], runs[2]) and not gain.changes
    asked = int(gain.finding.partition("About ")[2].split()[0])

    given = label_set(dataset, "label")
    made = hand_out(given, None, "compare", asked, place="sheet", contested=gain.contested)
    sheet = sheet_of(dataset, made)
    noisyag.add_checks(dataset, sheet.assign(checked=sheet["item"].map(truth)))
    gain, held_out = gain_of(runs), np.intersect1d(*(r.plan.validation for r in runs[1:]))
    true = label_set(add(demo_frame(1200)), "gold").labels[held_out]
    before, *after = ((r.predicted_classes(dataset)[held_out] == true).mean() for r in runs)
    assert [each.gain.value for each in gain.changes] == pytest.approx(np.array(after) - before)
    assert all(each.gain.low < each.gain.high for each in gain.changes)
    assert "guided by the checks helped" in gain.finding

    shown = said(visit("train", data=dataset.name, runs=[run.id for run in runs]), "finding")
    assert "guided by the checks helped" in shown
    report = noisyag.build_report(dataset)
    assert "guided by the checks helped" in report and "Review has checked" in report
    checked = noisyag.corrected_labels(dataset, "label").query("checked == 1")["text"]
    suspects = report.partition("<h2>What should be checked first?")[2].partition("</table>")[0]
    assert suspects and not any(text in html.unescape(suspects) for text in checked)


@pytest.mark.slow
@pytest.mark.parametrize("column", ["gold", "label"])
def test_only_a_test_file_with_gold_decides(column):
    dataset, truth = without_gold(300, test=demo_frame(400)[300:][["text", column]])
    review(dataset, truth, 100, goal="fix")
    assert ("on 100 test items" in did_it_help(retrain(dataset))) == (column == "gold")


@pytest.mark.parametrize(
    ("gain", "ending"),
    [
        (Interval(0.05, 0.01, 0.09), "helped"),
        (Interval(-0.05, -0.09, -0.01), "hurt"),
        (Interval(-0.05, -0.12, 0.02), "--test FILE"),
        (Interval(0, -0.002, 0.002), "check more labels"),
    ],
)
def test_each_ending_is_a_verdict_or_a_step(gain, ending):
    wanted = items_needed(gain, 300)
    assert ending in messages.gain.finding("tfidf", [Change(False, gain)], 300, False, wanted)


def test_the_test_file_that_it_asks_for_shows_the_gain_four_times_in_five():
    chances = [0.06, 0.04, 0.9]  # Only the later run is right, only the earlier, or both.
    kinds = np.repeat([0, 1, 2], [18, 12, 270])
    size = items_needed(paired_gain(kinds != 0, kinds != 1), 300)
    counts = np.random.default_rng(0).multinomial(size, chances, 300)
    shown = [mcnemar([[0, won], [lost, 0]]).pvalue < 0.05 for won, lost, _ in counts]
    assert 0.7 < np.mean(shown) < 0.9
