"""From what the user has said to a whole spec: taken where one reading is clear, and else asked.

The recognisers of `rows` propose what a row is, and those of `layouts` where its labels are.
`score` ranks the readings. The best is taken if it leads clearly and nothing puts it in doubt.
"""

from collections.abc import Iterator, Sequence

from noisyag_core import messages
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing import layouts, rows
from noisyag_core.importing.answers import gold_of, questions_in
from noisyag_core.importing.clues import Clues, preferring
from noisyag_core.importing.items import item_codes
from noisyag_core.importing.profiles import words
from noisyag_core.importing.score import CLEAR_LEAD, SHOWN, Reading, scored
from noisyag_core.importing.spec import FILE, LAYOUT_FIELDS, RECORD, Choice, ImportSpec, Question
from noisyag_core.importing.table import ROLE_NAMES
from noisyag_core.wording import listed

_MOST_CHOICES = 4
_CHOSEN = ("item", *LAYOUT_FIELDS, "voters", "gold")
"""The fields in which readings differ."""


def infer_spec(clues: Clues) -> tuple[ImportSpec, list[str]]:
    """Return the whole spec, and notes on what was inferred.

    Raises:
        Question: If the table can be read in several ways.
    """
    reading = _choose(clues)
    spec = _with_gold(clues, _with_ids(clues, _with_texts(clues, reading.spec)))
    notes = [*clues.notes, *reading.notes]
    for role in ("text", "item", "annotator", "gold"):
        plain = (*clues.said.names(role), *clues.tool.names(role), *spec.names("labels"))
        for name in spec.names(role):
            is_text_too = role == "item" and name in spec.names("text")
            if not (name in plain or name[0] == "(" or words(name) in (role, "id") or is_text_too):
                notes.append(messages.importing.took(name, role))
    if spec.gold_is is None and (spec.starred or {*spec.names("gold")} & {*clues.tool.roles()}):
        return spec.but(gold_is="targeted"), [*notes, messages.importing.control_questions()]
    return spec, notes


def _readings(clues: Clues, recognisers: Sequence[layouts.Recogniser]) -> Iterator[Reading]:
    """Yield what the recognisers propose, as far as it fits what the user has said."""
    for row_reading in (found for recognise in rows.RECOGNISERS for found in recognise(clues)):
        keyed = layouts.Rows(clues, row_reading)
        for layout in (found for recognise in recognisers for found in recognise(keyed)):
            for reading in layouts.with_cells(keyed, layout):
                if reading.spec | clues.said == reading.spec:
                    yield reading


def _choose(clues: Clues) -> Reading:
    distinct: dict[str, Reading] = {}
    proposed = [*_readings(clues, layouts.RECOGNISERS)] if clues.said.labels is None else []
    proposed = proposed or [*_readings(clues, [layouts.as_told])]
    proposed = preferring(proposed, lambda r: r.spec.labels or not r.spec.annotator)
    for reading in sorted(proposed, key=lambda reading: -reading.pattern):
        distinct.setdefault(reading.spec.model_dump_json(), reading)
    if not distinct:
        raise InputError(messages.importing.no_labels(list(clues.table), clues.texts))
    first, *others = [*distinct.values()][:20]
    if not others:
        return first
    first = scored(first, clues)
    if not first.doubt and first.pattern - others[0].pattern >= SHOWN:
        return first  # The others need no trial.
    readings = [first, *(scored(reading, clues) for reading in others)]
    expected = max(
        readings, key=lambda reading: (reading.pattern + reading.names, not reading.doubt)
    )
    ranked = sorted((r for r in readings if not r.fails), key=lambda reading: -reading.score)
    if ranked in ([], [expected]):
        return expected  # With no other way to go, its doubt becomes a note or an error.
    doubt = expected.doubt or ranked[0].doubt
    if not doubt and round(ranked[0].score - ranked[1].score, 6) >= CLEAR_LEAD:
        return ranked[0]
    offered = ranked[:_MOST_CHOICES]
    if not (expected.fails or expected in offered):
        offered[-1] = expected  # Low agreement is a reason to ask, never to withhold a reading.
    choices = [_choice(reading, offered, readings, clues.said) for reading in offered]
    best = offered[0].spec
    start = best.but(text=clues.texts_of(best)[0]).only("text", *_CHOSEN).options()
    raise Question(doubt or "The table can be read in several ways.", choices, start)


def _choice(
    reading: Reading, offered: Sequence[Reading], rivals: Sequence[Reading], said: ImportSpec
) -> Choice:
    """Return a reading as a choice. Its title and its options are what sets it apart."""
    titles = [title for title in reading.titles if any(title not in r.titles for r in offered)]
    spec, others = reading.spec.options(), [r.spec.options() for r in rivals if r is not reading]
    options = {
        name: spec.get(name, [])
        for name in _CHOSEN
        if getattr(said, name) is None and (name in spec or name == "gold")
        if spec.get(name) not in (None, [], "", "label")
        or any(other.get(name) != spec.get(name) for other in others)
    }
    unlisted = {name: value for name, value in options.items() if name != "labels"}
    if len(spec["labels"]) > 12 and not any(unlisted.items() <= o.items() for o in others):
        options = unlisted
    return Choice(". ".join(filter(None, titles or reading.titles)) + ".", options)


def _with_texts(clues: Clues, spec: ImportSpec) -> ImportSpec:
    ways = clues.texts_of(spec)
    if len(ways) > 1:
        names = max(ways, key=len)
        raise Question(
            f"Several columns could hold the text: {listed(names)}.",
            [Choice(f"An item shows {listed(way)}.", {"text": [*way]}) for way in ways],
        )
    return spec.but(text=ways[0])


def _with_ids(clues: Clues, spec: ImportSpec) -> ImportSpec:
    """Where items go by row or by text, a column with a code for each item holds their ids."""
    is_numbered = {*spec.names("item")} <= {*spec.names("text"), RECORD}
    if clues.said.item is not None or not is_numbered or spec.columns_are == "items":
        return spec
    sample, items = clues.sample, item_codes(clues.sample.table, spec)
    found = [
        column
        for column in clues.free[:100]
        if column.name not in spec.roles() and column.is_code
        if len(column.filled) == len(clues.table) and not sample.varies(column.name, items)
        if sample.distinct([column.name]) == len({*items})
    ]
    found = preferring(found, lambda column: column.named("id"))
    return spec.but(item=(found[0].name,)) if found else spec


def _with_gold(clues: Clues, spec: ImportSpec) -> ImportSpec:
    """Gold goes by name: that of a column, or of an annotator or a file."""
    if spec.gold is not None:
        return spec
    sample, questions = clues.sample, questions_in(spec)
    gold = [name for question in questions if (name := gold_of(question, clues.golds))]
    if len(questions) < 2 and not gold:
        classes = {value for column in sample.of(spec.names("labels")) for value in column.values}
        alike = [c.name for c in sample.of(clues.golds) if c.fits(classes) and not clues.tool.gold]
        standard = clues.table.named(ROLE_NAMES["gold"], {*clues.table} - {*clues.golds})
        gold = [*filter(None, [standard]), *alike][:1]
    people = (key(cell) for c in sample.of([*spec.names("annotator"), FILE]) for cell in c.cells)
    by = next((name for name in people if words(name) in ROLE_NAMES["gold"]), None)
    return spec.but(gold=tuple(gold), gold_by=by if spec.gold_by is None else spec.gold_by)
