import copy
import json
import pickle

from pydantic import BaseModel

from noisyag_core.notes import Note, StoredNote, restored, said

NOTE = Note("Too few.", terminal="Raise --trusted.", page="Raise “Trusted rows”.")


def test_each_view_gets_its_own_remedy():
    assert said(NOTE, "page") == "Too few. Raise “Trusted rows”."
    assert said(NOTE, "python") == NOTE == "Too few. Raise --trusted."


def test_a_note_keeps_its_remedies_when_it_is_copied_or_stored():
    class Header(BaseModel):
        notes: tuple[StoredNote, ...]

    header = Header(notes=(NOTE, "Plain."))
    read = Header.model_validate_json(header.model_dump_json()).notes
    assert read == (NOTE, "Plain.")
    for again in (read[0], copy.deepcopy(NOTE), pickle.loads(pickle.dumps(NOTE))):
        assert said(again, "page") == "Too few. Raise “Trusted rows”."
    assert json.dumps([NOTE]) == '["Too few. Raise --trusted."]'


def test_a_note_that_was_stored_with_a_code_still_shows():
    note = restored({"code": "labels.ties", "fields": {"count": 2}, "text": "As it was."})
    assert note == said(note, "page") == "As it was."
