"""What a user can say about an import, and how to ask for what they have not said."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, cast, get_args

from noisyag_core.errors import InputError
from noisyag_core.results import plain
from noisyag_core.wording import listed, quoted

Layout = Literal["wide", "one-hot", "counts", "annotator-question", "question-annotator"]
DateOrder = Literal["day-first", "month-first"]
GoldIs = Literal["random", "targeted"]
_CHOICES = {"layout": Layout, "dates": DateOrder, "gold_is": GoldIs}


class Choices(TypedDict, total=False):
    """The keyword arguments of `add_dataset`, which describes them."""

    separator: str
    layout: Layout
    question: str
    multi_label: str
    time: str
    dates: DateOrder
    missing: Sequence[str]
    rename: Mapping[str, str]
    classes: Sequence[str]
    ordered: bool
    rename_annotators: Mapping[str, str]
    models: Sequence[str]
    gold_is: GoldIs


class Options(Choices, total=False):
    """All that was said, in JSON's types. A key that is absent is left to be worked out."""

    encoding: str
    sheet: str
    text: str
    gold: str
    item: str
    labels: Sequence[str]
    annotator: str
    label: str
    known_labels: Sequence[str]
    """Those of multi-label data so far, which an update answers even if it never uses them."""


def checked(given: Mapping[str, Any]) -> Options:
    """The options without those that are `None`. One name may stand for a list of one."""
    options = {name: value for name, value in given.items() if value is not None}
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"An import has no option {listed(sorted(unknown))}.")
    for name in options.keys() & {"labels", "missing", "classes", "models"}:
        values = options[name]
        options[name] = [str(v) for v in ([values] if isinstance(values, str | int) else values)]
    for name in options.keys() & {"rename", "rename_annotators"}:
        options[name] = {
            str(old): "" if new is None else str(new) for old, new in options[name].items()
        }
    for name in options.keys() & _CHOICES.keys():
        if options[name] not in (allowed := get_args(_CHOICES[name])):
            raise InputError(
                f"{quoted(options[name])} is no choice for {flag(name)}. Use {listed(allowed)}."
            )
    return cast(Options, plain(options))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(**options: str | Sequence[str]) -> str:
    """Options as they are typed, between backticks. A page turns these into its own words."""
    typed = []
    for name, value in options.items():
        if not isinstance(value, str):
            value = ",".join('"' + v.replace('"', '""') + '"' if "," in v else v for v in value)
        joint = "=" if value.startswith("-") else " "
        typed.append(flag(name) + joint + (shlex.quote(value) if value else '""'))
    return f"`{' '.join(typed)}`"


class Doubt(InputError):
    """The data can be read in several ways.

    Attributes:
        cause: What was seen.
        answers: Each way to read it, in words, with the options that choose it.
    """

    def __init__(self, cause: str, answers: Mapping[str, Mapping[str, Any]]) -> None:
        ways = (f"{way}: pass {as_flags(**options)}." for way, options in answers.items())
        super().__init__(" ".join([cause, *ways]))
        self.cause, self.answers = cause, answers


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The role of each column. `None` leaves a role to be found, and "" says that none has it.

    A wide table has a column for each annotator, listed in `labels`. A long table has a row for
    each label, with the columns `annotator` and `label`. With `annotator`, each of `labels` is
    a question.
    """

    text: str | None = None
    gold: str | None = None
    item: str | None = None
    labels: Sequence[str] | None = None
    annotator: str | None = None
    label: str | None = None
