"""A label set is called what it is."""

import pytest
from helpers import add, crowd

from noisyag_core import analyse_noise
from noisyag_core.labels.label_sets import default_label_set, label_set, label_set_names


@pytest.mark.parametrize("accuracies", [[0.8], [0.8, 0.9, 0.7]])
def test_labels_that_never_meet_are_no_majority_vote(accuracies):
    frame = crowd(60, accuracies * 2, 3, 0)[0]
    if len(accuracies) == 1:
        frame["annotator"] = "ann"
    dataset = add(frame.assign(gold=frame["label"].to_numpy()[::-1]))
    assert "med" not in label_set_names(dataset)
    for name in (default_label_set(dataset), "med", "majority", "ntm:med"):
        assert "majority" not in analyse_noise(dataset, name).finding
    assert (label_set(dataset, "med").labels >= 0).all()


def test_labels_that_meet_are_one():
    assert default_label_set(add(crowd(60, [0.8, 0.9, 0.7], 3, 1)[0])) == "med"
