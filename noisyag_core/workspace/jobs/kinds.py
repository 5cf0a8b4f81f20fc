"""Every kind of job. Its code is named here and loaded on use, so the queue imports none of it."""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class Kind(NamedTuple):
    """`execute` does the job in a worker. A kind of run also names its subclass of `Run`."""

    execute: str
    run: str = ""


KINDS = {
    "train": Kind("training.execute:execute", "runs.run:Run"),
    "self-train": Kind("training.execute:execute", "runs.run:Run"),
    "speech": Kind("speech.execute:execute", "speech.run:SpeechRun"),
    "embed": Kind("data.embedding:execute"),
    "map": Kind("analysis.text_map:execute"),
}


def load(name: str) -> Any:
    """The object at `module:name` within this package."""
    return resolve_name(f"noisyag_core.{name}")
