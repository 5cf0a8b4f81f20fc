"""The report's story, in the order of what matters. A chapter that yields nothing is left out."""

import platform
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.metadata import distributions
from itertools import product
from typing import TypeAlias

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.audit import audit
from noisyag_core.analysis.dependence import analyse_dependence
from noisyag_core.analysis.judges.ranking import evaluate
from noisyag_core.analysis.noise import NoiseResult, coverage, given_noise
from noisyag_core.analysis.patterns import Patterns, patterns_of
from noisyag_core.analysis.playground import Playground
from noisyag_core.analysis.quality import analyse_quality
from noisyag_core.analysis.review.cards import progress_of
from noisyag_core.analysis.suspects import find_suspects
from noisyag_core.analysis.text_map import topics_of
from noisyag_core.data.slices import TIME, VERSION, slice_columns
from noisyag_core.runs import listing
from noisyag_core.runs.cells import finished_cells
from noisyag_core.runs.gain import did_it_help
from noisyag_core.runs.tables import measure_of
from noisyag_core.stats.borderline import STRONGEST
from noisyag_core.stats.patterns import Pattern
from noisyag_core.stats.words import distinct
from noisyag_core.teaching.replay import LABEL, WRONG_VALIDATION, replay_of, steps_of
from noisyag_core.views.charts import (
    annotators,
    dependence,
    explore,
    judges,
    noise,
    replay,
    review,
    style,
    training,
)
from noisyag_core.views.charts.heatmaps import most_confused
from noisyag_core.views.comparison import table_of
from noisyag_core.views.report.anonymity import showing
from noisyag_core.views.report.parts import (
    Figure,
    Guess,
    More,
    Part,
    Passages,
    Picker,
    Player,
    Search,
    Slider,
    View,
)
from noisyag_core.views.report.source import Source
from noisyag_core.wording import counted, percent

Chapter: TypeAlias = Callable[[Source], Iterator[Part]]

_TOP_SUSPECTS, _WORST_ANNOTATORS, _MOST_STEPS = 25, 10, 24
_MOST_PATTERNS = 8
"""As many as their chart draws."""
_FINE_GRID_UP_TO = 200_000
"""With more items times classes than this, the playground's sliders have half as many stops."""
_LIBRARIES = ("noisyag", "numpy", "scipy", "scikit-learn", "pandas", "torch", "transformers")


def _error_rate(source: Source) -> Iterator[Part]:
    found, dataset = source.overview.estimate, source.dataset
    if found.noise_rate and found.noise_rate.is_precise:
        yield Guess(f"What share of the labels in {found.name} is wrong?", found.noise_rate.value)
    yield found.finding
    yield source.overview.figures
    title = "The largest classes" if len(dataset.classes) > noise.MOST_BARS else "The classes"
    yield Figure(title, noise.class_sizes(source.noise))
    if source.has_texts and found.basis == "checks" and len(table := found.table().dropna()):
        yield Figure("Estimates, with 95% intervals", review.intervals(table))  # It has names.
    progress = progress_of(dataset, source.labels, source.seed)
    if len(history := progress.history()):
        yield progress.finding
        if history["low"].notna().any():
            yield Figure("The error rate, check by check", review.narrowing(history))
    if gain := did_it_help(listing.runs_to_draw(dataset, "train"), source.labels):
        yield gain
    # Stored notes quote the user's file, and name reviewers.
    notes = [*source.noise.notes, *dataset.notes] if source.has_texts else []
    method = "Gold is a text's true class. Only gold or random checks measure an error rate."
    yield More("How this was measured", [[method, found.methods], notes])


def _pattern(words: Patterns, pattern: Pattern, source: Source) -> list[Part]:
    """Show one pattern's figures, and its wrongly and rightly labelled texts."""
    start = "" if words.basis == "gold" else "Suspected: "
    parts: list[Part] = [f"{start}{pattern.title}. {messages.dependence.pattern_figures(pattern)}"]
    if source.has_texts:
        parts.append([f"Its words: {', '.join(distinct(pattern.words)[:12])}."])
        sides = zip((pattern.label, pattern.code), words.examples(pattern, 2), strict=True)
        parts += [Passages(f"Labelled {words.classes[code]}", texts) for code, texts in sides]
    return parts


