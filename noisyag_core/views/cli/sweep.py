"""`noisyag sweep`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from rich.table import Table
from typer import Argument, Option

from noisyag_core.errors import InputError, JobError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.output import emit, facts, progress_bar, table
from noisyag_core.wording import counted

_UNSHOWN = ("runs", "options", "recall", "tuned", "tried", "calibration_error", "validation")
_SCORES = ("mean", "std", "macro_f1")


def sweep(
    file: Annotated[Path, Argument(help="A TOML file that lists the values to cross.")],
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count the runs and the disk.")] = False,
    cancel: Annotated[bool, Option("--cancel", help="Stop this sweep's own runs.")] = False,
    tex: Annotated[
        Path | None, Option("--table", metavar="OUT.tex", help="Write the results as LaTeX.")
    ] = None,
    figure: Annotated[
        Path | None, Option(metavar="OUT.pdf", help="Draw the results, as .pdf or .svg.")
    ] = None,
    curves: Annotated[
        Path | None,
        Option(
            metavar="OUT", help="Draw the learning curves as .pdf or .svg, or list them as .csv."
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Cross models, methods, label sets and seeds. Finished runs are not repeated."""
    from noisyag_core.runs.grid import read_grid
    from noisyag_core.runs.sweep import prepare, summary_of

    _check_destination(tex, ".tex")
    _check_destination(figure, ".pdf", ".svg")
    _check_destination(curves, ".pdf", ".svg", ".csv")
    with progress_bar("Checking the sweep"):
        planned = prepare(read_grid(file), allow_code=True, name=file.name)
    if cancel:
        count = planned.cancel()
        emit({"cancelled": count}, json, f"Cancelled {counted(count, 'run')}.")
        return
    if dry_run:
        counts = {"runs": len(planned.slots), "to_do": len(planned.missing), "bytes": planned.disk}
        emit(counts, json, planned.description)
        return
    print(planned.description, file=sys.stderr)
    with progress_bar("Sweeping") as update:
        found = planned.finish(
            scheduler, lambda done, of: update(done / of, f"{done} of {of} runs")
        )
    content = summary_of(found)
    if tex or figure or curves:
        from noisyag_core.views.manuscript import write_results

        content["notes"] += write_results(found, planned.names, tex, figure, curves)
    emit(content, json, *_readable(content["cells"]))
    if content["failed"]:
        failed = counted(len(content["failed"]), "run")
        raise JobError(f"{failed} did not finish. Run the sweep again to retry only those.")


def _check_destination(path: Path | None, *endings: str) -> None:
    if path and (path.suffix.lower() not in endings or path.is_dir()):
        raise InputError(f"Cannot write {path}. Name a file ending in {' or '.join(endings)}.")


def _readable(cells: list[dict[str, Any]]) -> tuple[Table, Table]:
    """What all cells share, and then a row for each."""
    rows = [
        {key: value for key, value in cell.items() if key not in _UNSHOWN}
        | ({"lr": f"{cell['lr']:g}"} if cell.get("lr") else {})
        | {f"tuned {name}": str(value) for name, value in (cell["tuned"] or {}).items()}
        for cell in cells
    ]
    keys = [*dict.fromkeys(key for row in rows for key in row)]
    shared = [k for k in keys if k not in _SCORES and len({row.get(k) for row in rows}) == 1]
    own = [key for key in keys if key not in shared]
    return facts(rows[0], *shared), table(own, [[row.get(key) for key in own] for row in rows])
