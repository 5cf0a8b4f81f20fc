"""An array, a .npy file or a list column as features."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import add, demo_frame
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from noisyag_core import InputError
from noisyag_core.data import vectors
from noisyag_core.data.own_vectors import vectors_in

POINTS = np.random.default_rng(0).normal(size=(40, 6))
UNIT = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def dataset():
    return add(demo_frame(40))


def saved(array, path):
    np.save(path, array)
    return path


def test_every_form_gives_the_same_features(dataset, tmp_path):
    by_item = pd.DataFrame(POINTS, pd.Index(dataset.items["item"], name="item"))
    file, before = saved(POINTS, tmp_path / "my points.npy"), POINTS.copy()
    forms = [POINTS, np.asfortranarray(POINTS), POINTS.tolist(), pd.DataFrame(POINTS)]
    for form in [*forms, pd.Series([*POINTS]), by_item[::-1], file, str(file)]:
        assert vectors.features(dataset, form) == pytest.approx(UNIT, abs=1e-6)
    assert np.array_equal(POINTS, before)
    with_column = replace(dataset, vectors={"embedding": POINTS})
    assert vectors.features(with_column, "embedding") == pytest.approx(UNIT, abs=1e-6)
    reduced = vectors.features(dataset, sparse.csr_array(POINTS))
    assert reduced @ reduced.T == pytest.approx(UNIT @ UNIT.T, abs=1e-5)


def test_a_name_follows_the_content(dataset, tmp_path):
    first = vectors.named(dataset, saved(POINTS, tmp_path / "points.npy"))
    assert vectors.named(dataset, first) == vectors.named(dataset, tmp_path / "points.npy") == first
    second = vectors.named(dataset, saved(-POINTS, tmp_path / "points.npy"))
    assert vectors.feature_key(first) != vectors.feature_key(second)
    assert vectors.features(dataset, second) == pytest.approx(-vectors.features(dataset, first))
    assert {first, second} < {*vectors.offered(dataset)}
    with pytest.raises(InputError, match="give them again"):
        vectors.features(add(demo_frame(41)), first)


def test_own_vectors_need_no_texts():
    bare, points = add(demo_frame(40).drop(columns="text")), POINTS.copy()
    points[3] = 0
    name = vectors.named(bare, points)
    assert np.flatnonzero(~vectors.covered(bare, name)).tolist() == [3]
    assert vectors.offered(bare) == [name]


BAD = {
    r"shape \(39, 6\).* 40 items": POINTS[1:],
    r"shape \(40,\)": POINTS[:, 0],
    r"shape \(\)": None,
    "two columns": POINTS[:, :1],
    "NaN or infinity, first in row 7": np.where(POINTS[7, 2] == POINTS, np.nan, POINTS),
    "no table of numbers": [["a", "b"]] * 40,
    "no row, or several": pd.DataFrame(POINTS, pd.Index(["x"] * 40, name="item")),
    "Cannot open": "missing.npy",
    "Name the features": " ",
}


@pytest.mark.parametrize("cause", BAD)
def test_wrong_vectors_are_refused_by_cause(dataset, cause):
    with pytest.raises(InputError, match=cause):
        vectors.features(dataset, BAD[cause])


def test_a_pickle_and_a_cut_off_file_are_refused(dataset, tmp_path):
    pickled = saved(POINTS.astype(object), tmp_path / "pickled.npy")
    cut = saved(POINTS, tmp_path / "cut.npy")
    cut.write_bytes(cut.read_bytes()[:-8])
    for file in (pickled, cut):
        with pytest.raises(InputError, match=r"not a whole \.npy file"):
            vectors.features(dataset, file)


@given(arrays(np.float32, (3, 4), elements=st.floats(-100, 100, width=32)))
def test_lists_are_read_however_they_were_written(array):
    for cells in (array, array.tolist(), map(str, array.tolist()), map(str, array)):
        assert vectors_in(cells) == pytest.approx(array, abs=1e-5)


@pytest.mark.parametrize(
    "cells", [[], ["12"], [[1]], ["[a, b]"], [[1, 2], [1, 2, 3]], [[1, 2], None], ["[1 ... 2]"]]
)
def test_other_columns_are_no_vectors(cells):
    assert vectors_in(cells) is None
