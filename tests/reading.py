"""Simulated labels, and reading them without storing anything."""

import json

import numpy as np
import pandas as pd
import pytest

from noisyag_core.importing.importer import Importer
from noisyag_core.importing.spec import Question
from noisyag_core.notes import said

CLASSES = np.array(["billing", "login", "shipping"])


def tickets(items=60, annotators=("ana", "ben", "cy"), wrong=0.25, seed=0):
    """A wide table, and the truth."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=items)
    frame = pd.DataFrame({"id": [f"t{n}" for n in range(items)]})
    frame["text"] = [f"ticket number {n}" for n in range(items)]
    for name in annotators:
        frame[name] = CLASSES[(truth + (rng.random(items) < wrong) * rng.integers(1, 3, items)) % 3]
    return frame, CLASSES[truth]


def long(wide):
    return wide.melt(["id", "text"], var_name="annotator", value_name="label")


def read_all(source, earlier=None, **given):
    sources = source if isinstance(source, list) else [source]
    return Importer(sources, earlier=earlier).datasets("read", given)


def asked(source, **given):
    """The cause of the question that a source raises, and what each choice then gives."""
    with pytest.raises(Question) as raised:
        read_all(source, **given)
    question = raised.value
    return question.cause, [[*answered(source, given | c.options)] for c in question.choices]


def answered(source, given):
    """The datasets, with the likeliest answer to any further question."""
    try:
        return read_all(source, **given)
    except Question as question:
        return answered(source, given | question.choices[0].options)


def read(source, **given):
    [dataset] = read_all(source, **given)
    return dataset


def notes(dataset):
    return " ".join(said(note, "terminal") for note in dataset.notes)


def saved(file, content):
    """Write text as it is, and records as JSON Lines."""
    file.parent.mkdir(exist_ok=True)
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    file.write_text(text, "utf-8")
    return file
