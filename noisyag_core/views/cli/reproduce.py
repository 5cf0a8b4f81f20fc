"""`noisyag reproduce`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from noisyag_core import messages
from noisyag_core.errors import InputError, JobError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.output import emit, progress_bar, table
from noisyag_core.wording import counted


def reproduce(
    data: options.Data,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the files and index.html.")],
    only: Annotated[
        str,
        Option(metavar="ID,ID", help="Ids like noisyag-figure-1 and sent-table-2, or a paper."),
    ] = "noisyag,sent",
    model: Annotated[
        str | None,
        Option(help="Default: top:minilm where it can be had, or tfidf. On a GPU, try roberta."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Make both papers' figures and tables from a dataset, and judge their claims."""
    from noisyag_core.data.store import load_dataset
    from noisyag_core.runs import claims, papers
    from noisyag_core.runs.recipe import first_model
    from noisyag_core.runs.sweep import summary_of
    from noisyag_core.training.models.catalog import canonical
    from noisyag_core.views.reproduction import write_exhibits

    names = [name.strip().casefold() for name in only.split(",")]
    exhibits, dataset = papers.exhibits_named(names), load_dataset(data)
    if out.is_file():
        raise InputError(f"{out} is a file. Give --out a folder.")
    out.mkdir(parents=True, exist_ok=True)
    study = papers.Study(dataset, canonical(model or first_model(dataset)))
    with progress_bar("Checking the runs"):
        sweep = study.sweep(claims.runs_for(study, names))
    failed, notes = [], []
    if sweep.missing:
        print(papers.outlook(sweep), file=sys.stderr)
        with progress_bar("Training") as update:
            cells = sweep.finish(None, lambda done, of: update(done / of, f"{done} of {of} runs"))
        summary = summary_of(cells)
        failed, notes = summary["failed"], summary["notes"][: len(summary["failed"])]
    with progress_bar("Drawing"):
        content = write_exhibits(papers.Study(dataset, study.model), exhibits, out)
    content["notes"] += notes
    emit(
        content,
        json,
        table(
            ["exhibit", "status", "files, or why there are none"],
            [(k, e["status"], e["reason"] or e["files"]) for k, e in content["exhibits"].items()],
        ),
        table(
            ["claim", "outcome", "evidence"],
            [
                (c["claim"], messages.papers.outcome(c["holds"], c["ours"]), c["ours"])
                for c in content["claims"]
            ],
        ),
        f"{content['finding']} Open {out / content['index']}.",
    )
    if failed:
        raise JobError(f"{counted(len(failed), 'run')} did not finish. Run this again to retry.")
