"""Tie-breaks, flips and splits follow ids."""

import numpy as np
import pytest
from helpers import add, crowd, demo_frame
from scipy import stats

from noisyag_core.labels.label_sets import label_set
from noisyag_core.runs.launch import draft
from noisyag_core.stats.seeds import KeyedStream, keys_of, mixed
from noisyag_core.training.config import TrainConfig


def labels_by(column, dataset, name, seed=0):
    names = dataset.class_names(label_set(dataset, name, seed).labels)
    return dict(zip(dataset.items[column], names, strict=True))


def votes():
    frame, truth = crowd(300, [0.5, 0.6, 0.7], 3, 1)
    return frame.assign(gold=truth[frame["item"]], text="story " + frame["item"].astype(str))


def test_the_mixer_is_splitmix64():
    """The generator's published first outputs from the state 0."""
    states = np.arange(1, 3, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    assert mixed(states).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_keyed_draws_are_uniform_and_independent():
    keys = keys_of(np.arange(20_000).astype(str))
    draws = np.vstack([KeyedStream(seed, ("a",), keys).random((2, len(keys))) for seed in (0, 1)])
    assert all(stats.kstest(layer, "uniform").pvalue > 0.001 for layer in draws)
    assert abs(np.corrcoef([*draws, np.roll(draws[0], 1)]) - np.eye(5)).max() < 0.03


@pytest.mark.slow
@pytest.mark.parametrize("known_by", ["item", "text"])
def test_sorting_or_growing_a_file_changes_no_label(known_by):
    frame = votes() if known_by == "item" else votes().drop(columns="item")
    whole, shuffled = add(frame), add(frame.sample(frac=1, random_state=1))
    part = add(frame[frame["text"] > "story 2"])
    for name in ("med", "worst", "random", "uniform:0.4", "single-flip:0.3"):
        drawn = labels_by(known_by, whole, name)
        assert labels_by(known_by, shuffled, name) == drawn
        assert labels_by(known_by, part, name).items() <= drawn.items()
        assert labels_by(known_by, whole, name, seed=1) != drawn
    assert labels_by(known_by, shuffled, "ntm:med") == labels_by(known_by, whole, "ntm:med")


@pytest.mark.parametrize(
    "settings",
    [{"method": "sent", "trusted": 60}, {"kind": "self-train", "method": "sent", "labelled": 40}],
)
def test_sorting_a_file_moves_no_item_between_splits(settings):
    def splits(frame):
        dataset = add(frame)
        plan = draft(TrainConfig(data=dataset.name, labels="label", **settings)).plan
        rows = {**plan.parts, "select": plan.dev_select, "eval": plan.dev_eval}
        return {name: {*dataset.items["item"][each]} for name, each in rows.items()}

    frame = demo_frame(700)
    assert splits(frame) == splits(frame.sample(frac=1, random_state=0))
