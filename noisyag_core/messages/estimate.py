"""Of the error rate, the transition matrix and the ranking of suspects."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from noisyag_core.notes import Note
from noisyag_core.wording import counted, listed, percent, quoted, spanned

if TYPE_CHECKING:
    from noisyag_core.analysis.noise import NoiseResult
    from noisyag_core.stats.estimator import Estimate


def resting_on(basis: str, checks: int) -> str:
    if basis == "gold":
        return f"gold on {counted(checks, 'item')}"
    return counted(checks, "check") if basis == "checks" else "no checks"


def finding(found: "Estimate") -> str:
    rate, name = found.noise_rate, found.name
    if rate is None:
        said = [f"The error rate of {name} is not measured."]
        if found.disagreement is not None:
            said.append(
                f"Two labels for one item differ {percent(found.disagreement, 0)} of the time."
            )
        if wanted := found.checks_wanted:
            said.append(f"About {counted(wanted, 'random check')} would measure it to ±5 points.")
        return " ".join(said)
    if not rate.is_precise:
        return (
            f"By {found.resting_on}, anything from {spanned(rate, 0)} of the labels in {name} may "
            "be wrong (95% interval)."
        )
    if found.basis == "checks" and rate.value == 0 < rate.high:
        return (
            f"At most {percent(rate.high)} of the labels in {name} are wrong "
            f"(95% interval, from {found.resting_on})."
        )
    about = "About " if found.basis == "checks" and rate.half_width else ""
    within = f"95% interval {spanned(rate)}, " if rate.half_width else ""
    return (
        f"{about}{percent(rate.value)} of the labels in {name} are wrong "
        f"({within}from {found.resting_on})."
    )


def by_checks() -> str:
    return (
        "Estimated from the checks, with a model's help. The model narrows the intervals, and "
        "cannot bias them. The checks themselves are taken to be right."
    )


def unmeasured(wanted: int) -> str:
    said = "Only gold or random checks measure an error rate, since annotators can share a mistake."
    return f"{said} It takes about {wanted:,}." if wanted else said


def only_targeted(checks: int) -> str:
    return (
        f"{counted(checks, 'item was', 'items were')} checked for a reason, not at random, and so "
        "cannot measure the rate."
    )


def unsampled(items: int, wanted: int) -> str:
    narrowing = f"About {wanted:,} more" if wanted else "More"
    return (
        f"{counted(items, 'unchecked label is', 'unchecked labels are')} not yet sampled: changed, "
        "added or removed since the draws, or outside the reviewed set. The interval counts each "
        f"as both right and wrong. {narrowing} random checks would narrow it."
    )


def on_one_look(once: int, errors: int) -> Note:
    return Note(
        f"Of the {counted(errors, 'error')} found, {once:,} {'rests' if once == 1 else 'rest'} on "
        "one look, and a reviewer's slip counts as an error.",
        terminal="The next `noisyag review next` deals them again, blind.",
        page="Review deals them again, blind, with the goal “Measure and fix”.",
        python="next_checks deals them again, blind.",
    )


def gold_unsaid(name: str, wrong: int, items: int) -> Note:
    return Note(
        f"Of the {counted(items, 'label')} that have gold, {wrong:,} ({percent(wrong / items)}) "
        f"{'is' if wrong == 1 else 'are'} wrong. That says nothing of the other items, unless the "
        "items with gold were drawn at random.",
        terminal=f"If they were, run `noisyag data mark {shlex.quote(name)} --gold-is random`.",
        page="Say how they were chosen, at the top of the page.",
        python='If they were, use set_roles(dataset, gold_is="random").',
    )


def lost_frames(paths: Sequence[str]) -> str:
    return (
        f"The record of what some draws could reach is missing or damaged: {', '.join(paths)}. "
        "Those checks still correct their items, but measure no others. Restore it from a backup."
    )


def no_outcomes() -> str:
    return (
        "Some items that were drawn have since been removed or reworded, so no table of today's "
        "items holds their weight. Use the version in which they were checked, as in NAME@1."
    )


def skipped(items: int) -> str:
    return (
        f"The interval counts {counted(items, 'skipped item')} both ways, as right and as wrong. "
        "Answering them narrows it."
    )


def flipped(name: str, rate: float | None) -> str:
    return f"{percent(rate)} of the labels in {name} were flipped."


def commonest_mistake(result: "NoiseResult", true: str, given: str, count: int, of: int) -> str:
    assert result.estimate
    verb, about = ("appears to be", "about ") if result.estimated else ("is", "")
    return (
        f"{result.estimate.finding} The commonest mistake {verb} {quoted(true)} labelled as "
        f"{quoted(given)}: {about}{count:,} of {of:,}."
    )


def coverage(scored: int, items: int, reference: str, simulated: Sequence[str]) -> str:
    said = f"All {items:,} items, against gold."
    if reference == "checks":
        said = f"{scored:,} items, against their classes as estimated from the checks."
    elif reference != "gold":
        said = f"{scored:,} items, against {reference}."
    elif scored < items:
        said = f"The {scored:,} of {items:,} items that have gold and a label."
    return f"{said} Simulated labels: {', '.join(simulated)}." if simulated else said


def empty_rows(classes: Sequence[str]) -> str:
    return f"No labelled item has the true class {listed(classes)}, so its row is undefined."


def no_gold() -> str:
    return "No labelled item has gold, so `noise_rate` and `matrix` are undefined."


def methods(found: "Estimate") -> str:
    rate, items, sampling = found.noise_rate, int(found.labelled.sum()), found.sampling
    assert rate
    if sampling.drawn:
        how = "equal" if sampling.is_even else "unequal, recorded"
        said = [
            f"Of {counted(items, 'labelled item')}, we sampled {sampling.drawn:,} at random for "
            f"verification, with {how} probabilities."
        ]
        if sampling.unanswered:
            said.append(
                f"Of those, {sampling.unanswered:,} got no class, and the intervals allow for any."
            )
        if sampling.picked:
            said.append(f"Another {sampling.picked:,} were picked, and stand only for themselves.")
        if found.unsampled:
            said.append(
                f"No draw speaks for {counted(found.unsampled, 'label')}, and the intervals allow "
                "for any number of errors among them."
            )
        said.append(
            "Each figure is a classifier's out-of-sample prediction, corrected by its weighted "
            "errors on the sample: prediction-powered inference (Angelopoulos et al., 2023), with "
            "active sampling (Zrnic and Candès, 2024) and the weights of Farquhar, Gal and "
            "Rainforth (2021). The 95% intervals are NoisyAG's own, and are tested by simulation, "
            "not proved. They start from the Horvitz-Thompson variance, raise it by up to a "
            "quarter where the model expects more, and allow for skew and for unseen errors."
        )
    else:
        said = [f"We verified {found.checks:,} of {counted(items, 'labelled item')}."]
        if found.sample and found.sample.design:
            said.append("The intervals allow for any number of errors among the others.")
        elif rate.half_width:
            said.append(
                "They are taken as a simple random sample, with Wilson's (1927) 95% intervals."
            )
    within = f" (95% interval {spanned(rate)})" if rate.half_width else ""
    said.append(f"The error rate of {found.name} is {percent(rate.value)}{within}.")
    return " ".join([*said, "The verified classes are taken to be right."])


def playground(repeats: dict[str, float], has_flips: bool) -> str:
    if not has_flips:
        return "Nothing is flipped. Raise the noise rate."
    if "simulated" not in repeats:
        return "Too few items are flipped to tell what a model learns from them."
    said = (
        f"A model learns to repeat {percent(repeats['simulated'], 0)} of these simulated mistakes"
    )
    given = (
        f", and {percent(repeats['given'], 0)} of those in the given labels"
        if "given" in repeats
        else ""
    )
    return f"{said}{given}."
