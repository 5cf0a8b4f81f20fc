"""Simulated labels, and reading them without storing anything."""

import json

import numpy as np
import pandas as pd

from noisyag_core.importing.add import assemble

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


def read_all(source, **given):
    return assemble(source if isinstance(source, list) else [source], "read", given)


def read(source, **given):
    [dataset] = read_all(source, **given)
    return dataset


def notes(dataset):
    return " ".join(dataset.notes)


def saved(file, content):
    """Write text as it is, and records as JSON Lines."""
    file.parent.mkdir(exist_ok=True)
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    file.write_text(text, "utf-8")
    return file
