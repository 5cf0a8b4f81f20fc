"""Of a review: its checks, sheets, history and gate."""

from itertools import groupby
from typing import Any

from noisyag_core.notes import Note, verdict
from noisyag_core.wording import counted, figure, listed, percent, quoted, spanned

_MOST_CELLS = 200
_GO_BACK = "Turn on “Go back to the skipped” on Review to answer them."


def _by(reviewers: dict[str, int]) -> str:
    return ", ".join(
        f"{quoted(name) if name else 'an unnamed reviewer'} ({count:,})"
        for name, count in reviewers.items()
    )


def rests_on(reviewers: dict[str, int], twice: int) -> str:
    again = f"{counted(twice, 'item has', 'items have')} more than one answer"
    second = again if twice else "None has had a second look"
    return f"The checks are the answers of {_by(reviewers)}. {second}."


def conflicts(count: int) -> str | Note:
    if not count:
        return "No conflict between reviewers is open."
    return Note(
        f"Reviewers differ on {counted(count, 'item')}. Until that is settled, an answer that "
        "keeps the label stands, or else the first.",
        terminal="`noisyag review conflicts` lists them, and `noisyag review settle` decides.",
        page="Settle them under Conflicts, on Review.",
        python="review_history(dataset).conflicts() lists them, and settle_check decides.",
    )


def apart(several: int, none: int) -> str:
    return (
        f"Apart from the errors, {counted(several, 'checked item is', 'checked items are')} "
        f"ambiguous and {none:,} out of scope. A label is no error if it is one of several that "
        "fit, or if no class fits."
    )


def stale(causes: dict[str, int]) -> str:
    words = {"removed": "whose item is gone", "text": "on another text", "class": "of a lost class"}
    why = ", ".join(f"{count:,} {words[cause]}" for cause, count in causes.items() if count)
    count = counted(sum(causes.values()), "check is", "checks are")
    return f"{count} stale, and kept but not applied: {why}. A random draw still measures."


def overruled(count: int) -> str:
    return (
        f"A later version gave {counted(count, 'checked item')} a label that the check does not "
        "accept. The newer label stands, and the review asks again."
    )


def damaged(lines: int, path: str) -> str:
    return f"Passed over {counted(lines, 'damaged line')} of {path}."


def cut(lines: int, path: str) -> str:
    return (
        f"The record of the checks is damaged: {path} has lost {counted(lines, 'line')}, and the "
        "figures rest on what is left. Restore it from a backup, or import the sheets again."
    )


def draws(count: int, unanswered: int, shown: int) -> str:
    if not count:
        return "No item has been drawn at random yet."
    said = f"The estimates rest on {counted(count, 'random draw')}"
    said += f", of which {unanswered:,} got no answer." if unanswered else "."
    return f"{said} These are the last {shown}, and --out writes all." if count > shown else said


def progress(checked: int, changed: int, left: Any) -> str:
    if not checked:
        return "No label has been checked in Review yet."
    said = f"Review has checked {counted(checked, 'label')} and changed {changed:,}."
    if left is None or not left.is_precise:
        return said
    within = f" (95% interval {spanned(left)})" if left.half_width else ""
    return f"{said} That leaves {percent(left.value)} wrong{within}."


def team(
    checked: int, reviewers: dict[str, int], agreement: dict[str, dict[str, int]], unconfirmed: int
) -> str:
    if not checked:
        return "No item has been checked yet."
    said = [f"{counted(checked, 'item is', 'items are')} checked, by {_by(reviewers)}."]
    parts = [
        f"{each['agree']:,} of {counted(each['pairs'], 'time')} where the first {kind} the label"
        for kind, each in agreement.items()
        if each["pairs"]
    ]
    if parts:
        said.append(f"Two reviewers agreed {', and '.join(parts)}.")
    if unconfirmed:
        said.append(f"{counted(unconfirmed, 'answer awaits', 'answers await')} a second look.")
    return " ".join(said)


def instructions() -> str:
    return (
        "From the top down, give each text its true class under checked.\n"
        "Type a|b if several classes fit, (none) if none does, and ? to skip."
    )


def none_left(labels: str, out: int) -> Note:
    if not out:
        return Note(f"Every item of {quoted(labels)} is checked or skipped already.")
    return Note(
        f"Every item of {quoted(labels)} is checked, skipped or among the {out:,} that are out.",
        terminal="`noisyag review history` lists the hand-outs, and `review undo` frees one.",
        page="Take back a sheet to free its items.",
        python="review_history(dataset).out() lists the hand-outs, and undo_checks frees one.",
    )


def fewer(count: int, goal: str) -> str:
    if goal == "confirm":
        return f"{counted(count, 'answer needs', 'answers need')} a second look by this reviewer."
    return f"Only {counted(count, 'item is', 'items are')} unchecked and not out with a reviewer."


def imported(added: int, skipped: int, batch: str | None) -> Note:
    said = f"Added {counted(added, 'check')}, and skipped {counted(skipped, 'row')}."
    undo = f" `noisyag review undo` takes them back as {batch}." if batch else ""
    return Note(said, terminal=f"`noisyag estimate` gives the error rate.{undo}")


