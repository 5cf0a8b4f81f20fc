"""Messages whose remedy differs between a terminal, a page and Python, and how they are stored."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeVar

Voice = Literal["terminal", "page", "python"]
Message = TypeVar("Message", bound=Callable[..., Any])

VERDICTS: list[Callable[..., Any]] = []
"""Every message that is marked as a `verdict`."""


class Note(str):
    """A cause, with its remedy for each view: a flag, a page's control or an argument.

    As a string it is the terminal's sentence, which JSON holds too. Python takes the terminal's
    remedy unless it has its own.

    Example:
        >>> note = Note("Too few rows.", terminal="Raise --trusted.", page="Raise “Trusted rows”.")
        >>> note, said(note, "page")
        ('Too few rows. Raise --trusted.', 'Too few rows. Raise “Trusted rows”.')
    """

    sentences: dict[str, str]

    def __new__(cls, cause: str, terminal: str = "", page: str = "", python: str = "") -> Self:
        remedies = {"terminal": terminal, "page": page, "python": python or terminal}
        sentences = {voice: f"{cause} {remedy}".strip() for voice, remedy in remedies.items()}
        note = super().__new__(cls, sentences["terminal"])
        note.sentences = sentences
        return note


def verdict(message: Message) -> Message:
    """Mark a message that advises, accuses, names a winner or claims an effect.

    People act on these, so `benchmarks/verdicts` holds each of them to a hidden truth.
    """
    VERDICTS.append(message)
    return message


def said(note: str, voice: Voice) -> str:
    """Return a message in one view's words. A plain sentence is the same in all of them."""
    return note.sentences[voice] if isinstance(note, Note) else note


def stored(note: str) -> str | dict[str, str]:
    """Return a message as a stored JSON file holds it."""
    if not isinstance(note, Note):
        return note
    return {"text": str(note), "page": said(note, "page"), "python": said(note, "python")}


def restored(content: str | dict[str, Any]) -> str:
    """Return the message that was stored. A view with no sentence of its own shows the `text`."""
    if isinstance(content, str):
        return content
    text = content["text"]
    return Note("", text, content.get("page", text), content.get("python", text))


class _AsStored:
    """Tells pydantic to write a message with `stored`, and to read it with `restored`."""

    @staticmethod
    def __get_pydantic_core_schema__(*_: object) -> Any:
        from pydantic_core import core_schema

        writer = core_schema.plain_serializer_function_ser_schema(stored)
        return core_schema.no_info_plain_validator_function(restored, serialization=writer)


StoredNote = Annotated[str, _AsStored]
"""The type of a message in a pydantic model."""
