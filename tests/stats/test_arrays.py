"""The public functions on arrays, and the scikit-learn estimator."""

import doctest
import subprocess
import sys

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
import sklearn
from helpers import add, demo_frame
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import noisyag_core as noisyag
from noisyag_core import InputError, NoiseRobustClassifier, stats
from noisyag_core.data.vectors import features
from noisyag_core.stats import text_scores

FRAME = demo_frame(700)
CHECKED = FRAME["gold"].where(FRAME.index % 7 == 0)


@pytest.fixture(scope="module")
def X():
    return TfidfVectorizer().fit_transform(FRAME["text"])


@pytest.mark.parametrize("name", stats.__all__)
def test_the_example_runs(name):
    example = doctest.DocTestParser().get_doctest(
        getattr(stats, name).__doc__, {"stats": stats, "np": np}, name, "", 0
    )
    assert (
        doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)[0]
        == 0
        < len(example.examples)
    )


def test_arrays_and_the_workspace_give_the_same_figures():
    dataset = add(FRAME.assign(gold=CHECKED), gold_is="random")
    points = features(dataset)
    ours, theirs = (
        stats.estimate(FRAME["label"], CHECKED, features=points),
        noisyag.estimate(dataset, "label"),
    )
    assert (ours.basis, ours.checks) == (theirs.basis, theirs.checks) == ("checks", 100)
    assert vars(ours.noise_rate) == pytest.approx(vars(theirs.noise_rate), abs=1e-3)
    assert ours.noise_rate.low < (FRAME["gold"] != FRAME["label"]).mean() < ours.noise_rate.high
    scores = stats.suspects(FRAME["label"], features=points, checked=CHECKED).scores
    assert scores == pytest.approx(noisyag.find_suspects(dataset, "label").scores, abs=0.01)


@pytest.mark.parametrize(
    ("form", "kind"),
    [
        (lambda codes: codes.tolist(), int),
        (lambda codes: codes * 10 - 1, int),
        (lambda codes: codes == 0, bool),
        (lambda codes: np.array(list("abc"))[codes], str),
        (
            lambda codes: (
                pd.DataFrame(codes).astype("Int64").mask(np.eye(*codes.shape, dtype=bool))
            ),
            int,
        ),
        (lambda codes: pd.DataFrame(np.array(list("abc"))[codes]).astype("category"), str),
        (lambda codes: [[None, *row[1:]] for row in codes.tolist()], int),
    ],
)
def test_labels_keep_their_own_type(form, kind):
    codes = np.repeat(np.arange(60)[:, None] % 3, 3, axis=1)
    found = stats.consensus(form(codes)).labels.tolist()
    assert (
        found
        == pd.DataFrame(form(codes))
        .iloc[:, 2]
        .fillna(pd.DataFrame(form(codes)).iloc[:, 1])
        .tolist()
    )
    assert {type(each) for each in found} == {kind}


def test_agreement_is_scikit_learn_s_kappa():
    found = stats.agreement(FRAME[["gold", "label"]])
    assert found.cohen_kappa == pytest.approx(cohen_kappa_score(FRAME["gold"], FRAME["label"]))
    assert stats.agreement(FRAME["label"]).krippendorff_alpha is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"features": np.ones((3, 2))}, r"shape \(3, 2\)"),
        ({"features": list("abab")}, "no table of numbers"),
        ({"features": np.full((4, 2), np.nan)}, "NaN"),
        ({"pred_probs": np.full((4, 3), 1 / 3)}, "each of the 2 classes"),
        ({"pred_probs": np.ones((4, 2))}, "sum to one"),
        ({"pred_probs": np.eye(2)[[0, 1, 0, 1]], "checked": ["a"]}, "checked has the shape"),
        ({"features": np.eye(4), "checked": [0, None, None, None]}, "mix the types"),
        ({"features": np.eye(4), "class_shares": {"a": 0.9, "b": 0.5}}, "sum to 1.4"),
        ({}, "needs features or pred_probs"),
    ],
)
def test_a_wrong_argument_is_refused_by_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        stats.suspects(list("abab"), **arguments)


