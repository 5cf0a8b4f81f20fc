"""Messages about sweeps, and about cells of runs that are compared."""

from noisyag_core.notes import Note, verdict
from noisyag_core.wording import counted, file_size, listed, percent

Named = tuple[str, str, float]
"""A cell's method, model and mean score."""
Ends = tuple[float, ...]
METRICS = {"macro_f1": "macro-F1", "calibration_error": "calibration error"}


def _opening(task: str, with_gold: bool | None, metric: str) -> str:
    gold = {None: "", False: " without gold", True: " with help from gold"}[with_gold]
    return f"By {METRICS.get(metric, metric)} {'in' if with_gold is None else 'on'} {task}{gold},"


def _named(cell: Named, beside: Named | None = None) -> str:
    method, model, score = cell
    on = "" if beside and beside[1] == model else f" on {model}"
    return f"{method}{on} at {percent(score)}"


def _evidence(interval: Ends, seeds: int) -> str:
    return (
        f"95% interval {100 * interval[0]:+.1f} to {100 * interval[1]:+.1f}, {seeds} paired seeds"
    )


def _left_out(count: int) -> str:
    said = f" {counted(count, 'other result')} cannot be ranked against it on these seeds."
    return said if count else ""


@verdict
def winner(
    task: str,
    with_gold: bool | None,
    metric: str,
    best: Named,
    rival: Named,
    interval: Ends,
    seeds: int,
    unranked: int,
) -> str:
    return (
        f"{_opening(task, with_gold, metric)} {_named(best)} beats {_named(rival, best)} "
        f"({_evidence(interval, seeds)}).{_left_out(unranked)}"
    )


def level(
    task: str,
    with_gold: bool | None,
    metric: str,
    best: Named,
    rival: Named,
    interval: Ends,
    seeds: int,
    unranked: int,
) -> str:
    return (
        f"{_opening(task, with_gold, metric)} {_named(best)} cannot be told from "
        f"{_named(rival, best)} ({_evidence(interval, seeds)}).{_left_out(unranked)}"
    )


def unranked(
    task: str, with_gold: bool | None, metric: str, best: Named, seeds: int, rival: Named | None
) -> str:
    opening = _opening(task, with_gold, metric)
    if rival is None:
        return f"{opening} the only result is {_named(best)}, from {counted(seeds, 'seed')}."
    return (
        f"{opening} there is {_named(best)} and {_named(rival, best)}. A ranking needs two seeds "
        "of each, on the same test items."
    )


@verdict
def gap(
    gap: float, is_ahead: bool, interval: Ends | None, seeds: int, is_clear: bool, same_gold: bool
) -> str:
    lead = f"The first is {100 * abs(gap):.1f} points {'better' if is_ahead else 'worse'}"
    if interval is None:
        return f"{lead} on one seed, which gives no interval. Run more seeds."
    unequal = "" if same_gold else " They did not have the same gold, so this is no equal contest."
    spread = "That is more than luck explains." if is_clear else "Luck could explain that."
    return f"{lead} ({_evidence(interval, seeds)}). {spread}{unequal}"


def same_cell() -> str:
    return "These are the same cell. Choose another for one of them."


def unpaired(share_a_seed: bool) -> str:
    why = "were scored on different test items" if share_a_seed else "share no seed"
    return f"These two cells cannot be paired: they {why}."


def no_runs() -> str:
    return "There is no result on this data yet. A sweep fills a grid like the paper's Table 5."


def no_test_set() -> Note:
    return Note(
        "There is no test set, so these runs cannot be ranked.",
        terminal="Add a test file, or check labels with `noisyag review next --goal measure`.",
        page="Add a test file on Data, or check labels on Review, which sets test items aside.",
    )


def not_gold() -> Note:
    return Note(
        "These scores cannot rank the runs. The test labels are not marked as gold, and a model "
        "that shares their mistakes would score higher.",
        terminal="Give right ones: `noisyag data update DATA --test FILE --held-out-is-gold`.",
        page="Add a test file whose labels are gold, on Data.",
    )


@verdict
def differs() -> str:
    return (
        "* differs from the baseline with the same schedule and tuning: the paired 95% interval "
        "over seeds and test items excludes zero, with no correction for many comparisons."
    )


def plain_in_effect(methods: list[str], labels: list[str]) -> str:
    return f"On {listed(labels)}, {listed(methods)} is plain training: those labels pool no votes."


def other_labels(labels: str, others: list[str]) -> str:
    return f"No finished run on {labels} has a test score. The table has {listed(others)}."


def sweep(runs: int, to_do: int, disk: int) -> str:
    return (
        f"{counted(runs, 'run')}: {runs - to_do:,} finished already and {to_do:,} to do, which "
        f"need about {file_size(disk)} of disk."
    )


def stopped(run: str, status: str, error: str) -> str:
    return f"{run} is {status}. {error}"


def few_seeds() -> str:
    return "A mean needs a finished run with a test score, and a deviation needs two."


def untuned() -> str:
    return "A cell that is not tuned has its stated or default settings."


def at_an_end(cells: int, names: list[str]) -> str:
    return (
        f"{counted(cells, 'cell')} kept the least or the greatest {listed(names)} that was tried, "
        "so a better value may lie outside the list."
    )
