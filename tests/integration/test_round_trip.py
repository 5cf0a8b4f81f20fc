"""Items sent to a real Label Studio by `relabel` come back under their own ids."""

import json
from xml.etree import ElementTree

import pytest
from helpers import content

from noisyag_core import load_dataset
from noisyag_core.data.tasks import labelling_interface

CONTROLS = '<Choices name="label" toName="text"><Choice value="A"/><Choice value="B"/></Choices>'


def answer(project, task, user, label):
    project.annotate(task, user, {"label": {"choices": [label]}}, ground_truth=False)


@pytest.mark.parametrize("kind", ["JSON", "JSON_MIN", "CSV"])
@pytest.mark.parametrize("where", ["same project", "new project"])
def test_relabelled_items_keep_their_ids(studio, cli, tmp_path, kind, where):
    project, name = studio.project(CONTROLS), f"{kind}-{where.split()[0]}"
    texts = [{"data": {"text": f'Café "{n}", on\ntopic {"AB"[n % 2]}'}} for n in range(12)]
    for n, task in enumerate(project.add_tasks(texts)):
        answer(project, task, "first", "AB"[n % 2])
    cli("data", "add", project.export(kind, tmp_path), "--name", name)
    items, labels = content(load_dataset(name))

    file = tmp_path / "tasks.json"
    sent = cli("relabel", name, "--count", 4, "--out", file, "--format", "label-studio")["items"]
    if where == "new project":
        controls = ElementTree.fromstring(labelling_interface(load_dataset(name)))[1]
        project = studio.project(ElementTree.tostring(controls, encoding="unicode"))
    for task, label in zip(project.add_tasks(json.loads(file.read_text())), "ABBA", strict=True):
        assert str(task) not in sent
        answer(project, task, "second", label)
    flags = ["--append"] * (where == "new project")
    updated = cli("data", "update", name, project.export(kind, tmp_path), *flags)

    assert (updated["added"], updated["removed"], updated["labels"]) == (0, 0, 16)
    answers = {(item, "2", label) for item, label in zip(sent, "ABBA", strict=True)}
    assert content(load_dataset(name)) == (items, labels | answers)