@pytest.mark.slow
def test_every_result_has_a_finding_a_table_and_a_figure(X):
    labels, dataset = FRAME["label"].mask(FRAME.index == 1), add(FRAME)
    found = stats.suspects(labels, features=X, checked=CHECKED)
    assert np.isnan(found.scores[1])
    assert roc_auc_score((labels != FRAME["gold"])[2:], found.scores[2:]) > 0.9
    assert (
        stats.consensus(labels, features=X, checked=CHECKED).labels == FRAME["gold"]
    ).mean() > 0.9
    for result in (
        found,
        stats.agreement(FRAME[["gold", "label"]]),
        stats.consensus(labels, features=X),
        stats.estimate(labels, CHECKED, features=X),
        stats.estimate(labels),
        stats.dependence(labels, FRAME["gold"], features=X),
        noisyag.analyse_annotators(dataset),
        *(
            each(dataset, "label")
            for each in (
                noisyag.analyse_noise,
                noisyag.analyse_dependence,
                noisyag.estimate,
                noisyag.find_suspects,
            )
        ),
    ):
        assert result.finding.endswith(".")
        assert isinstance(result.table(), pd.DataFrame)
        assert isinstance(result.figure(), go.Figure)
        assert result.figure().data


@pytest.mark.slow
def test_arrays_need_no_workspace_and_no_torch(tmp_path):
    program = (
        "import os, sys; os.environ['NOISYAG_HOME'] = sys.argv[1]\n"
        "import numpy as np; from noisyag_core import NoiseRobustClassifier, stats\n"
        "X, y = np.random.rand(60, 3), np.arange(60) % 2\n"
        "NoiseRobustClassifier().fit(X, y); stats.suspects(y, features=X).figure()\n"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path]).strip() == b"False"
    assert not [*tmp_path.iterdir()]


def test_neighbours_by_region_mostly_agree_with_the_exact_ones(monkeypatch):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=900)
    points = sklearn.preprocessing.normalize(np.eye(3, 8)[labels] + rng.normal(0, 0.4, (900, 8)))
    exact = text_scores.nearest(points, 5)
    theirs = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(return_distance=False)
    assert (exact == theirs).all()
    monkeypatch.setattr(text_scores, "_EXACT", 500)
    monkeypatch.setattr(text_scores, "_REGION", 200)
    assert (text_scores.nearest(points, 5)[:, 0] == exact[:, 0]).mean() > 0.8


@pytest.mark.slow
def test_the_classifier_passes_scikit_learn_s_checks():
    results = check_estimator(NoiseRobustClassifier(), on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 45


@pytest.mark.slow
@pytest.mark.parametrize("routing", [False, True])
def test_checks_are_routed_through_a_search_and_a_pipeline(routing):
    pipeline = make_pipeline(TfidfVectorizer(), NoiseRobustClassifier())
    search, (train, test) = (
        GridSearchCV(pipeline, {"tfidfvectorizer__min_df": [2]}, cv=2),
        (FRAME[:500], FRAME[500:]),
    )
    name = "checked" if routing else "noiserobustclassifier__checked"
    with sklearn.config_context(enable_metadata_routing=routing):
        search.fit(train["text"], train["label"], **{name: CHECKED[:500]})
    plain = pipeline.fit(train["text"], train["label"]).score(test["text"], test["gold"])
    assert (search.predict(test["text"]) == test["gold"]).mean() > plain + 0.05


def test_it_wraps_any_classifier_that_takes_weights(X):
    forest = NoiseRobustClassifier(RandomForestClassifier(10, random_state=0))
    assert (
        forest.fit(sparse.csr_array(X), FRAME["label"], checked=CHECKED).score(X, FRAME["gold"])
        > 0.88
    )
    with pytest.raises(InputError, match="no sample weights"):
        NoiseRobustClassifier(KNeighborsClassifier()).fit(X, FRAME["label"])
