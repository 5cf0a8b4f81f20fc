"""One project of a real Label Studio gives the same dataset in each of its export formats."""

import pytest
from helpers import add, content

from noisyag_core import Columns, InputError

FORMATS = ["JSON", "JSON_MIN", "CSV"]
TOPICS = ["Money", "Sport", "World"]
CHOICES = "".join(f'<Choice value="{topic}"/>' for topic in TOPICS)
CONTROLS = (
    f'<Choices name="topic" toName="text">{CHOICES}</Choices>'
    f'<Taxonomy name="desk" toName="text"><Choice value="News">{CHOICES}</Choice></Taxonomy>'
    '<Rating name="stars" toName="text"/><TextArea name="remark" toName="text"/>'
)
TEXTS = [f'Story {n}, a "long" one;\nits second line' for n in range(13)]
SAID = {(n, who): (n + (who == "2" and n % 4 == 0)) % 3 for n in range(12) for who in ("1", "2")}
"""Each item's answers. The annotators differ on one item in four, and nobody has the last."""


@pytest.fixture(scope="module")
def exports(studio, tmp_path_factory):
    project = studio.project(CONTROLS)
    data = [
        {"text": text, "item": f"-x{n}", "label": TOPICS[n % 3], "meta": {"batch": n // 7}}
        for n, text in enumerate(TEXTS)
    ]
    tasks = project.add_tasks([{"data": fields} for fields in data])
    project.annotate(tasks[0], "first", {"topic": {"choices": ["World"]}})  # Replaced below.
    project.annotate(tasks[1], "first", {}, was_cancelled=True)
    for (n, who), code in SAID.items():
        answers = {
            "topic": {"choices": [TOPICS[code]]},
            "desk": {"taxonomy": [["News", TOPICS[code]]]},
            "stars": {"rating": code + 1},
            **({"remark": {"text": [f"a hard one, number {n}"]}} if n % 5 == 0 else {}),
        }
        project.annotate(tasks[n], {"1": "first", "2": "second"}[who], answers, lead_time=n + 0.5)
    folder = tmp_path_factory.mktemp("exports")
    return {kind: project.export(kind, folder) for kind in FORMATS}


@pytest.mark.parametrize("kind", FORMATS)
def test_several_answers_are_asked_about(exports, kind):
    with pytest.raises(InputError, match="Several columns could hold the label") as asked:
        add(exports[kind])
    assert all(f"'{name}'" in str(asked.value) for name in ("topic", "desk", "stars"))
    assert "'label'" not in str(asked.value)


@pytest.mark.parametrize(
    ("control", "classes"), [("topic", TOPICS), ("desk", TOPICS), ("stars", ["1", "2", "3"])]
)
def test_every_format_gives_what_was_answered(exports, control, classes):
    items = {(f"-x{n}", text, None) for n, text in enumerate(TEXTS)}
    labels = {(f"-x{n}", who, classes[code]) for (n, who), code in SAID.items()}
    datasets = [add(file, columns=Columns(label=control)) for file in exports.values()]
    for dataset in datasets:
        assert content(dataset) == (items, labels)
        assert dataset.digest == datasets[0].digest
        assert dataset.slices["meta.batch"].tolist() == [str(n // 7) for n in range(13)]
        assert dataset.annotation_slices["seconds"].tolist() == [n + 0.5 for n, _ in SAID]
        assert dataset.annotation_slices["time"].equals(datasets[0].annotation_slices["time"])
        assert "'remark'" in " ".join(dataset.notes)