def _matrix(title: str, result: NoiseResult, shown: list[int], source: Source) -> Figure:
    chart = noise.matrices([source.names.of_noise(result)], shown, across=1)
    letters = max(len(source.dataset.classes[code]) for code in shown)
    cell = 42 if chart.layout["xaxis"]["tickangle"] else 7 * min(max(letters, 6), 13)
    narrowest = min(920, 30 + 7 * min(letters, 17) + cell * len(shown))
    # A click anywhere in a wide cell finds it.
    return Figure(title, chart.with_layout(hoverdistance=200), narrowest=narrowest)


def _mistakes(source: Source) -> Iterator[Part]:
    own, shown, classes = source.noise, source.shown_classes, source.dataset.classes
    if not own.counts.any():
        return
    wrong = own.counts * (1 - np.eye(len(classes)))
    cells = [*product(shown, shown)]
    names = [f"{classes[true]}, labelled {classes[label]}" for true, label in cells]
    first = int(np.argmax([wrong[cell] for cell in cells]))
    verb, about = ("appears to be", "about ") if own.estimated else ("is", "")
    if wrong.any():
        share = wrong.max() / wrong.sum()
        yield Guess(f"What share of the mistakes is of this one kind: {names[first]}?", share)
        yield f"The commonest mistake {verb} {names[first]}: {about}{percent(share, 0)} of them."
    else:
        yield "No mistake was found."

    words = patterns_of(own.label_set) if source.has_texts else None
    views = []
    for name, cell in zip(names, cells, strict=True):
        parts: list[Part] = [f"{name}: {about}{counted(round(own.counts[cell]), 'item')}."]
        if words and (behind := [p for p in words.patterns if (p.code, p.label) == cell]):
            parts.append([f"The words behind it: {'; '.join(p.first_words for p in behind[:8])}."])
            parts.append(Passages("For example", words.examples(behind[0], 1)[0]))
        views.append(View(parts, items=source.in_cell(*cell)))
    matrix = _matrix("Each row is a true class. Click a cell", own, shown, source)
    yield Picker(matrix, names, views, first)
    yield [coverage([source.names.of_noise(own)])]
    if len(shown) < len(classes):
        yield [f"The matrix has the {len(shown)} most confused of {len(classes):,} classes."]
    given = given_noise(source.dataset, source.labels, source.seed)
    if len(given) > 1:
        beside = noise.matrices([*map(source.names.of_noise, given)], shown)
        yield More("Other ways to combine the votes", [Figure("Their matrices", beside)])


def _dependence(source: Source) -> Iterator[Part]:
    if not source.dataset.has_texts and not source.dataset.vectors:
        return
    result = analyse_dependence(
        source.dataset, source.labels, features=source.features, seed=source.seed
    )
    if (words := result.words) and not source.has_texts:  # One rare word can give a text away.
        hidden = [replace(each, words=["words left out"]) for each in words.patterns]
        result = replace(result, words=(words := showing(words, patterns=hidden)))
    patterns = words.patterns[:_MOST_PATTERNS] if words else []
    if words and patterns and words.basis == "gold":
        question = (
            f"The mistake “{patterns[0].kind}” is made on {percent(patterns[0].usual, 0)} of its "
            f"class. Take only the texts with certain words ({patterns[0].first_words}). On what "
            "share of those is it made?"
        )
        yield Guess(question, patterns[0].rate)
    yield result.finding
    if words and patterns:
        chart = Figure("The words behind the mistakes. Click a bar", dependence.patterns(words))
        views = [View(_pattern(words, each, source)) for each in patterns]
        yield Picker(chart, [each.title for each in patterns], views)
        if words.basis != "gold":
            yield [messages.dependence.without_gold(words.basis)]
    if result.tested_classes:
        twins = Figure("Beside labels with as many random mistakes", dependence.among_twins(result))
        yield More("The test", [result.findings[1:], twins])


