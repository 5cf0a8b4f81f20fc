import numpy as np
import pandas as pd
import pytest
from helpers import add
from markdown_it import MarkdownIt
from scipy.stats import binomtest
from visiting import said, visit

from benchmarks.verdicts.dependence import checked, planted
from noisyag_core import InputError, analyse_dependence
from noisyag_core.analysis.explore import explorer_of
from noisyag_core.analysis.patterns import patterns_of
from noisyag_core.labels.label_sets import label_set


def test_the_command_lists_words_and_whose_they_are(cli, tmp_path):
    frame, word = planted(0, raters=("ann", "bob", "cy"), lure=(0.9, 0, 0))
    name, own = add(frame).name, frame[frame["text"].str.contains(word)]
    found = cli(
        "dependence", name, "--labels", "ann", "--beside", "bob", "--guidelines", tmp_path / "g.md"
    )
    row = {"class": "c0", "label": "c1", "word": word, "items": len(own)}
    row["mistakes"] = (own["ann"] == "c1").sum()
    row["usual"] = (frame.loc[frame["gold"] == "c0", "ann"] == "c1").mean()
    assert (found["triggers"][0], found["triggers_basis"]) == (row, "gold")
    assert found["contrast"][0] == row | {"beside": (own["bob"] == "c1").mean()}
    assert f"**{word}**" in (tmp_path / "g.md").read_text(encoding="utf-8")
    beside_peers = cli("dependence", name, "--labels", "ann", "--beside", "peers")["contrast"][0]
    assert beside_peers["word"] == word and beside_peers["beside"] < 0.3
    assert "peers" in cli("dependence", name, "--labels", "med", "--beside", "peers", exits=2)


def test_a_side_s_own_pattern_has_mcnemar_s_p_value():
    frame, word = planted(1, raters=("ann", "bob"), lure=(0, 0.8))
    first = patterns_of(label_set(add(frame), "ann")).beside("bob").sides.iloc[0]
    ann, bob = (frame[name].iloc[first["pattern"].rows] == "c1" for name in ("ann", "bob"))
    assert (first["whose"], first["pattern"].words[0]) == ("other", word)
    assert first["p"] == pytest.approx(binomtest((ann & ~bob).sum(), (ann != bob).sum()).pvalue)


def test_votes_alone_show_words_and_give_no_verdict_on_dependence():
    frame, word = planted(0, items=3000, raters="abc", lure=0.5)
    result = analyse_dependence(add(frame.drop(columns="gold")), "med")
    found = result.summary()
    assert (found["triggers_basis"], found["triggers"][0]["word"]) == ("votes", word)
    assert (found["permutation"]["p"], found["t_test"]["p"]) == (None, None)
    assert "depend" not in result.finding and not found["topics"][0]["confirmed"]
    assert result.table().empty


def test_one_label_and_no_checks_is_told_what_is_needed():
    with pytest.raises(InputError, match="30 checks"):
        analyse_dependence(add(planted(0, items=100)[0].drop(columns="gold")), "label")


@pytest.mark.slow
def test_a_suspicion_stays_while_its_sample_is_checked_and_becomes_a_measurement():
    frame, word = planted(0, lure=0.95, noise=0.03)
    dataset = checked(frame, "measure")

    def found():
        return patterns_of(label_set(dataset, "label"))

    pattern = found().patterns[0]
    assert (found().basis, pattern.words[0]) == ("checks", word)
    assert "No pattern is confirmed" in found().guidelines()
    app = visit("dependence", data=dataset.name)
    assert "suspects" in said(app, "finding")
    next(each for each in app.button if "at random" in each.label).click().run()
    for _ in range(10):
        row = found().sample(pattern).fix.next_row
        app.button(f"is {frame['gold'][row]} {row}").click().run()
    assert np.array_equal(found().patterns[0].wrong, pattern.wrong)
    assert "Confirmed: 10 of 10" in said(app, "success")
    assert f"**{word}**" in found().guidelines()


@pytest.mark.slow
def test_the_pilot_s_gold_is_questioned(real):
    doubt = patterns_of(label_set(real("noisyag/pilot.csv"), "med")).against_gold
    world, sports = map(doubt.words.classes.index, ("World", "Sports"))
    assert (len(doubt.rows), doubt.words.counts[world, sports]) == (343, 65)
    assert doubt.points / doubt.error_rate == pytest.approx(0.44, abs=0.02)
    assert any("olympic" in p.words for p in doubt.words.patterns if p.label == sports)


def test_guidelines_keep_a_user_s_text_as_text():
    frame = pd.DataFrame({"text": ["oil ![x](y) `a` *b* < 3"] * 20 + ["war"] * 60, "gold": "# <i>"})
    frame["label"] = np.where(frame.index < 20, "[b](c)", frame["gold"])
    drawn = MarkdownIt().render(patterns_of(label_set(add(frame), "label")).guidelines())
    assert "# &lt;i&gt;, labelled [b](c)" in drawn
    assert not any(tag in drawn for tag in ("<img", "<a ", "<code", "<em", "<i>"))


def test_explore_finds_whole_words_and_offers_patterns_to_fix():
    frame, word = planted(0)
    frame.loc[:1, "text"] = ["A war.", "New software"]
    explorer = explorer_of(label_set(add(frame), "label"), "tfidf")
    assert np.flatnonzero(explorer.select("WAR", [], None)).tolist() == [0]
    assert explorer.worth_fixing[0].title.startswith(f"c0, labelled c1: {word}")


@pytest.mark.slow
def test_a_clicked_confusion_cell_shows_its_words():
    frame, word = planted(0)
    app = visit("noise", data=add(frame).name, **{"at-given-noise": "0_0_1"})
    assert f"c0, labelled c1: {word}" in said(app, "heading")
