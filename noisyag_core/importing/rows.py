"""The recognisers of what a row is. Each proposes a row's item, annotator and question."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from noisyag_core.importing.clues import Clues, Key, preferring, usual_texts
from noisyag_core.importing.profiles import ENOUGH, Column
from noisyag_core.importing.score import LIKELY, PROVEN, SHOWN, Reading
from noisyag_core.importing.spec import FILE, POSITION, RECORD
from noisyag_core.wording import listed

_FEW_COLUMNS = 10
"""Among more columns than this, some would tell any rows apart by chance."""

_ITEM_A_ROW = "Each row is an item"
UNNAMED_VOTES = "Each row is an unnamed person's vote"


def an_item(clues: Clues) -> Iterator[Reading]:
    """A row is an item, with all its labels. A column may say which question they answer."""
    said, item = clues.said, clues.item
    has_annotators = clues.annotator and not _names_are_in_cells(clues)
    is_told = said.annotator or clues.tool.annotator
    if has_annotators and (is_told or any(_shared(clues, key) for key in _item_keys(clues))):
        return
    yield _reading(clues, SHOWN, _ITEM_A_ROW, item, said.names("annotator"))
    if item and _shared(clues, item):
        yield _reading(clues, LIKELY, f"{_ITEM_A_ROW}, whatever its id", (), ())
    for key in _item_keys(clues) if said.columns_are is None else ():
        for question in _separators(clues, key or clues.texts) if _shared(clues, key) > 0.4 else ():
            yield _asking(clues, _reading(clues, LIKELY, "", key or clues.texts, ()), question[0])


def an_annotators_answer(clues: Clues) -> Iterator[Reading]:
    """A row is one annotator's answer. Who labelled is the column that never repeats in an item."""
    if clues.said.annotator == () or _names_are_in_cells(clues):
        return
    for item in _item_keys(clues) or ([()] if clues.said.annotator else []):
        for who in _annotators(clues, item):
            if who == FILE:
                title = "Each file is an annotator's"
            else:
                title = f"{listed([who])} says who labelled"
            is_named = who in (FILE, *clues.annotator) or clues.sample.columns[who].named("who")
            pattern = PROVEN if is_named else _shared(clues, item)
            title += f" each {listed(item)}" if item and item != clues.item else ""
            yield from _with_repeats_explained(clues, _reading(clues, pattern, title, item, (who,)))


def an_unnamed_vote(clues: Clues) -> Iterator[Reading]:
    """Rows repeat an item with other answers, and no column says whose they are."""
    if clues.annotator or FILE in clues.table:
        return
    for key in _item_keys(clues):
        item, is_common = key or clues.texts, _shared(clues, key) > 0.4
        if _shared(clues, key) and (key == clues.item != () or is_common):
            is_sure = is_common and key and not _annotators(clues, key)
            yield _reading(clues, SHOWN if is_sure else LIKELY, UNNAMED_VOTES, item, ())


RECOGNISERS = (an_annotators_answer, an_item, an_unnamed_vote)


def _reading(clues: Clues, pattern: float, title: str, item: Key, who: Key) -> Reading:
    question = clues.said.question or ""
    return Reading(clues.fixed.but(item=item, annotator=who, question=question), pattern, (title,))


def _names_are_in_cells(clues: Clues) -> bool:
    """Return whether the user says that a row has the labels of several named annotators."""
    said = clues.said
    is_wide = said.columns_are not in (None, "questions", "classes", "slots")
    return is_wide or said.has_votes or len(clues.annotator) > 1 or POSITION in clues.annotator


def _shared(clues: Clues, item: Key) -> float:
    """Return the share of the rows whose item is in another row too. `()` stands for the texts."""
    item = item or clues.texts
    return clues.sample.shared((*clues.said.names("question"), *item)) if item else 0


def _item_keys(clues: Clues) -> list[Key]:
    """Return the columns that could identify an item, the likeliest first. `()` is the texts."""
    sample, own = clues.sample, [clues.item] if clues.item else []
    if clues.said.item is not None or clues.tool.item:
        return [clues.item]

    def has_one_text(item: Key) -> bool:
        """An annotator's remark may differ between an item's rows, but no text of the item."""
        same = {name for name in clues.texts if not sample.varies(name, sample.codes(item))}
        return not clues.texts or (bool(same) and same >= {*usual_texts(clues.texts)})

    if RECORD in clues.table:
        return [*filter(has_one_text, own), (RECORD,)][:1]
    if own and _shared(clues, clues.item) and has_one_text(clues.item):
        return own
    codes = [c for c in clues.free[:100] if not (c.is_prose or c.is_measure or c.is_label)]
    codes = [c for c in codes if not (c.named("who") or c.joiner) and (c.name,) not in own]
    codes.sort(key=lambda column: -len(column.cells))
    ids = [(c.name,) for c in codes if c.named("id") and not c.named("bookkeeping")]
    if not (own or ids or clues.texts) and len(clues.free) <= _FEW_COLUMNS:
        # As in triples without a header. Words that another column has too are classes.
        ids = [
            (column.name,)
            for column in codes[:2]
            if len(column.cells) > ENOUGH / 2
            if column.is_numbers or sum(c.fits(column.values) for c in clues.free) < 2
        ]
    keys = [*filter(has_one_text, ids), *([()] if clues.texts else [])]
    keys += [(name,) for name in clues.texts if has_one_text((name,))]
    shared = [item for item in keys if _shared(clues, item) > 0.2]
    return [*own, *shared[: 1 if clues.texts else 2]] or keys[:1]


