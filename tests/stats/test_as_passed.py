"""Arrays as people pass them give the clean input's result, or a refusal that names the cause."""

import numpy as np
import pandas as pd
import pytest
from helpers import INPUTS
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from noisyag_core import InputError, NoiseRobustClassifier, stats

RNG, NAMES = np.random.default_rng(0), np.array(["spam", "ham", "eggs"])
TRUE = np.arange(300) % 3
X = 3 * np.eye(3, 6)[TRUE] + RNG.normal(size=(300, 6))
CODES = (TRUE + (RNG.random(300) < 0.16)) % 3
LABELS, IS_CHECKED = NAMES[CODES], np.arange(300) < 60
CHECKED = np.where(IS_CHECKED, NAMES[TRUE], None)
PROBS = 0.05 + 0.85 * np.eye(3)[TRUE]


def rate(labels=LABELS, checked=CHECKED, **more):
    found = stats.estimate(labels, checked, **more)
    return found.basis, found.checks, round(found.noise_rate.value, 6)


def test_a_bool_column_beside_zeros_and_ones():
    table = pd.DataFrame({"a": TRUE == 0, "b": 1 * (CODES == 0), "c": 1 * (TRUE == 0)})
    assert stats.agreement(table).figures == stats.agreement(table.astype(int)).figures
    assert rate(table["b"], table["a"]) == rate(table["b"], table["c"])


@pytest.mark.parametrize(
    "checked",
    [
        np.where(IS_CHECKED, NAMES[TRUE], ""),
        np.where(IS_CHECKED, NAMES[TRUE], "nan"),
        np.ma.masked_array(NAMES[TRUE], ~IS_CHECKED),
        pd.Series(CHECKED).str.upper(),
    ],
)
def test_ways_to_write_the_checks(checked):
    assert rate(checked=checked) == rate()


def test_minus_one_is_unchecked():
    assert rate(CODES, np.where(IS_CHECKED, TRUE, -1)) == rate()


def test_another_order_of_the_index_is_refused():
    labels, shuffled = pd.Series(LABELS), RNG.permutation(300)
    with pytest.raises(InputError, match="different indexes"):
        stats.estimate(labels, pd.Series(CHECKED)[shuffled])
    with pytest.raises(InputError, match="different indexes"):
        NoiseRobustClassifier().fit(pd.DataFrame(X).iloc[shuffled], labels)


def test_probabilities_go_by_their_columns_names_or_by_the_classes():
    clean = stats.suspects(LABELS, pred_probs=PROBS[:, ::-1]).scores
    assert stats.suspects(LABELS, pred_probs=pd.DataFrame(PROBS, columns=NAMES)).scores == (
        pytest.approx(clean)
    )
    unused = np.c_[PROBS, np.zeros(300)]
    found = stats.suspects(LABELS, pred_probs=unused, classes=[*NAMES, "toast"])
    assert np.corrcoef(found.scores, clean)[0, 1] > 0.99


def test_a_scale_keeps_its_own_order():
    steps = pd.DataFrame({"a": TRUE, "b": (TRUE + (RNG.random(300) < 0.3)).clip(max=2)})
    words = pd.CategoricalDtype(["low", "medium", "high"], ordered=True)
    forms = [steps.map(words.categories.__getitem__).astype(words), (steps + 8).astype(str)]
    for form in forms:
        assert stats.agreement(form, ordered=True).ordinal_alpha == pytest.approx(
            stats.agreement(steps, ordered=True).ordinal_alpha
        )


@pytest.mark.slow
def test_containers():
    import pyarrow as pa
    import torch

    for labels in (pd.Series(LABELS).values, pd.Categorical(LABELS), pa.chunked_array([LABELS])):
        assert rate(labels) == rate()
    assert rate(torch.tensor(CODES), np.where(IS_CHECKED, TRUE, np.nan)) == rate()


@pytest.mark.parametrize(
    ("labels", "cause"), [(np.tile(LABELS, (3, 1)), "Transpose"), (np.eye(3)[CODES], "one-hot")]
)
def test_another_layout_is_refused(labels, cause):
    with pytest.raises(InputError, match=cause):
        stats.agreement(labels)


def test_a_pipeline_missing_features_and_a_missing_label():
    labels, holes = np.where(np.arange(300) == 5, None, LABELS), np.where(X > 3.5, np.nan, X)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    for model, features in ((pipeline, X), (HistGradientBoostingClassifier(max_iter=9), holes)):
        fitted = NoiseRobustClassifier(model).fit(features, labels)
        assert fitted.score(features, NAMES[TRUE]) > 0.85


def test_features_on_very_different_scales():
    scores = stats.suspects(LABELS, features=X * [1, 1, 1, 1, 1, 1e4]).scores
    assert roc_auc_score(CODES != TRUE, scores) > 0.85


def test_one_class_gets_an_upper_bound():
    found = stats.estimate(["ham"] * 200, ["ham"] * 30 + [None] * 170).noise_rate
    assert found.value == 0 and 0.05 < found.high < 0.15


def test_the_interval_narrows_on_past_half_of_the_items():
    def width(checks):
        checked = np.where(np.arange(300) < checks, NAMES[TRUE], None)
        return stats.estimate(LABELS, checked, features=X).noise_rate.half_width

    assert width(170) < width(151) < 1.05 * width(149)


@pytest.mark.parametrize("as_passed", ["frame", "array", "numbers"])
def test_a_row_for_each_label_is_refused(as_passed):
    frame = pd.read_csv(INPUTS / "verdicts/long-frame.csv")
    numbers = np.column_stack([pd.factorize(frame[name])[0] for name in frame])
    with pytest.raises(InputError, match="pivot"):
        stats.agreement({"frame": frame, "array": frame.to_numpy(), "numbers": numbers}[as_passed])
    wide = frame.pivot(index="task", columns="worker", values="label")
    assert stats.agreement(wide).krippendorff_alpha == 1


def test_several_labels_an_item_are_refused_unless_they_are_called_annotators():
    table = pd.read_csv(INPUTS / "verdicts/multi-hot.csv")
    for function in (stats.suspects, stats.agreement, stats.consensus):
        with pytest.raises(InputError, match="multi-hot"):
            function(table)
    assert stats.agreement(table, classes=[0, 1]).krippendorff_alpha < 0


def test_annotators_who_guess_have_an_agreement_but_no_consensus():
    guesses = np.random.default_rng(0).integers(2, size=(500, 3))
    assert abs(stats.agreement(guesses).krippendorff_alpha) < 0.05
    with pytest.raises(InputError, match="no better than chance"):
        stats.consensus(guesses)