def _map(source: Source) -> Iterator[Part]:
    if not (dataset := source.dataset).has_texts:
        return
    labels = pd.Categorical.from_codes(source.noise.label_set.labels, pd.Index(dataset.classes))
    topics = topics_of(dataset, source.features) if source.has_texts else None
    chart, _ = explore.item_map(dataset, source.map, labels, np.ones(len(dataset), bool), topics)
    # The script finds the text under a click, so no trace needs to hold one.
    traces = [trace | {"hoverinfo": "skip", "hovertext": None} for trace in chart.data]
    drawn = Figure("The map", replace(chart, data=traces))
    yield [
        "Each dot is a text, in the colour of its label. Similar texts lie close together, by "
        f"{source.map.projection}."
    ]
    colours = {trace["name"]: trace["marker"]["color"] for trace in chart.data}
    by_class = [colours.get(style.text(name, 24), style.GREY) for name in dataset.classes]
    yield Search(drawn, by_class) if source.has_texts else drawn


def _stops(highest: float, count: int, start: float) -> list[float]:
    """Return even stops from zero, with the nearest one moved to where the slider starts."""
    stops = np.linspace(0, highest, count).round(2)
    stops[1 + abs(stops[1:] - start).argmin()] = start
    return sorted({*stops.tolist()})


def _playground(source: Source) -> Iterator[Part]:
    dataset, playground = source.dataset, Playground(source.noise, source.seed)
    if not dataset.has_texts or len(dataset.classes) < 2:
        return
    start = source.noise.rate_to_start_from or 0.2, playground.strength_to_start_from
    is_fine = len(dataset) * len(dataset.classes) <= _FINE_GRID_UP_TO
    rates = _stops(0.6, 7 if is_fine else 4, start[0])
    strengths = _stops(STRONGEST, 6 if is_fine else 3, start[1])
    shown, views = most_confused(playground.confusions), []
    for position in product(rates, strengths):
        result = playground.noise(*position)
        learned = playground.learned(result)
        if position == start and pd.notna(repeats := learned["simulated"].iloc[-1]):
            question = (
                "A program makes some labels wrong, and a model trains on them. What share of such "
                "mistakes does the model repeat on texts that it never saw?"
            )
            yield Guess(question, repeats)
        figures = [
            _matrix("The matrix", result, shown, source),
            Figure("Where the mistakes lie", noise.flips(playground.points(result)), True),
            Figure("What a model learns", noise.learned(learned)),
        ]
        views.append(View([playground.finding(result, learned)], figures))
    sliders = [
        Slider("Share of wrong labels", [percent(r, 0) for r in rates], rates.index(start[0])),
        Slider(
            "Move the mistakes to the borders between classes",
            [f"{each:.1f}" for each in strengths],
            strengths.index(start[1]),
        ),
    ]
    yield Player(sliders, views)
    yield [
        "This noise is simulated, and the model is a ridge regression on TF-IDF. The second slider "
        "leaves the matrix nearly as it is, so a matrix cannot tell random mistakes from those at "
        "the borders. On an unseen text with a wrong label, the model may correct the mistake or "
        "repeat it."
    ]


def _replay(source: Source) -> Iterator[Part]:
    if not (runs := source.runs):
        return
    pair = listing.with_twin(listing.headline_run(runs, source.labels), runs)
    renamed = [*map(source.names.of_run, pair)]
    yield from (run.finding for run in pair)
    if training.follows_sets(pair):
        replays = [replay_of(run, source.dataset) for run in pair]
        drawn = [replace(each, run=run) for each, run in zip(replays, renamed, strict=True)]
        every = steps_of(replays)
        steps = [
            every[n] for n in np.unique(np.linspace(0, len(every) - 1, _MOST_STEPS, dtype=int))
        ]
        if (unseen := replays[0].moves(steps[-1])[WRONG_VALIDATION].sum(0)).any():
            question = (
                f"A model trains on {pair[0].subject.labels or 'its own guesses'}. At the end, "
                "what share of the mistakes that it never saw does it make by itself?"
            )
            yield Guess(question, unseen[LABEL] / unseen.sum())
        views = [
            View(
                [[each.finding(step)] for each in replays],
                [Figure("What the model predicts", replay.flow(drawn, step), True)],
            )
            for step in steps
        ]
        yield Player([Slider("Step", [f"{step:,}" for step in steps], 0)], views, can_play=True)
        yield [
            "Each dot is a text, and a large one has just moved. A synthetic twin has as many "
            "mistakes of each kind as the real labels, but on random texts."
        ]
    more: list[Part] = [Figure("Training curves", training.curves(renamed))]
    if source.has_texts and (cells := finished_cells(source.dataset)):
        table = table_of(source.dataset, cells)
        more += [table.frame, [table.caption]]
    rows = [(r.id, source.names.of_run(r).title, r.config.seed, r.headline_score) for r in runs]
    listed = pd.DataFrame(rows, columns=["run", "settings", "seed", f"test {measure_of(runs)}"])
    more.append(listed if source.has_texts else listed.drop(columns="run"))
    yield More("The curves, and every run", more)


