"""Of a dataset's next version."""

from collections.abc import Mapping, Sequence

from noisyag_core.messages.machine import command_line
from noisyag_core.notes import Note, Voice, said
from noisyag_core.wording import counted, listed, quoted

_MOST_REASONS = 4
_CAUSES = {
    "removed": "whose item is gone",
    "text": "whose text has changed",
    "class": "whose class is gone",
}
_NAMED = {"classes": "classes", "annotators": "annotators", "ready_made": "ready-made label sets"}


def unconfirmed(reasons: Sequence[str], may_append: bool) -> Note:
    def remedy(voice: Voice, append: str, go_on: str) -> str:
        sentences = [
            *(said(each, voice) for each in reasons[:_MOST_REASONS]),
            "Nothing was changed.",
        ]
        if may_append and append:
            sentences.append(f"To add what is new and drop nothing, {append}.")
        return " ".join([*sentences, go_on]).strip()

    return Note(
        "",
        terminal=remedy("terminal", "pass --append", "To update all the same, pass --yes."),
        page=remedy("page", "", ""),
        python=remedy(
            "python", "pass append=True", "To go on, call update_dataset with force=True."
        ),
    )


def losses(
    name: str,
    items: Sequence[int],
    labels: Sequence[int],
    checks: Sequence[int],
    causes: Mapping[str, int],
    done: bool,
) -> str:
    """`items`, `labels` and `checks` each say how many are lost, and of how many."""
    sentences = []
    dropped = {"item": items, "label": labels}
    if parts := [f"{n:,} of the {counted(of, noun)}" for noun, (n, of) in dropped.items() if n]:
        verb = "The update dropped" if done else "This update would drop"
        sentences.append(f"{verb} {' and '.join(parts)} of {quoted(name)}.")
    if checks[0]:
        why = ", ".join(f"{count:,} {_CAUSES[cause]}" for cause, count in causes.items() if count)
        verb = "stopped applying" if done else "would stop applying"
        sentences.append(f"{checks[0]:,} of the {counted(checks[1], 'check')} {verb}: {why}.")
        if done:
            sentences.append("They are kept, and still apply to the earlier version.")
    return " ".join(sentences)


def other_texts(ids: int) -> str:
    return f"The file gives other texts to {counted(ids, 'known id')}."


def other_ids(texts: int) -> Note:
    return Note(
        f"The file has {counted(texts, 'known text')} under other ids.",
        terminal='To match the items by their texts, pass --item "".',
        page="To match the items by their texts, leave the column of ids out of the file.",
        python='To match the items by their texts, pass columns=Columns(item="").',
    )


def class_gone(name: str, successor: str | None) -> Note:
    now = f", and most of its items are now {quoted(successor)}" if successor else ""
    flag = command_line(["--rename", f"{name}={successor or 'NEW'}"])
    keep = "If not, updating all the same keeps the class and its checks."
    return Note(
        f"The file has no label of {quoted(name)}, which checks or test items name{now}. Was it "
        "renamed?",
        terminal=f"If so, pass {flag}. {keep}",
        python=f"If so, pass rename={ ({name: successor or 'NEW'})!r}. {keep}",
    )


def class_kept(name: str) -> Note:
    return Note(
        f"No label is {quoted(name)} any more, and it was not taken as renamed.",
        terminal="If it was, update again with --rename OLD=NEW. --classes A,B drops it.",
        python="If it was, update again with rename={OLD: NEW}. classes=[...] drops it.",
    )


def rename(classes: Mapping[str, str]) -> str:
    return ", ".join(f"{quoted(old)} is now {quoted(new)}" for old, new in classes.items())


def appended_lost(labels: int, version: int) -> str:
    return (
        f"The update would drop or revert {counted(labels, 'label')} that came after version "
        f"{version}, such as answers to a relabelling or a model's predictions."
    )


def corrected_is_a_set(name: str) -> str:
    return f"Corrected labels are no annotator's, so they are the label set {quoted(name)}."


def answers_appended() -> str:
    return "The file holds further labels for some of the items, so it was appended."


def renamed(classes: Mapping[str, str]) -> str:
    return f"The class {rename(classes)}. Checks and saved label sets follow."


def came(what: str, names: Sequence[str]) -> str:
    return f"New {_NAMED[what]}: {listed(names)}."


def went(what: str, names: Sequence[str]) -> str:
    return f"These {_NAMED[what]} are gone: {listed(names)}."


def replaced_labels(labels: int) -> str:
    return f"{counted(labels, 'label')} replaced the same annotator's earlier one."


def updated(name: str, version: int, counts: Mapping[str, int], kept: int, unapplied: int) -> str:
    parts = ("labels", "text", "gold")
    how = ", ".join(f"{n:,} in their {part}" for part in parts if (n := counts[f"changed_{part}"]))
    sentence = (
        f"{quoted(name)} is now at version {version}: {counted(counts['added'], 'item')} added, "
        f"{counts['removed']:,} removed and {counts['changed']:,} changed"
        f"{f' ({how})' if how else ''}."
    )
    if not any(counts.values()):
        sentence = f"{quoted(name)} is now at version {version}, with the same items and labels."
    if unapplied:
        return f"{sentence} {kept:,} of its {counted(kept + unapplied, 'check')} apply."
    return f"{sentence} Its {counted(kept, 'check applies', 'checks apply')}." if kept else sentence
