"""Of agreement, each annotator's accuracy, the advice, drift and sending work back."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from noisyag_core.notes import Note, verdict
from noisyag_core.wording import counted, figure, listed, percent, quoted

if TYPE_CHECKING:
    from noisyag_core.analysis.advice import Advice, Dropping, Mistake
    from noisyag_core.analysis.annotators import AnnotatorsResult
    from noisyag_core.analysis.judges.ranking import Ranking
    from noisyag_core.stats.reliability import Agreement

REFERENCES = {
    "gold": "gold",
    "checks": "the checks",
    "others": "the other annotators' consensus",
    "model": "a model of the texts",
}
ADVICE = {"drop": "drop", "retrain": "retrain", "unknown": "not settled", "keep": "keep"}
MEASURES = {
    "gold": "accuracy against gold",
    "agreement": "agreement between annotators",
    "model": "agreement with a model of the texts",
}


def agreement(agreed: "Agreement") -> str:
    alpha, observed = figure(agreed.headline[1], 2), percent(agreed.observed_agreement, 0)
    if ends := agreed.intervals[next(iter(agreed.titles))]:
        alpha += " ({:.2f} to {:.2f})".format(*ends)
    if "ordinal_alpha" not in agreed.figures:
        return f"Two labels for one item agree {observed} of the time: Krippendorff's α is {alpha}."
    kappa = figure(agreed.weighted_kappa, 2)
    return (
        f"On this scale, ordinal α is {alpha} and weighted κ is {kappa}. Two ratings of an item "
        f"are equal {observed} of the time."
    )


def no_overlap() -> str:
    return "No item has two labels, so agreement is undefined."


def one_class() -> str:
    return (
        "A figure that corrects for chance is undefined where the labels compared are all of one "
        "class."
    )


def sparse_pairs(pairs: int, usual: int) -> str:
    return (
        f"Cohen's κ averages {pairs:,} pairs of annotators, and half of them share at most "
        f"{counted(usual, 'item')}, so it says little here. Read Krippendorff's α, which suits "
        "sparse data."
    )


def kappa_sampled(stride: int) -> str:
    return f"Cohen's κ is measured on one item in {stride}, to bound the memory."


@verdict
def finding(result: "AnnotatorsResult") -> str:
    if not result.dataset.annotators:
        return "This dataset holds no labels of single annotators."
    return " ".join(_findings(result)) or unmeasured()


def _findings(result: "AnnotatorsResult") -> Iterator[str]:
    if result.agreement.items:
        yield result.agreement.finding
        alphas = {kind: each.headline[1] for kind, each in result.within.items()}
        if apart := [f"{figure(v, 2)} among the {k}" for k, v in alphas.items() if v is not None]:
            yield f"α is {' and '.join(apart)}."
    if spans := [
        f"{' to '.join(dict.fromkeys(percent(end, 0) for end in ends))} for {who}"
        for who, ends in result.ranges.items()
    ]:
        opening = {
            "gold": "Accuracy against gold is",
            "checks": f"By {counted(result.checks, 'check')}, accuracy is about",
            "others": "The share of labels that match the others' is",
        }
        yield f"{opening[result.scores.basis]} {', and '.join(spans)}."
    sides = Counter(each.leans for each in result.steps if each.leans)
    if leans := [f"{counted(n, 'leans', 'lean')} {side}" for side, n in sides.most_common()]:
        than = "the true class" if result.scores.is_accuracy else "the others"
        yield f"Of the annotators, {' and '.join(leans)} than {than}."
    if flagged := int((result.advice.flags != "").sum()):
        yield f"{counted(flagged, 'annotator needs', 'annotators need')} a closer look."


def coverage(who: str, basis: str, scored: int, items: int) -> str:
    on = f"all {items:,}" if scored == items else f"{scored:,} of the {items:,}"
    return f"{who.capitalize()}, set against {REFERENCES[basis]} on {on} items."


def no_annotators(name: str) -> str:
    return f"{quoted(name)} has no annotators: it holds only gold or ready-made labels."


def unmeasured() -> str:
    return "Accuracy is not measured: that takes gold or random checks."


def matched() -> str:
    return "Matching the others is no accuracy: a mistake that annotators share counts as a match."


def models_beside_people() -> str:
    return "Each model is set against the people alone, so models cannot outvote them."


def without_gold(names: Sequence[str]) -> str:
    return f"Accuracy is undefined for {listed(names)}: none of their items has gold."


def undefined_by_class() -> str:
    return (
        "Precision is undefined for a class that an annotator never chose, and recall for one that "
        "none of their items has."
    )


@verdict
def advice(groups: Mapping[str, Sequence[str]], questions: int) -> str:
    said = [f"All {questions:,} questions of the file count together."] if questions > 1 else []
    for kind in ("retrain", "drop"):
        if names := groups[kind]:
            in_all = f" ({len(names):,} in all)" if len(names) > 3 else ""
            said.insert(0, f"{kind.capitalize()} {listed(names, 3)}{in_all}.")
    if not (groups["drop"] or groups["retrain"]):
        if not groups["keep"]:
            return "The scored labels settle no annotator's advice."
        said.insert(0, "No annotator is clearly behind the others.")
    if unknown := len(groups["unknown"]):
        said.append(f"For {counted(unknown, 'annotator')}, the labels do not settle it.")
    return " ".join(said)


def advice_rests_on(bases: Sequence[str], has_models: bool) -> str:
    if not bases:
        return "Advice needs gold, checks, or items with several labels."
    said = (
        f"The advice rests on {' and, where that leaves it open, on '.join(map(_measure, bases))}."
    )
    if {"others", "model"} & {*bases}:
        said += " A mistake that annotators share counts as a match."
        if has_models:
            said += " Only gold or checks judge a model, which may be better than the people."
    return said


def _measure(basis: str) -> str:
    kind = "accuracy against" if basis in ("gold", "checks") else "agreement with"
    return f"{kind} {REFERENCES[basis]}"


def anonymous() -> str:
    return "These votes name no annotators, so there is no advice for any."


def needs_checks(are_rules: bool, enough_overlap: bool) -> Note:
    cause = "With fewer than three people" if enough_overlap else "With so few shared items"
    if are_rules:
        cause = "Among rules that give one class or abstain"
    return Note(
        f"{cause}, disagreement cannot show who is wrong.",
        terminal="Check some labels with `noisyag review next` to get advice.",
        page="Check some labels in Review to get advice.",
    )


@verdict
def reason(row: Mapping[str, Any] | None) -> str:
    if row is None:
        return "Not settled: too few labels can be scored."
    shares = {name: percent(row[name], 0) for name in ("low", "high", "peers", "guessing")}
    said = (
        f"{ADVICE[row['advice']].capitalize()}: {_measure(row['basis'])} is from {shares['low']} "
        f"to {shares['high']}, where peers score {shares['peers']} and guessing "
        f"{shares['guessing']}."
    )
    return f"{said} They give {row['flag']}." if "one label" in row["flag"] else said


def mistake(found: "Mistake") -> str:
    true, given = quoted(found.true), quoted(found.given)
    said = f"Their commonest disagreement is to say {given} where the rest points to {true}"
    if found.is_certain:
        said = f"Their commonest mistake is {true}, labelled {given}"
    return f"{said}: {found.count:,} of {counted(found.out_of, 'such item')}."


def dropping(change: "Dropping") -> str:
    without = f"Without these {counted(change.labels, 'label')},"
    if change.unlabelled == change.labels:
        return f"{without} as many items would have none."
    said = [f"{without} the majority changes on {counted(change.changed, 'item')}."]
    if change.unlabelled:
        said.append(f"{counted(change.unlabelled, 'item')} would have no label left.")
    if None not in change.alpha:
        said.append("α goes from {} to {}.".format(*map(figure, change.alpha)))
    if change.error:
        errors = map(percent, change.error)
        said.append("The majority's error against gold goes from {} to {}.".format(*errors))
    return " ".join(said)


def paragraphs(found: "Advice", most: int = 5) -> Iterator[str]:
    """Yield the advice, and a paragraph on each of the worst annotators."""
    if found.dataset.annotators:
        yield f"{found.finding} {found.caveat}"
    for name in found.named("drop", "retrain")[:most]:
        parts = [f"{quoted(name)}.", found.reason(name)]
        if typical := found.mistake(name):
            parts.append(mistake(typical))
            if found.dataset.has_texts:
                parts.append(f"For example: {listed(typical.items.iloc[:2, 1])}.")
        yield " ".join([*parts, dropping(found.dropping(name))])


@verdict
def questions(count: int, least: Mapping[str, Any], most: Mapping[str, Any], is_clear: bool) -> str:
    low, high = (f"{quoted(q['question'])} (α {figure(q['alpha'], 2)})" for q in (least, most))
    if is_clear:
        return f"Of {count:,} questions, the annotators agree clearly less on {low} than on {high}."
    return f"The {count:,} questions run from {low} to {high}, a gap that could be chance."


@verdict
def combining(result: "Ranking") -> str:
    """Say which way of combining the votes is best, where gold or checks can tell."""
    assert result.key
    best, *rest = result.accuracy
    scores = ", ".join(f"{name} {percent(each.value)}" for name, each in result.accuracy.items())
    said = f"Of the ways to combine the votes, {quoted(best)} is clearly better than"
    if not result.behind:
        said = "No way of combining the votes is clearly the best here"
    elif result.behind == rest:
        said = f"The best way to combine the votes here is {quoted(best)}"
    else:
        said += f" {listed(result.behind)}"
    return f"{said}. Accuracy against {result.key.title}: {scores}."


def drift_unmeasured(cause: str, column: str, fewest: int) -> str:
    causes = {
        "annotators": "the dataset holds no labels of single annotators",
        "slices": f"all labels have the same {quoted(column)}",
        "scores": f"it takes two slices with {fewest} items that have gold or a second label, or "
        "texts from which a model can learn the labels",
    }
    return f"Drift is not measured: {causes[cause]}."


@verdict
def alert(where: str, found: Mapping[str, Any]) -> str:
    who = "the team" if found["annotator"] is None else quoted(found["annotator"])
    return (
        f"In {where}, {MEASURES[found['measure']]} is {percent(found['value'], 0)} for {who}, "
        f"against {percent(found['baseline'], 0)} "
        f"{'before' if found['against'] == 'earlier' else 'elsewhere'}."
    )


@verdict
def drift(column: str, comparisons: int, alerts: int, first: str) -> str:
    if not alerts:
        return f"No alert by {quoted(column)}, in {counted(comparisons, 'comparison')}."
    return f"{counted(alerts, 'alert')} in {counted(comparisons, 'comparison')}. {first}"


def alerts_rest_on(measures: Sequence[str]) -> str:
    said = f"Alerts rest on {' and '.join(MEASURES[name] for name in measures)}."
    if "gold" in measures:
        return said
    return f"{said} Without gold, a mistake that all annotators come to share raises none."


def untested(slices: Sequence[str]) -> str:
    return f"Too few labels can be scored to compare {listed(slices)}."


def no_timeline(name: str, columns: Sequence[str]) -> Note:
    other = f", or name one of {listed(columns)} with --by" if columns else ""
    return Note(
        f"{quoted(name)} has no time column and only one version.",
        terminal=f"Add the data again with --time{other}.",
        page="Add the data again with its time column.",
    )


def rate_of(name: str, resting_on: str) -> str:
    return f"The error rate is that of {name}, from {resting_on}."


def items_across_slices() -> str:
    return (
        "Some items have labels in several slices. Each counts towards the items and the error "
        "rate of the slice that holds its first label."
    )


def slice_too_small(fewest: int) -> str:
    return f"A slice's agreement takes {fewest} items with two or more labels."


def relabel(counts: Mapping[str, int]) -> str:
    kinds = {
        "none": "no annotator's label",
        "split": "votes that disagree",
        "single": "a single label",
        "unanimous": "votes that agree",
    }
    parts = ", ".join(f"{count:,} with {kinds[kind]}" for kind, count in counts.items() if count)
    return f"One more label helps most on {counted(sum(counts.values()), 'item')}: {parts}."


def relabel_limits(known: int, blank: int, gold_only_scores: bool) -> str:
    said = ["Where annotators share a mistake, one more label will not show it. A check does."]
    if known:
        said.append(f"Left out {counted(known, 'item')} whose class is known.")
    if blank:
        said.append(f"Left out {counted(blank, 'item')} with no text to read.")
    if gold_only_scores:
        said.append("Most items have gold, so it only scores, and the picks ignore it.")
    return " ".join(said)


def few_left(count: int) -> str:
    return f"Only {counted(count, 'item is', 'items are')} left to pick."
