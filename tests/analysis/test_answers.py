"""A repeated table adds nothing, and a reviewer's answer is never dropped."""

import pytest
from helpers import without_gold

import noisyag_core as noisyag
from noisyag_core.analysis.review.cards import answer_card, last_answer, next_card
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import label_set


@pytest.mark.parametrize("columns", [slice(None), ["item", "checked"]], ids=["whole", "bare"])
@pytest.mark.parametrize("settler", [None, "ann", "lead"])
@pytest.mark.parametrize(("first", "again"), [(None, "ann"), ("ann", None), (None, None)])
def test_a_repeated_import_leaves_a_settlement_alone(first, again, settler, columns):
    dataset, _ = without_gold(20)
    sheet = noisyag.next_checks(dataset, "label", 3, goal="measure").assign(checked="World")
    noisyag.add_checks(dataset, sheet, reviewer=first)
    noisyag.settle_check(dataset, item := sheet["item"][0], "Sports", reviewer=settler)
    assert noisyag.add_checks(dataset, sheet.loc[:, columns], reviewer=again)["added"] == 0
    assert not read_checks(dataset).conflicts

    changed = noisyag.add_checks(dataset, sheet.assign(checked="Business"), reviewer=again)
    assert any("the settlement stands" in note for note in changed["notes"])
    assert noisyag.corrected_labels(dataset, "label").set_index("item")["label"][item] == "Sports"


def test_a_second_person_s_copy_of_a_sheet_counts_whole():
    dataset, _ = without_gold(20)
    sheet = noisyag.next_checks(dataset, "label", 3, goal="measure")
    noisyag.add_checks(dataset, sheet.assign(checked="World"))
    theirs = sheet.assign(checked=["World", "World", "Sports"])
    assert noisyag.add_checks(dataset, theirs, reviewer="bob")["added"] == 3


@pytest.mark.parametrize("reviewer", [None, "ann"])
def test_a_second_look_is_no_repeat_and_a_repeat_is_no_second_look(reviewer):
    dataset, truth = without_gold(120)
    given = label_set(dataset, "label").labels

    def filled():
        sheet = noisyag.next_checks(dataset, "label", 40, reviewer=reviewer)
        return sheet.assign(checked=sheet["item"].map(truth))

    noisyag.add_checks(dataset, first := filled())
    errors, second = read_checks(dataset).on_one_look(given), filled()
    assert errors.any() and noisyag.add_checks(dataset, first[["item", "checked"]])["added"] == 0
    assert [noisyag.add_checks(dataset, second)["added"] for _ in range(2)] == [40, 0]
    assert not read_checks(dataset).on_one_look(given)[errors].any()


def test_two_reviewers_with_no_name_get_cards_of_their_own():
    dataset, _ = without_gold(20)
    given = label_set(dataset, "label")
    cards = {seat: next_card(given, None, "measure", seat=seat) for seat in "ab"}
    assert next_card(given, None, "measure", seat="a") == cards["a"]
    for seat, card in cards.items():
        answer_card(dataset, card, ["World"])
        assert last_answer(dataset, "", seat).answer.item == card.request.item
    assert read_checks(dataset).applying == 2
