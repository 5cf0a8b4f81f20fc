"""`noisyag sweep`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from noisyag_core.errors import JobError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.output import emit, progress_bar, table
from noisyag_core.wording import counted


def sweep(
    file: Annotated[Path, Argument(help="A TOML file that lists the values to cross.")],
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count the runs and the disk.")] = False,
    json: options.Json = False,
) -> None:
    """Cross models, methods, label sets and seeds. Finished runs are not repeated."""
    from noisyag_core.runs.sweeps.grid import read_grid
    from noisyag_core.runs.sweeps.sweep import prepare, summary_of

    with progress_bar("Checking the sweep"):
        planned = prepare(read_grid(file), allow_code=True)
    if dry_run:
        counts = {"runs": len(planned.slots), "to_do": len(planned.missing), "bytes": planned.disk}
        emit(counts, json, planned.description)
        return
    print(planned.description, file=sys.stderr)
    with progress_bar("Sweeping") as update:
        runs = planned.finish(scheduler, lambda done, of: update(done / of, f"{done} of {of} runs"))
    content = summary_of(runs)
    shown = [key for key in content["cells"][0] if key not in ("runs", "options")]
    emit(content, json, table(shown, [[cell[key] for key in shown] for cell in content["cells"]]))
    if content["failed"]:
        failed = counted(len(content["failed"]), "run")
        raise JobError(f"{failed} did not finish. Run the sweep again to retry only those.")
