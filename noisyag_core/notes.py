"""Notes: what computing code has to say, as a code and its fields. `views` finds the words."""

from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, Self

Voice = Literal["terminal", "page", "python"]


@dataclass(frozen=True)
class Remedied:
    """A cause, and its remedy for each view: a flag, a page's control or an argument.

    Python takes the terminal's remedy unless it has its own.
    """

    cause: str
    terminal: str = ""
    page: str = ""
    python: str = ""

    def said(self, voice: Voice) -> str:
        remedy = (self.python or self.terminal) if voice == "python" else getattr(self, voice)
        return f"{self.cause} {remedy}".strip()


class Note(str):
    """A `code` and its `fields`. As a string it is the terminal's sentence, which JSON holds too.

    The code `AREA.NAME` is put into words by the function `NAME` of `views/sentences/AREA.py`,
    which takes the fields and returns a string or a `Remedied`.

    Example:
        >>> Note("labels.ties", count=39)
        'Broke 39 ties at random.'
    """

    code: str
    fields: dict[str, Any]
    _words: Remedied

    def __new__(cls, code: str, /, **fields: Any) -> Self:
        area, name = code.split(".")
        words = resolve_name(f"noisyag_core.views.sentences.{area}:{name}")(**fields)
        words = words if isinstance(words, Remedied) else Remedied(words)
        note = super().__new__(cls, words.said("terminal"))
        note.code, note.fields, note._words = code, fields, words
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Note, self.code, **self.fields), ()


def said(note: str, voice: Voice) -> str:
    """A note in one view's words. Plain text, such as a dataset's credit, is the same in all."""
    return note._words.said(voice) if isinstance(note, Note) else note


def stored(note: str) -> str | dict[str, Any]:
    """A note as JSON holds it, with its sentence for a release that lacks the code."""
    if not isinstance(note, Note):
        return note
    return {"code": note.code, "fields": note.fields, "text": str(note)}


def restored(content: str | dict[str, Any]) -> str:
    if isinstance(content, str):
        return content
    try:
        return Note(content["code"], **content["fields"])
    except (ImportError, AttributeError, TypeError):
        return content["text"]


class _AsStored:
    @staticmethod
    def __get_pydantic_core_schema__(*_: object) -> Any:
        from pydantic_core import core_schema

        writer = core_schema.plain_serializer_function_ser_schema(stored)
        return core_schema.no_info_plain_validator_function(restored, serialization=writer)


StoredNote = Annotated[str, _AsStored]
"""The type of a note in a pydantic model. Its fields must be of JSON's types."""
