import numpy as np
import pandas as pd
import pytest
from helpers import add, crowd, demo_frame, work_off_the_queue
from scipy import stats
from sklearn.manifold import trustworthiness

from noisyag_core import analyse_dependence
from noisyag_core.analysis.text_map import map_of, start_umap
from noisyag_core.data.vectors import features
from noisyag_core.stats import significance
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import list_jobs

RNG = np.random.default_rng(0)


@pytest.mark.slow
def test_both_tests_reject_for_human_noise_and_not_for_its_twin(real):
    dataset = real("noisyag/med_10k.csv")
    human, twin = (analyse_dependence(dataset, name) for name in ("med", "ntm:med"))
    assert human.t_test.p < 1e-10
    assert human.permutation.p < 0.001
    assert twin.permutation.p > 0.05
    assert human.permutation.effect > 0.1 > 0.03 > twin.permutation.effect


@pytest.mark.slow
def test_the_command_on_the_demo(cli):
    found = cli("dependence", "demo", "--labels", "med", "--clusters", 3)
    assert found == cli("dependence", "demo", "--labels", "med", "--clusters", 3)
    assert found["permutation"]["p"] < 0.001
    assert found["t_test"]["h"] > 10 * found["t_test"]["s"]
    assert np.sum(list(found["vectors"].values()), axis=2) == pytest.approx(np.ones((4, 3)))
    fixed = cli("dependence", "demo", "--labels", "med", "--against", "gold")
    assert fixed["t_test"]["p"] is None


@pytest.mark.slow
def test_the_permutation_test_rejects_one_time_in_twenty_by_chance():
    def p():
        sizes = RNG.integers(30, 300, (2, 3))
        return significance.permutation_test(RNG.multinomial(sizes, [0.8, 0.15, 0.05]), RNG).p

    assert 0.025 < np.mean([p() < 0.05 for _ in range(400)]) < 0.08


def test_one_class_matches_scipy_s_chi_square():
    table = np.array([[400, 100], [380, 120], [360, 140]])
    found, expected = significance.permutation_test(table[None], RNG), stats.chi2_contingency(table)
    assert found.p == pytest.approx(expected.pvalue, abs=0.005)
    assert found.effect == pytest.approx(
        np.sqrt((expected.statistic / 1500 - 2 / 1499) / (1 - 1 / 1499))
    )


def test_the_t_test_by_hand():
    def table(share):
        return np.array([[[share, 10 - share]]])

    found = significance.t_test(table(2), table(8), [table(7), table(9), table(8)])
    h, s = 2 * np.array([0.5, 0.7, 0.6]) ** 2, 2 * np.array([0.1, 0.1, 0]) ** 2
    assert (found.h, found.s) == pytest.approx((h.mean(), s.mean()))
    assert found.p == pytest.approx(stats.ttest_ind(h, s).pvalue / 2)


def test_a_small_class_is_left_out_with_a_note():
    rare = pd.DataFrame(
        {"item": ["x", "y"], "text": ["odd one", "odd two"], "gold": "Rare", "label": "Rare"}
    )
    found = analyse_dependence(add(pd.concat([demo_frame(400), rare])), "label").summary()
    assert len(found["vectors"]) == 4
    assert "Left out 'Rare'" in found["notes"][-1]


def test_labels_without_texts_are_told_what_is_needed(cli):
    name = add(crowd(100, [0.8, 0.8], 2, 1)[0]).name
    assert cli("noise", name, "--labels", "uniform:0.2")["requested_rate"] == 0.2
    for command in ("dependence", "train"):
        assert "needs texts" in cli(command, name, "--labels", "med", exits=2)


def test_a_constant_first_feature_does_not_stop_the_clustering():
    points = np.column_stack([np.ones(60), RNG.normal(size=60)])
    assert {*significance.within_classes(points, np.zeros(60, int), 3, 0)} == {0, 1, 2}


def test_the_test_on_checks_matches_fisher_s_where_the_model_knows_two_kinds_of_text():
    probs = np.repeat([[0.9, 0.1], [0.6, 0.4]], 40, axis=0)
    labels = np.repeat([0, 1, 0, 1], [35, 5, 29, 11])
    found = significance.likelihood_test(probs, np.zeros(80, int), labels, RNG)
    assert found.p == pytest.approx(stats.fisher_exact([[35, 5], [29, 11]], "greater")[1], abs=0.02)


@pytest.mark.slow
def test_an_encoder_s_features_come_from_a_job(cli, small_bert, monkeypatch):
    monkeypatch.setattr(queue, "wake", work_off_the_queue)
    import transformers

    dataset = add(demo_frame(300))
    found = cli("dependence", dataset.name, "--labels", "label", "--features", small_bert)
    assert [job.state().status for job in list_jobs("embed")] == ["done"]
    width = transformers.AutoConfig.from_pretrained(small_bert).hidden_size
    assert features(dataset, small_bert).shape == (300, width)
    assert found["vectors"] != cli("dependence", dataset.name, "--labels", "label")["vectors"]


def test_synth_idn_depends_on_the_text_and_uniform_noise_does_not():
    idn, uniform = (
        analyse_dependence("demo", f"{k}:0.3").permutation for k in ("synth-idn", "uniform")
    )
    assert idn.p < 0.001
    assert uniform.p > 0.05


@pytest.mark.long
def test_a_job_replaces_the_first_map_with_umap(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # Compiling takes a minute on a new install.
    dataset = add(demo_frame(50))
    assert map_of(dataset, "tfidf").projection == "PCA"
    assert queue.wait(start_umap(dataset, "tfidf")).status == "done"
    found = map_of(dataset, "tfidf")
    assert (found.projection, start_umap(dataset, "tfidf")) == ("UMAP", None)
    assert trustworthiness(features(dataset, "tfidf"), found.places) > 0.7
