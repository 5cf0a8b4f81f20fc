import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, recall_score

from noisyag_core.stats.scores import calibration_error, macro_f1, recalls


@pytest.mark.filterwarnings("ignore:::sklearn")
@given(st.integers(0, 999), st.integers(1, 30), st.booleans())
def test_against_scikit_learn(seed, rows, weighted):
    rng = np.random.default_rng(seed)
    chances, gold = rng.dirichlet(np.ones(5), rows), rng.integers(5, size=rows)
    weights = rng.uniform(1, 9, rows) if weighted else None
    given = {"y_true": gold, "y_pred": chances.argmax(1), "sample_weight": weights}
    assert macro_f1(chances, gold, weights) == pytest.approx(f1_score(**given, average="macro"))
    expected = recall_score(**given, labels=range(5), average=None, zero_division=np.nan)
    assert recalls(chances, gold, weights) == pytest.approx(expected, nan_ok=True)


def test_calibration_error_by_hand():
    chances, gold = np.array([[0.9, 0.1], [0.1, 0.9], [0.55, 0.45], [1, 0]]), np.zeros(4, int)
    assert calibration_error(chances, gold) == pytest.approx((2 * 0.4 + 0.45 + 0) / 4)
    weighted = calibration_error(chances, gold, np.array([9, 1, 2, 8]))
    assert weighted == pytest.approx((0 + 2 * 0.45 + 0) / 20)
