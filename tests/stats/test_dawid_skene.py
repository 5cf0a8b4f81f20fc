import numpy as np
import pytest

from benchmarks.crowds import as_dataset, crowd, rules
from noisyag_core.stats import dawid_skene


def by_the_docstring(table, is_rule):
    """The module's equations in plain loops, for votes in which every item is fitted."""
    labels = table.pivot(index="item", columns="annotator", values="label").to_numpy()
    classes = table["label"].max() + 1
    gave = labels[..., None] == np.arange(classes)  # Items, annotators, labels.
    posterior = gave.sum(1) / gave.sum((1, 2))[:, None]
    while True:
        counts = np.einsum("iay,ik->ayk", gave, posterior)
        right = np.trace(counts, axis1=1, axis2=2)
        crowd_accuracy = (right.sum() + 1) / (counts.sum() + 2)
        joint = np.tile(1 + posterior.sum(0), (len(labels), 1))
        for annotator, own in enumerate(counts):
            voted = gave[:, annotator].any(1, keepdims=True)
            if is_rule:
                fires = (own.sum(0) + 0.5) / (posterior.sum(0) + 1)
                joint *= np.where(voted, fires, 1 - fires)
                continue
            accuracy = (right[annotator] + 2 * crowd_accuracy) / (own.sum() + 2)
            prior = np.where(np.eye(classes), accuracy, (1 - accuracy) / (classes - 1))
            joint *= np.where(voted, gave[:, annotator] @ ((own + 2 * prior) / (own.sum(0) + 2)), 1)
        last, posterior = posterior, joint / joint.sum(1, keepdims=True)
        if np.abs(posterior - last).sum(1).mean() < dawid_skene.TOLERANCE:
            return posterior


@pytest.mark.parametrize("is_rule", [False, True])
def test_the_fit_is_the_docstring_s(is_rule):
    table = (
        rules(0, [0.8] * 8, items=1000) if is_rule else crowd(0, [0.5, 0.7, 0.8, 0.9], items=150)
    )
    model = dawid_skene.fit(as_dataset(table).votes())
    joint = np.exp(model.log_joint(model.answers))
    assert joint / joint.sum(1, keepdims=True) == pytest.approx(by_the_docstring(table, is_rule))
