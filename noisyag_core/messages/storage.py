"""Of what the workspace stores, removes and restores, and of the files that leave it."""

from collections.abc import Mapping, Sequence
from typing import Any

from noisyag_core.messages.machine import command_line
from noisyag_core.notes import Note
from noisyag_core.wording import counted, listed, quoted


def no_dataset(name: str, names: list[str], may_add: bool) -> Note:
    cause = f"There is no dataset named {quoted(name)}. Use one of {listed(names)}."
    if not may_add:
        return Note(cause)
    return Note(
        cause,
        terminal="Or add it with `noisyag data add` or `noisyag data get`.",
        page="Or add it on the Data page.",
        python="Or add it with `add_dataset` or `get_dataset`.",
    )


def guarded(cells: int) -> str:
    return (
        f"The CSV has an apostrophe before {counted(cells, 'cell')} that a spreadsheet would run "
        "as a formula. A file ending in .xlsx, .jsonl or .parquet holds every cell exactly."
    )


def _command(*words: str) -> str:
    return command_line(["noisyag", "data", *words])


def _and(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def contents(manifest: Mapping[str, Any]) -> str:
    """As in "2 versions, 1 saved label set and 40 checks"."""
    nouns = {"versions": "version", "label_sets": "saved label set", "checks": "check"}
    parts = [counted(manifest[key], noun) for key, noun in nouns.items() if manifest[key]]
    return _and(parts) or "no version and no check"


def goes(removal: Mapping[str, Any]) -> list[str]:
    """What a removal takes, as phrases."""
    name, versions, sets = quoted(removal["name"]), removal["versions"], removal["label_sets"]
    parts = []
    if removal["since"] > 1:
        parts.append(f"version {', '.join(map(str, dict.fromkeys(versions)))} of {name}")
    elif versions:
        parts.append(f"{counted(len(versions), 'version')} of {name}")
    if sets:
        parts.append(f"{counted(len(sets), 'saved label set')} ({listed(sets)})")
    if removal["checks"]:
        parts.append(counted(removal["checks"], "check"))
    return parts or [name]


def stays(removal: Mapping[str, Any]) -> list[str]:
    since, runs = removal["since"], len(removal["runs"])
    parts = [f"version {since - 1} and any before it", "all checks"] if since > 1 else []
    if runs:
        parts.append(f"{counted(runs, 'run')}, which can still predict and be exported")
    return [*parts, "the files that you imported"]


def removed(removal: Mapping[str, Any], done: bool) -> str:
    go, stay = ("Moved", "Kept") if done else ("This will go", "This will stay")
    return f"{go} to the bin: {_and(goes(removal))}. {stay}: {'; '.join(stays(removal))}."


def way_back(name: str) -> Note:
    return Note(
        "Until the bin is emptied,",
        terminal=f"`{_command('restore', name)}` brings it back.",
        page="Restore brings it back.",
        python="`restore_dataset` brings it back.",
    )


def binned(manifest: Mapping[str, Any]) -> str:
    return f"{quoted(manifest['name'])}: {contents(manifest)}, removed on {manifest['removed']}."


def restored(manifest: Mapping[str, Any]) -> str:
    return f"Restored {quoted(manifest['name'])}: {contents(manifest)}."


def deletion(manifests: Sequence[Mapping[str, Any]], done: bool) -> str:
    totals = {k: sum(m[k] for m in manifests) for k in ("versions", "label_sets", "checks")}
    names = listed(dict.fromkeys(each["name"] for each in manifests))
    verb = "Deleted for good" if done else "This will be deleted for good"
    return f"{verb}: {contents(totals)} of {names}." if manifests else "The bin is empty."


def name_taken(name: str) -> Note:
    return Note(
        f"Another dataset is named {quoted(name)} now, and nothing was replaced.",
        terminal="Restore this one under another name, with --name.",
        page="Type another name for this one.",
        python="Restore this one under another name, with new_name=.",
    )


def leftovers_kept(name: str, checks: int) -> str:
    return f"Kept {counted(checks, 'check')} of the same items from an earlier {quoted(name)}."


def leftovers_binned(name: str, checks: int, label_sets: int) -> Note:
    left = contents({"versions": 0, "checks": checks, "label_sets": label_sets})
    return Note(
        f"Moved to the bin what an earlier {quoted(name)} left: {left}. If this is the same data,",
        terminal=f"`{_command('restore', name)}` brings that back.",
        page="Restore brings that back.",
        python="`restore_dataset` brings that back.",
    )


def exported(manifest: Mapping[str, Any]) -> str:
    return f"Wrote {contents(manifest)} of {quoted(manifest['name'])} to {manifest['out']}."


def added(manifest: Mapping[str, Any]) -> str:
    return f"The file is an exported project, with {contents(manifest)}."


def versions_left_out(name: str, since: int) -> str:
    return (
        f"Left out the versions of {quoted(name)} from {since} on, which cannot be read, and the "
        "label sets saved for them. All checks are in the file, also as a table."
    )


def damage(kind: str, name: str, path: str, data: str) -> Note:
    if kind == "checks":
        return Note(
            f"{path} has damaged or missing lines. The other checks of {quoted(name)} count."
        )
    causes = {
        "stray file": f"{path} is listed as damaged, because it is no dataset.",
        "missing dataset": f"{quoted(name)} has checks or label sets, but {path} is missing. "
        "Put the folder back, or add the same data again.",
        "dataset": f"The dataset {quoted(name)} is damaged: {path} cannot be read.",
        "label set": f"The label set {quoted(name)} of {quoted(data)} is damaged: {path} cannot "
        "be read.",
    }
    command = _command("remove-labels", data, name) if data else _command("remove", name)
    return Note(causes[kind], terminal=f"To remove it: {command}")
