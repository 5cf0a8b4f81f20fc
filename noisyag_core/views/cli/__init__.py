"""The `noisyag` command. Each command imports what it needs, so that all start quickly."""

import io
import sys

import typer

from noisyag_core.errors import InputError, JobError
from noisyag_core.views.cli import (
    analysis,
    data,
    judges,
    predict,
    prepare,
    quality,
    reproduce,
    review,
    runs,
    serve,
    speech,
    sweep,
    train,
)
from noisyag_core.views.cli.output import printable

app = typer.Typer(
    help="See, test and train through label noise in text classification.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve.app)
data.app.command()(judges.mark)
app.add_typer(data.app, name="data")
app.command()(analysis.annotators)
app.command()(judges.evaluate)
app.command()(judges.judges)
app.command()(analysis.noise)
app.command()(analysis.estimate)
app.add_typer(review.app, name="review")
app.command()(analysis.dependence)
app.command()(analysis.audit)
app.command()(train.train)
app.command()(train.self_train)
app.add_typer(runs.app, name="runs")
app.command()(predict.predict)
app.command()(sweep.sweep)
app.command()(reproduce.reproduce)
app.command()(review.suspects)
app.command()(quality.drift)
app.command()(quality.relabel)
app.command()(quality.gate)
app.command()(review.report)
app.command()(prepare.prepare)
app.command()(speech.speech)
app.command()(speech.transcribe)
app.command()(speech.aishell)


def main(arguments: list[str] | None = None) -> None:
    """A user's mistake exits 2, and failed work exits 1. Neither prints a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may not know the texts' script.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="noisyag")
    except (InputError, JobError) as error:
        print(printable(f"Error: {error.said('terminal')}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        print(
            printable(f"Error: {error}. Check the path, its permissions and the free space."),
            file=sys.stderr,
        )
        sys.exit(2)
