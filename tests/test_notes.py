import ast
import copy
import inspect
import json
import pickle
from pathlib import Path
from pkgutil import resolve_name

from pydantic import BaseModel

import noisyag_core
from noisyag_core.notes import Note, Remedied, StoredNote, restored

PACKAGE = Path(noisyag_core.__file__).parent


def test_every_note_has_words_that_take_its_fields():
    calls = [
        node
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Note"
        if isinstance(node.args[0], ast.Constant)
    ]
    assert calls
    for call in calls:
        words = resolve_name("noisyag_core.views.sentences." + call.args[0].value.replace(".", ":"))
        fields = {each.arg: None for each in call.keywords}
        if None not in fields:
            inspect.signature(words).bind(**fields)


def test_each_view_gets_its_own_remedy():
    words = Remedied("Too few.", terminal="Raise --trusted.", page="Raise “Trusted rows”.")
    assert words.said("page") == "Too few. Raise “Trusted rows”."
    assert words.said("python") == words.said("terminal") == "Too few. Raise --trusted."


def test_a_note_keeps_its_code_when_it_is_copied_or_stored():
    class Header(BaseModel):
        notes: tuple[StoredNote, ...]

    note = Note("labels.ties", count=2)
    read = Header.model_validate_json(Header(notes=(note, "Plain.")).model_dump_json()).notes
    assert read == (note, "Plain.")
    for again in (read[0], copy.deepcopy(note), pickle.loads(pickle.dumps(note))):
        assert (again.code, again.fields) == ("labels.ties", {"count": 2})
    assert json.dumps([note]) == '["Broke 2 ties at random."]'
    assert restored({"code": "gone.since", "fields": {}, "text": "As it was."}) == "As it was."
