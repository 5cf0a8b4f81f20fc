"""Training sets in plain text: a label in each line, a folder or a file for each class, and
parallel files.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath

import pandas as pd

from noisyag_core.errors import InputError
from noisyag_core.importing.formats.delimited import SEPARATORS
from noisyag_core.importing.splits import part_of
from noisyag_core.importing.table import Table, Tables, from_frame, from_records
from noisyag_core.wording import quoted

_MARK = re.compile(r"(?<!\S)__label__(\S+)")
_FASTTEXT = re.compile(r"\s*__label__[^\s,;]+\s|.*\s__label__\S+\s*$")
_LONGEST_CLASS = 100


def is_fasttext(first_line: str) -> bool:
    return _FASTTEXT.match(first_line) is not None


def read_fasttext(lines: Iterable[str]) -> Table:
    """Each line is a text, with `__label__` before each of its labels."""
    return from_records(
        (number, {"text": _MARK.sub("", line).strip(), "label": _MARK.findall(line)})
        for number, line in enumerate(lines, 1)
        if line.strip()
    )


def _are_sentences(lines: Sequence[str]) -> bool:
    """Tell whether lines are running text: most have a space, and no separator is in them all."""
    is_table = any(all(sign in line for line in lines) for sign in SEPARATORS)
    return not is_table and 2 * sum(" " in line for line in lines) > len(lines)


def start_with_labels(lines: Sequence[str]) -> bool:
    """Tell whether each line is a text after one of a few words, as in `LOC:city Where is it?`."""
    words = [line.split() for line in lines if line.strip()]
    is_ragged = len({*map(len, words)}) > 1
    few_start = len({own[0] for own in words}) <= len(words) / 5
    end_in_labels = all("@" in own[-1] for own in words)
    return (
        is_ragged
        and few_start
        and not end_in_labels
        and _are_sentences([*filter(str.strip, lines)])
    )


def read_labelled_lines(lines: Iterable[str]) -> Table:
    """Each line is a label, a space and a text."""
    return from_records(
        (number, dict(zip(("label", "text"), line.strip().split(maxsplit=1), strict=False)))
        for number, line in enumerate(lines, 1)
        if line.strip()
    )


def read_class_files(texts: Mapping[PurePath, str]) -> Tables:
    """Return one table if each file lists the texts of the class that it is named after."""
    by_stem = len({path.stem for path in texts}) == len(texts)
    rows = []
    for path, text in texts.items():
        label = path.stem if by_stem else path.suffix.lstrip(".")
        own = [line.strip() for line in text.split("\n") if line.strip()]
        if part_of(path.name) or not _are_sentences(own) or is_fasttext(own[0]):
            return {}
        rows += [(line, label) for line in own]
    return {PurePath(): from_frame(pd.DataFrame(rows, columns=["text", "label"]))}


def in_class_folders(paths: Sequence[PurePath]) -> list[PurePath]:
    """Return the files that are each a text in its class's folder, if the files are laid out so."""
    depths = Counter(len(path.parts) for path in paths)
    texts = [path for path in paths if len(path.parts) == max(depths, key=depths.__getitem__)]
    classes = {path.parent.name for path in texts}
    return texts if 1 < len(classes) < len(texts) and not all(map(part_of, classes)) else []


def read_class_folders(paths: Sequence[PurePath], read: Callable[[PurePath], str]) -> Tables:
    """Return a table for each folder of classes, such as `train` and `test`."""
    records = defaultdict(list)
    for number, path in enumerate(paths, 1):
        label = path.parent.name
        record = {"id": f"{label}/{path.name}", "text": read(path).strip(), "label": label}
        records[path.parent.parent].append((number, record))
    return {folder: from_records(own) for folder, own in records.items()}


def read_parallel(texts: Mapping[PurePath, str]) -> tuple[Tables, list[PurePath]]:
    """Join files in which line n of one labels line n of another, for each split apart.

    Returns:
        The tables, which are none if no file is a list of labels, and the files that are in none.
    """
    files = {
        path: [line.strip() for line in text.rstrip().split("\n")] for path, text in texts.items()
    }
    labels = [path for path, lines in files.items() if _are_labels(lines)]
    tables, rest = {}, dict(files)
    parts = {path: part_of(path.name) or part_of(path.parent.name) for path in files}
    for path in (path for path in labels if path in rest):
        count, part = len(files[path]), parts[path]
        group = {p: rest.pop(p) for p in [*rest] if (len(files[p]), parts[p]) == (count, part)}
        if len(group) < 2:
            raise InputError(
                f"{quoted(path.name)} has {count:,} lines of labels, and no other file has as "
                "many. Give one line for each text, with no line break inside a text."
            )
        kinds = {p: "label" if p in labels else "text" for p in group}
        names = [k if [*kinds.values()].count(k) == 1 else p.name for p, k in kinds.items()]
        tables[PurePath(part or path)] = pd.DataFrame(dict(zip(names, group.values(), strict=True)))
    return {path: from_frame(frame) for path, frame in _named(tables, rest).items()}, [*rest]


def _are_labels(lines: Sequence[str]) -> bool:
    return len({*lines}) <= 0.7 * len(lines) and max(map(len, lines)) < _LONGEST_CLASS


def _named(
    frames: dict[PurePath, pd.DataFrame], rest: dict[PurePath, list[str]]
) -> dict[PurePath, pd.DataFrame]:
    """Replace class numbers with their names, if one of the other files has lines like `0 joy`."""
    for path, lines in [*rest.items()]:
        names = dict(re.findall(r"^(\d+)\s+(.+)$", "\n".join(lines), re.MULTILINE))
        if len(names) == len(lines):
            del rest[path]
            return {name: frame.replace({"label": names}) for name, frame in frames.items()}
    return frames
