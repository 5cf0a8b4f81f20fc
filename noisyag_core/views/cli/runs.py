"""`noisyag runs`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from noisyag_core.errors import JobError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.output import emit, facts, frame, job_bar, table
from noisyag_core.wording import percent

if TYPE_CHECKING:
    from noisyag_core.runs.run import Run

app = Typer(
    help="List, show, cancel, resume, remove, restore and export runs.", no_args_is_help=True
)
_ABOUT = ("run", "status", "data", "labels", "model", "method", "test_accuracy")


def _load(run_id: str) -> "Run":
    from noisyag_core.runs.listing import load_run

    return load_run(run_id)


def _show(run: "Run", as_json: bool, with_curves: bool = False) -> None:
    content = run.summary()
    if with_curves:
        content |= {"curves": run.curves(), "rounds": run.rounds()}
    recall = [f"{name} {percent(value)}" for name, value in (content.get("recall") or {}).items()]
    shown = content | {"recall": recall or None}
    shown[score := f"test_{run.measure}"] = content["test_accuracy"]
    keys = [score if key == "test_accuracy" else key for key in run.facts]
    about = facts(shown, *_ABOUT[:-1], "step", "device", *keys)
    emit(content, as_json, *(() if as_json else (run.finding, about, frame(run.table()))))


def follow(run: "Run", detach: bool, as_json: bool) -> None:
    """Wait for a run and print it. Ctrl-C leaves it going."""
    if not detach:
        try:
            with job_bar() as progress:
                run.wait(progress)
        except KeyboardInterrupt:
            print(f"The run goes on. To stop it: noisyag runs cancel {run.id}", file=sys.stderr)
            raise
    _show(run, as_json)
    if not detach and (state := run.job.state()).status != "done":
        raise JobError(state.error or f"The run was {state.status}: noisyag runs resume {run.id}")


@app.command("list")
def list_(json: options.Json = False) -> None:
    """List the runs, the newest first."""
    from noisyag_core.runs.listing import damaged_runs, list_runs

    damaged = damaged_runs()
    runs = {run.id: run for run in (*list_runs(), *damaged)}
    summaries = {name: run.summary() for name, run in runs.items()}
    marked = {run.id for run in damaged}
    content = {
        "runs": [*summaries.values()],
        "damaged": [{"name": run.id, "path": str(run.path)} for run in damaged],
        "notes": [run.finding for run in damaged],
    }
    rows = [_row(run, key in marked) for key, run in summaries.items()]
    emit(content, json, table([*_ABOUT[:-1], "test"], rows))


def _row(run: dict[str, Any], damaged: bool) -> list[object]:
    data = f"{run['data']}@{run['version']}" if run.get("version", 1) > 1 else run["data"]
    shown = run | {"data": f"{data} (removed)" if run.get("data_removed") else data}
    return ["damaged" if damaged and key == "status" else shown[key] for key in _ABOUT]


@app.command()
def show(run: options.RunId, json: options.Json = False) -> None:
    """Show a run. The JSON holds its curves."""
    _show(_load(run), json, with_curves=True)


@app.command()
def cancel(run: options.RunId, json: options.Json = False) -> None:
    """Stop a run. It can be resumed."""
    loaded = _load(run)
    loaded.cancel()
    _show(loaded, json)


@app.command()
def resume(run: options.RunId, detach: options.Detach = False, json: options.Json = False) -> None:
    """Continue a run from its last checkpoint."""
    follow(_load(run).resume(), detach, json)


@app.command()
def remove(
    run: options.RunId,
    for_good: Annotated[bool, Option("--for-good", help="Free its disk space at once.")] = False,
    json: options.Json = False,
) -> None:
    """Remove a run that has ended. It can be restored for a week."""
    (loaded := _load(run)).remove(for_good)
    emit({"removed": loaded.id}, json, f"Removed {loaded.id}.")


@app.command()
def restore(run: options.RunId, json: options.Json = False) -> None:
    """Bring back a run that was removed."""
    from noisyag_core.runs.listing import restore_run

    _show(restore_run(run), json)


@app.command()
def export(
    run: options.RunId,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    json: options.Json = False,
) -> None:
    """Copy a run's model to a folder."""
    (loaded := _load(run)).export(out)
    emit({"run": loaded.id, "out": str(out)}, json, f"Wrote the model to {out}.")