def _annotators(source: Source) -> Iterator[Part]:
    result = source.overview.annotators
    if len(source.dataset.annotators) < 2:
        return
    if result.agreement.items and (agreed := result.agreement.observed_agreement) is not None:
        yield Guess("Two annotators label the same item. How often do they agree?", agreed)
    yield result.finding
    renamed = showing(result, named=source.names.of_table(result.named))
    more: list[Part] = []
    if result.scores.table["scored"].any():
        yield Figure("Each annotator, with 95% intervals", annotators.accuracies(renamed))
        chosen = [source.dataset.annotators.index(n) for n in annotators.telling_annotators(result)]
        shown = most_confused(result.pooled_confusion())
        more.append(Figure("Confusion matrices", annotators.confusions(renamed, chosen, shown)))
    if result.agreement.items:
        more += [result.agreement.table()]
        more += [Figure("Consistency by class", annotators.consistency(result))]
    if not result.advice.obstacle:
        yield result.advice.finding
        worst = result.advice.table().head(_WORST_ANNOTATORS).drop(columns="basis")
        worst["advice"] = worst["advice"].map(messages.annotators.ADVICE)
        more += [source.names.of_table(worst), [result.advice.caveat]]
    yield More("Each annotator's mistakes, and the agreement", [*more, result.notes])


def _models(source: Source) -> Iterator[Part]:
    if source.dataset.models:
        result = evaluate(source.dataset, source.labels, seed=source.seed)
        yield result.finding
        if source.has_texts:
            yield Figure("Each model, with 95% intervals", judges.accuracies(result))
        yield source.names.of_table(result.table().dropna(axis=1, how="all"), "model")


def _drift(source: Source) -> Iterator[Part]:
    if {TIME, VERSION} & {*slice_columns(source.dataset)}:
        result = analyse_quality(source.dataset, source.labels)
        yield result.finding
        if len(result.alerts):
            yield source.names.of_table(result.alerts)


def _suspects(source: Source) -> Iterator[Part]:
    dataset, labels, features = source.dataset, source.labels, source.features
    result = find_suspects(dataset, labels, features=features, seed=source.seed)
    yield result.finding
    if len(top := result.unchecked(_TOP_SUSPECTS)):
        yield top if source.has_texts else ["The list of items is left out of this file."]
    if dataset.has_texts or dataset.vectors:
        found = audit(dataset, labels, features=features, seed=source.seed)
        yield found.finding
        if source.has_texts and found.findings():
            yield More(
                "Examples from the audit", [found.items(4).drop(columns="group"), found.notes]
            )


def _provenance(source: Source) -> Iterator[Part]:
    facts = {
        "dataset": f"{source.dataset.address}, digest {source.dataset.digest}",
        "label set": source.subject.labels,
        "features": source.features,
        "seed": source.seed,
        "python": platform.python_version(),
        **{each.name: each.version for name in _LIBRARIES for each in distributions(name=name)},
    }
    if source.dataset.has_texts and not source.runs:
        yield ["No model has been trained on this data yet, so there is no run to play."]
    yield More(
        "The settings and versions", [pd.DataFrame(facts.items(), columns=["what", "value"])]
    )


CHAPTERS: dict[str, Chapter] = {
    "How many labels are wrong?": _error_rate,
    "Which model is best?": _models,
    "Which mistakes are made?": _mistakes,
    "Do the mistakes depend on the text?": _dependence,
    "What is in the texts?": _map,
    "What would other noise teach a model?": _playground,
    "What did a model learn from these labels?": _replay,
    "Who disagrees?": _annotators,
    "Has the quality changed?": _drift,
    "What should be checked first?": _suspects,
    "How was this made?": _provenance,
}
