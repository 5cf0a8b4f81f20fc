"""An import's messages in the words of the Data page, which has controls and no flags."""

import re
import shlex

CONTROLS = {
    "text": "Text",
    "gold": "Gold",
    "item": "Item id",
    "annotator": "Annotator",
    "label": "Labels",
    "labels": "Labels",
    "layout": "Layout",
    "question": "Question",
    "multi_label": "Several labels, joined by",
    "time": "Time",
    "dates": "Order of dates",
    "missing": "No label",
    "rename": "Rename or merge a class",
    "classes": "Classes in order",
    "ordered": "The classes are a scale",
    "rename_annotators": "Rename or merge an annotator",
    "models": "Models",
    "gold_is": "Gold was chosen",
    "separator": "Separator",
    "encoding": "Encoding",
    "sheet": "Sheet",
}
LAYOUTS = {
    "wide": "Each column holds labels",
    "one-hot": "Each column marks a class",
    "counts": "Each column counts a class's votes",
    "annotator-question": "Named annotator_question",
    "question-annotator": "Named question_annotator",
}
NONE = "(none)"
_NAMES = "|".join(sorted((name.replace("_", "-") for name in CONTROLS), key=len, reverse=True))
_FLAGS = re.compile(rf"(?:\b([Pp]ass|give) )?`(--(?:{_NAMES})[ =][^`]*)`|(?<![\w'-])--({_NAMES})\b")


def in_page_words(message: str) -> str:
    return _FLAGS.sub(_reworded, message)


def _reworded(match: re.Match[str]) -> str:
    verb, typed, bare = match.groups()
    if bare:
        return _control(bare)
    try:
        words = [p for w in shlex.split(typed) for p in (w.split("=", 1) if w[:2] == "--" else [w])]
        pairs = [
            (_control(f[2:]), _value(f, v)) for f, v in zip(words[::2], words[1::2], strict=True)
        ]
    except (ValueError, KeyError):  # A user's text that only looks like ours.
        return match[0]
    if verb:
        settings = " and ".join(f"{control} to {value}" for control, value in pairs)
        return f"{'Set' if verb == 'Pass' else 'set'} {settings}"
    return " and ".join(f"{control} ({value})" for control, value in pairs)


def _control(flag: str) -> str:
    return f"“{CONTROLS[flag.replace('-', '_')]}”"


def _value(flag: str, value: str) -> str:
    if flag.startswith("--rename"):
        old, _, new = value.rpartition("=")
        return f"'{old}' to {f'{new!r}' if new else NONE}"
    return f"'{LAYOUTS[value] if flag == '--layout' else value}'" if value else NONE