def _annotators(clues: Clues, item: Key) -> list[str]:
    """Return the columns that could say who labelled the items that these columns identify."""
    sample, columns = clues.sample, item or clues.texts
    items = sample.codes(columns)
    if clues.said.annotator or any(sample.varies(name, items) for name in clues.annotator):
        return [*clues.annotator]
    if FILE in clues.table and not clues.annotator:
        return [FILE]
    if not _shared(clues, item) or clues.tool.annotator:
        return [*clues.annotator]
    found = [c for c in _facets(clues, columns) if c.named("who") and sample.varies(c.name, items)]
    separators = [name for names in _separators(clues, columns) for name in names]
    named = [column.name for column in found]
    names = [name for name in separators if name in named] or [
        *separators[:1],
        *named,
        *separators[1:],
    ]
    return names[:2] or [*clues.annotator]


def _with_repeats_explained(clues: Clues, reading: Reading) -> Iterator[Reading]:
    """Yield the reading and, where an annotator has an item twice, whatever could explain that."""
    yield reading
    spec, sample = reading.spec, clues.sample
    item = spec.item or clues.texts
    columns = (*spec.names("question"), *item, *spec.names("annotator"))
    repeats = item and sample.repeats(columns) > len(sample) / 50
    separators = _separators(clues, columns) if repeats else []
    questions = [c.name for c in _facets(clues, columns) if c.named("question") and c.is_classes]
    questions = [name for name in questions if sample.varies(name, sample.codes(item))]
    if not (repeats or any(c.named("label") for c in clues.free if c.name not in columns)):
        questions = []  # Whatever its name, that column may be the answer.
    for question in questions or [names[0] for names in separators if len(names) == 1]:
        yield _asking(clues, reading, question)
    for more in separators:
        title = f"an item is one {listed([*item, *more])}"
        yield _but(reading, LIKELY, title, item=(*item, *more))
    if repeats:
        title = "with a row for each label that applies"
        yield _but(reading, SHOWN, title, columns_are="slots", cells_hold="labels")


def _asking(clues: Clues, reading: Reading, question: str) -> Reading:
    """Return the reading with a column of questions, which is in doubt unless it is named so."""
    name = listed([question])
    found = _but(reading, PROVEN, f"{name} names the question", question=question)
    if clues.sample.columns[question].named("question"):
        return found
    doubt = f"The column {name} tells apart rows that are about one item."
    return replace(found, pattern=min(reading.pattern, SHOWN), doubt=doubt)


def _but(reading: Reading, pattern: float, title: str, **fields: Any) -> Reading:
    title = ", ".join(filter(None, [*reading.titles, title]))
    return Reading(reading.spec.but(**fields), pattern, (title,))


def _facets(clues: Clues, columns: Key) -> list[Column]:
    """Return the columns that could key a row beside these. They recur, and are not the answer."""
    sample, answers = clues.sample, clues.said.names("labels") or clues.tool.names("labels")
    free = [c for c in clues.free[:100] if c.name not in (*columns, *answers)]
    free = [c for c in free if not (c.is_measure or c.is_label or c.joiner)]
    free += sample.of([FILE] if FILE not in columns else [])
    return [c for c in free if 1 < sample.distinct([c.name]) <= 0.7 * len(sample)]


def _separators(clues: Clues, columns: Key) -> list[Key]:
    """Return the columns that tell apart the rows that are alike in these: each, or together."""
    sample, facets = clues.sample, _facets(clues, columns)
    columns = (*clues.said.names("question"), *columns)
    repeats = sample.repeats(columns)
    left = {column: sample.repeats((column.name, *columns)) for column in facets}
    fewest = min([repeats / 10, *left.values()])
    if alone := [column for column in facets if left[column] <= fewest]:
        return [(c.name,) for c in preferring(alone, lambda c: not c.named("bookkeeping"))[:2]]
    # Together with others, the answer itself would tell rows apart. It tends to come last.
    has_answer = clues.said.labels or any(column.named("label") for column in clues.free)
    facets = [column for column in facets if not column.named("label")]
    names, chosen = [column.name for column in (facets if has_answer else facets[:-1])], list[str]()
    while 0 < len(names) <= _FEW_COLUMNS and len(chosen) < 3 and len(sample) >= ENOUGH:
        chosen.append(min(names, key=lambda name: sample.repeats((name, *chosen, *columns))))
        names.remove(chosen[-1])
        if sample.repeats((*chosen, *columns)) <= repeats / 20:
            return [tuple(name for name in clues.table if name in chosen)]
    return []
