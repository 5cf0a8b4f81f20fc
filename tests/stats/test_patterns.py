import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, fisher_exact

from benchmarks.verdicts.dependence import SCRIPTS, planted
from noisyag_core import InputError, stats

COLUMNS = ["class", "label", "word", "items", "mistakes", "usual"]


@given(st.integers(0, 30), st.integers(0, 12))
def test_a_word_is_a_trigger_where_scipy_s_tests_say_so(with_word, without):
    labels = np.repeat(["b", "a", "b", "a"], [with_word, 30 - with_word, without, 90 - without])
    found = stats.triggers(labels, ["a"] * 120, texts=["oil"] * 30 + ["war"] * 90).table()
    counts = [[with_word, 30 - with_word], [without, 90 - without]]
    p = false_discovery_control([fisher_exact(counts, side)[1] for side in ("greater", "less")])
    usual = (with_word + without) / 120
    is_trigger = p[0] <= 0.05 and with_word / 30 >= min(usual + 0.1, 4 * usual)
    expected = [["a", "b", "oil", 30, with_word, usual]] if is_trigger else []
    assert [*found] == COLUMNS
    assert found[found["word"] == "oil"].to_numpy().tolist() == expected


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_planted_word_is_found_whole_in_any_script(script):
    frame, word = planted(0, script=script)
    first = stats.triggers(frame["label"], frame["gold"], texts=frame["text"]).table().iloc[0]
    holding = frame[frame["text"].str.contains(word) & (frame["gold"] == "c0")]
    assert [*first[:5]] == ["c0", "c1", word, len(holding), (holding["label"] == "c1").sum()]


def test_words_of_one_story_are_one_pattern_and_the_largest_leads():
    texts = ["Martha Stewart"] * 10 + ["hurricane"] * 20 + ["nothing"] * 170
    labels = ["World"] * 35 + ["Business"] * 165
    found = stats.triggers(labels, ["Business"] * 200, texts=texts)
    assert [each.title for each in found.patterns] == [
        "Business, labelled World: hurricane",
        "Business, labelled World: martha, stewart",
    ]
    assert (found.explained, found.reach) == (30 / 35, 30 / 200)
    assert "86% of them" in found.finding
    assert len(found.figure().data[0].y) == 2


@pytest.mark.parametrize("texts", [["", None, "?"], ["a b", "c", "d"]])
@pytest.mark.parametrize("labels", [[0, 1, 1], [0, None, 0]])
def test_nothing_to_find_gives_an_empty_table(labels, texts):
    found = stats.triggers(labels, [0, 1, 1], texts=texts)
    assert ([*found.table()], len(found.table()), found.patterns) == (COLUMNS, 0, [])
    assert "No word" in found.finding
    assert found.figure()


@pytest.mark.parametrize("texts", [["a"], [0.5, 1.5], pd.Series(["a", "b"], [1, 0])])
def test_texts_that_do_not_fit_the_labels_are_refused(texts):
    with pytest.raises(InputError, match="texts"):
        stats.triggers(pd.Series([0, 1]), [0, 1], texts=texts)
