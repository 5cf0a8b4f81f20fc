"""`noisyag prepare`."""

import sys
from typing import Annotated

from typer import Option

from noisyag_core.errors import JobError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.output import emit, progress_bar, table


def prepare(
    data: options.Data,
    labels: Annotated[str | None, Option(metavar="SET", help="Default: the sidebar's.")] = None,
    model: Annotated[
        list[str] | None, Option(help="A further model for the lesson, such as minilm.")
    ] = None,
    mirror: options.Mirror = None,
    json: options.Json = False,
) -> None:
    """Download, embed, map and train what the lesson shows, and say which steps are unclear."""
    from noisyag_core.project.catalog import terms_for
    from noisyag_core.teaching.preparation import prepare

    print(terms_for(data), file=sys.stderr, end="")
    with progress_bar("Preparing") as progress:
        done = prepare(data, labels, model or (), mirror, progress)
    content = done.summary()
    rows = [(part, "done" if ready else "skipped") for part, ready in content["parts"].items()]
    said = f"{data} is ready. The pages need no network now."
    if not all(content["parts"].values()):
        said = f"{data} is ready, but for the parts that were skipped."
    unclear = [each.values() for each in content["steps"] if each["unclear"]]
    outlook = [table(["Step", "", "Why it will not be clear"], unclear)] if unclear else []
    clear = f"{len(content['steps']) - len(unclear)} of the lesson's {len(content['steps'])} steps"
    emit(content, json, said, table(["", ""], rows), f"{clear} will be clear.", *outlook)
    if done.failure:
        raise JobError(done.failure)
