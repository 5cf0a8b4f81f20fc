"""Showing text. Whatever may hold a user's words goes through `say`, which never reads markup."""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

import streamlit as st

from noisyag_core.errors import InputError, JobError
from noisyag_core.notes import said

Tone = Literal["plain", "finding", "heading", "listed", "note", "problem", "success", "passage"]
"""`listed` heads the texts behind a mark. Like a `success` or a `problem`, it is scrolled into view
when it answers a click."""
_MARKUP = re.compile(r"[^\w ,'()/:·→.-]|(?<![^\W_])_|_(?![^\W_])|--|:.*:|//|\.[^\d ]")


def say(text: str, tone: Tone = "plain") -> None:
    role = ' role="alert"' if tone == "problem" else ""
    st.html(f'<p class="said {tone}"{role}>{html.escape(said(text, "page"))}</p>')


def literal(text: str) -> str:
    """Protect a user's words in a button's label, which Streamlit reads as Markdown."""
    return f"`{' '.join(text.replace('`', '’').split())}`" if _MARKUP.search(text) else text


def say_marked(title: str, stretches: Iterable[tuple[str, bool]]) -> None:
    """Show a titled line with some stretches highlighted. An empty stretch shows as a gap."""
    parts = [
        f"<mark>{html.escape(text) or '&nbsp;'}</mark>" if marked else html.escape(text)
        for text, marked in stretches
    ]
    st.html(f'<p class="said passage titled"><b>{html.escape(title)}</b>{"".join(parts)}</p>')


def notes(lines: Iterable[str]) -> None:
    if text := " ".join(dict.fromkeys(said(line, "page") for line in lines)):
        say(text, "note")


@contextmanager
def explained() -> Iterator[None]:
    """Show an error that is meant for the user in place of the rest of the block."""
    try:
        yield
    except (InputError, JobError) as error:
        say(error.said("page"), "problem")
    except OSError as error:
        say(f"{error}. Check the workspace's permissions and the free space.", "problem")


def how_to_read(markdown: str, asides: Iterable[str] = ()) -> None:
    """End a page with its method, folded away. The `asides` about this result come first."""
    with st.expander("How to read this", icon=":material/school:"):
        notes(asides)
        st.markdown(markdown)
