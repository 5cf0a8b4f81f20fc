from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import add
from hypothesis import given
from hypothesis import strategies as st

from noisyag_core import Dataset, InputError
from noisyag_core.data.slices import MOST_SLICES, slice_by, slice_columns


def with_column(values, name="c"):
    """One item with one label for each value."""
    rows = np.arange(len(values))
    return Dataset(
        name="sliced",
        classes=("x",),
        items=pd.DataFrame({"item": rows.astype(str), "text": "", "gold": -1}),
        annotators=("a",),
        annotations=pd.DataFrame({"row": rows, "annotator": 0, "label": 0}),
        slices=pd.DataFrame({name: values}),
    )


def named(slices):
    return [slices.names[code] for code in slices.of_items]


def test_names_sort_as_people_count_and_a_blank_is_a_slice():
    slices = slice_by(with_column(["week 10", "week 2", "", " week 2"], "Week"), "week")
    assert (slices.column, slices.names) == ("Week", ("week 2", "week 10", "(empty)"))
    assert named(slices) == ["week 10", "week 2", "(empty)", "week 2"]
    assert slices.in_order
    assert not slice_by(with_column(["mail", "chat"]), "c").in_order


@pytest.mark.parametrize(
    ("days", "every", "periods"),
    [(1, "hour", 24), (13, "day", 13), (21, "week", 3), (365, "month", 13)],
)
def test_the_period_suits_the_span(days, every, periods):
    times = pd.date_range("2026-01-07", periods=24 * days, freq="h")  # From a Wednesday.
    slices = slice_by(with_column(times), "c")
    assert (slices.every, len(slices.names)) == (every, periods)
    assert slices.names[0].startswith("2026-01")


def test_times_written_as_text_are_cut_like_times():
    times = pd.date_range("2026-01-07", periods=21).strftime("%Y-%m-%dT%H:%M:%SZ")
    assert slice_by(with_column(times), "c").names == ("2026-01-07", "2026-01-14", "2026-01-21")
    assert slice_by(with_column(times), "c", "month").names == ("2026-01",)


def test_measurements_fall_into_ranges_and_numbered_batches_do_not():
    assert slice_by(with_column(np.arange(20) / 2), "c").names[::4] == ("0 to 1.5", "8 to 9.5")
    assert len(slice_by(with_column([str(n) for n in range(20)]), "c").names) == 20


def test_the_rarest_of_many_values_are_put_together():
    slices = slice_by(with_column([f"site {n}x" for n in range(300)] + ["usual"] * 5), "c")
    assert len(slices.names) == MOST_SLICES
    assert slices.names[-2:] == ("usual", "(other)")


def test_an_item_belongs_to_the_period_of_its_first_label():
    frame = pd.DataFrame({"item": [1, 1, 2], "annotator": ["a", "b", "a"], "label": "x"})
    times = pd.DataFrame({"time": pd.to_datetime(["2026-01-02", "2026-01-01", None])})
    dataset = replace(add(frame), annotation_slices=times, columns={"Created": "time"})
    slices = slice_by(dataset, "created")
    assert named(slices) == ["2026-01-01", "(empty)"]
    assert slices.of_labels.tolist() == [1, 0, 2]
    assert slice_columns(dataset) == ["time"]


def test_an_unknown_column_or_period_names_the_choices():
    dataset = with_column(["a", "b"], "source")
    with pytest.raises(InputError, match=r"no column 'sauce'.*'source'"):
        slice_by(dataset, "sauce")
    with pytest.raises(InputError, match="'week'"):
        slice_by(dataset, "source", "fortnight")


@pytest.mark.slow
@given(st.lists(st.text(max_size=8), min_size=1, max_size=30) | st.lists(st.floats(), min_size=1))
def test_every_item_is_in_one_slice_and_no_slice_is_empty(values):
    slices = slice_by(with_column(values), "c")
    assert len(set(slices.names)) == len(slices.names)
    assert set(slices.of_items) == set(range(len(slices.names)))
