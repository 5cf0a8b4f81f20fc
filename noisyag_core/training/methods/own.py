"""A researcher's own method, named as `FILE.py:Class`. Only a worker ever runs the file."""

import ast
from pathlib import Path

from noisyag_core.errors import InputError
from noisyag_core.training.methods.registry import Entry, Option
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access

COPY = "method.py"
"""The name of the file's copy in a run's folder."""


def is_own(method: str) -> bool:
    return method.rpartition(":")[0].endswith(".py")


def read_own(method: str) -> tuple[Entry, bytes]:
    """The method's entry and its source. Its options are the class's literal attributes."""
    access.check_read()
    file, _, name = method.rpartition(":")
    try:
        source = Path(file).expanduser().read_bytes()
        tree = ast.parse(source, file)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"Cannot read the method's file: {error}. Check {file}.") from error
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    if name not in classes:
        found = f"Use one of {listed(classes)}." if classes else "Define it as a Method's subclass."
        raise InputError(f"{file} has no class {quoted(name)}. {found}")
    return Entry(name, f"{COPY}:{name}", _options(name, classes)), source


def _options(name: str, classes: dict[str, ast.ClassDef]) -> dict[str, Option]:
    node = classes.pop(name)
    options: dict[str, Option] = {}
    for base in map(ast.unparse, reversed(node.bases)):
        options |= _options(base, classes) if base in classes else {}
    for line in node.body:
        if isinstance(line, ast.AnnAssign | ast.Assign) and line.value:
            target = ast.unparse(
                line.target if isinstance(line, ast.AnnAssign) else line.targets[0]
            )
            try:
                default = ast.literal_eval(line.value)
            except ValueError:
                continue
            if isinstance(line, ast.AnnAssign) and ast.unparse(line.annotation) == "float":
                default = float(default) if isinstance(default, int) else default
            if isinstance(default, int | float | str) and not target.startswith("_"):
                options[target] = Option(default)
    return options