def bad_cells(cells: list[tuple[str, int, str, str]], classes: list[str]) -> str:
    """Each of the `cells` is a kind of mistake, with its row's number, item and answer."""
    forms = {
        "class": "{answer} for the item {item} is no class",
        "item": "the dataset has no item {item}",
        "text": "the text is not that of the item {item}",
        "twice": "the item {item} has two different answers",
    }
    remedies = {
        "class": f"Use one of {listed(classes, 20)}, several as a|b, or (none).",
        "item": "Check that the table is for this dataset.",
        "text": "Sort whole rows, and never one column.",
        "twice": "Keep one.",
    }
    said = [f"Nothing was added, because of {counted(len(cells), 'bad cell')}."]
    for kind, alike in groupby(cells, lambda cell: cell[0]):
        own = [*alike]
        said += [
            f"Row {number}: {forms[kind].format(item=quoted(item), answer=quoted(answer))}."
            for _, number, item, answer in own[:_MOST_CELLS]
        ]
        if len(own) > _MOST_CELLS:
            said.append(f"There are {len(own) - _MOST_CELLS:,} more of these.")
        said.append(remedies[kind])
    return " ".join(said)


def no_class(answer: str, classes: list[str]) -> str:
    names = listed(classes, 20)
    return f"{quoted(answer)} is no class. Use one of {names}, several as a|b, or (none)."


def other_dataset(dataset: str, handouts: list[str]) -> str:
    return (
        f"{quoted(dataset)} did not hand out {listed(handouts, 3)}, so nothing was added. Import "
        "the table into the dataset that it came from. To add its answers here all the same, "
        "delete its handout column: they then apply only where the text is the same."
    )


def other_texts(dataset: str) -> str:
    return (
        f"The table's texts are not those that its items have in {quoted(dataset)}, so nothing was "
        "added. Check that it is for this dataset."
    )


def other_text(count: int) -> str:
    return f"Left out {counted(count, 'answer')} whose text is not the item's."


def earlier_text(count: int) -> str:
    return (
        f"{counted(count, 'item was', 'items were')} removed or given another text since the table "
        "was made. Those answers are kept, but not applied."
    )


def targeted(count: int) -> str:
    return f"{counted(count, 'item was', 'items were')} not handed out, and cannot measure."


def passed_over(count: int) -> Note:
    return Note(
        f"{counted(count, 'item was', 'items were')} skipped, or left empty above the last answer. "
        "The interval counts a skipped draw as both right and wrong.",
        terminal="Fill in the rest, and import the table again.",
        page=_GO_BACK,
    )


def replaced(count: int) -> Note:
    return Note(
        f"{counted(count, 'answer')} replaced the same reviewer's earlier one.",
        terminal="If someone else answered, undo this and import with --reviewer.",
        page="If someone else answered, take this import back and add it under their name.",
        python="If someone else answered, undo this and give reviewer=.",
    )


def corrected_since(count: int) -> str:
    return f"Passed over {counted(count, 'old answer')}, which a later one has corrected."


def no_batch(dataset: str, batch: str) -> Note:
    return Note(
        f"{quoted(dataset)} has no batch or hand-out {quoted(batch)}.",
        terminal="`noisyag review history` lists them.",
        python="review_history lists them.",
    )


def undone(batch: str, count: int) -> str:
    if not count:
        return f"Nothing of {batch} was left to take back."
    return f"Took back {counted(count, 'item')} of {batch}."


def settled(item: str, answer: str) -> str:
    return f"The item {quoted(item)} is now {quoted(answer)}."


def only_answers(why: str) -> str:
    return f"{why} No version can be read, so the file holds the reviewers' answers alone."


@verdict
def gate(reasons: list[str]) -> str:
    return " ".join(["Failed.", *reasons]) if reasons else "Passed."


def gate_empty() -> Note:
    return Note(
        "The gate has nothing to test.",
        terminal="Give --max-error, --min-alpha or --no-drift.",
        python="Give max_error, min_alpha or no_drift.",
    )


def gate_by_alone() -> Note:
    return Note(
        "A column to follow is only for the test of drift.",
        terminal="Give --by with --no-drift, or neither.",
        python="Give by with no_drift, or neither.",
    )


def gate_error(
    labels: str, rate: Any, checks: int, basis: str, bound: float, limit: float, is_watched: bool
) -> str:
    value = percent(rate.value) if rate.is_precise else f"from {spanned(rate, 0)}"
    source = f"gold on {counted(checks, 'item')}" if basis == "gold" else counted(checks, "check")
    end = "The bound that holds at every look" if is_watched else "The interval's upper end"
    more = " More checks would lower it." if rate.value <= limit < bound else ""
    return (
        f"The error rate of {labels} is {value} by {source}. {end}, {percent(bound)}, is "
        f"{'within' if bound <= limit else 'above'} the limit of {percent(limit)}.{more}"
    )


def gate_no_alpha(title: str, fewest: int | None) -> str:
    need = f"{fewest} items with two or more labels" if fewest else "two classes in use"
    return f"{title} is not measured: that takes {need}."


def gate_alpha(title: str, alpha: float, low: float, items: int, limit: float) -> str:
    more = " More items with two labels would raise it." if low < limit <= alpha else ""
    return (
        f"{title} is {figure(alpha)} on {counted(items, 'item')}. The interval's lower end, "
        f"{figure(low)}, {'meets' if low >= limit else 'is below'} the limit of {limit:g}.{more}"
    )


def gate_untested(periods: list[str]) -> str:
    return f"Drift is not measured in {listed(periods)}: too few labels can be scored."
