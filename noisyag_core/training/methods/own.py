"""A researcher's own method, named as `FILE.py:Class`. Only a worker ever runs the file."""

import ast
import os
import runpy
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisyag_core.errors import InputError
from noisyag_core.training.methods.registry import Entry, Option
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.job import Job

COPY = "method.py"
"""The name of the file's copy in a run's folder."""
BESIDE = "beside"
"""The folder there that holds the files which it imports."""
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Source:
    """A method's file and those that it imports from beside it, by their paths in a run."""

    files: Mapping[str, bytes]

    @property
    def meaning(self) -> dict[str, str]:
        """The code without its comments, docstrings and layout, which change no result."""
        trees = {path: ast.parse(content) for path, content in self.files.items()}
        for node in [node for tree in trees.values() for node in ast.walk(tree)]:
            if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
                node.body.pop(0)
        return {path: ast.unparse(tree) for path, tree in trees.items()}

    def copy_to(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def is_own(method: str) -> bool:
    return method.rpartition(":")[0].endswith(".py")


def kept_copy(method: str) -> Path | None:
    """Return the folder of the run whose copy is meant by a method `RUN/FILE.py:Class`."""
    job = Job(Path(method.rpartition(":")[0]).parent.name)
    return job.folder if job.exists and (job.folder / COPY).exists() else None


def read_own(method: str) -> tuple[Entry, Source]:
    """The method's entry and its source. Its options are the class's literal attributes."""
    access.check_read()
    file, _, name = method.rpartition(":")
    main = Path(os.path.normpath(Path(file).expanduser().absolute()))
    root = main.parent
    if folder := kept_copy(method):
        main, root = folder / COPY, folder / BESIDE
    files, trees, waiting = {}, [], [(COPY, main)]
    for stored, path in waiting:
        if stored not in files:
            files[stored], tree = _parsed(path)
            trees.append(tree)
            beside = _imported(tree, root if path == main else path.parent, root)
            waiting += [(f"{BESIDE}/{p.relative_to(root).as_posix()}", p) for p in beside]
    own, *others = ({n.name: n for n in t.body if isinstance(n, ast.ClassDef)} for t in trees)
    if name not in own:
        found = f"Use one of {listed(own)}." if own else "Define it as a Method's subclass."
        raise InputError(f"{file} has no class {quoted(name)}. {found}")
    classes = {key: node for defined in (*others, own) for key, node in defined.items()}
    options, reads = _options(name, classes), ("votes", "shares")
    return Entry(name, f"{COPY}:{name}", options, is_own=True, reads=reads), Source(files)


@contextmanager
def executed(folder: Path) -> Iterator[dict[str, Any]]:
    """What a run's copy defines. Its imports are forgotten afterwards, as a worker does many."""
    beside = folder / BESIDE
    names = {path.stem for path in beside.glob("*")} - sys.modules.keys()
    sys.path.insert(0, str(beside))
    try:
        yield runpy.run_path(str(folder / COPY))
    finally:
        sys.path.remove(str(beside))
        for name in [name for name in sys.modules if name.partition(".")[0] in names]:
            del sys.modules[name]


def _parsed(path: Path) -> tuple[bytes, ast.Module]:
    try:
        content = path.read_bytes()
        return content, ast.parse(content, path)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"Cannot read the method's file: {error}. Check {path}.") from error


def _imported(tree: ast.Module, folder: Path, root: Path) -> Iterator[Path]:
    """The files under `root` that the `import` statements of a file in `folder` name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            start, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = folder.joinpath(*[".."] * (node.level - 1)) if node.level else root
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            path = Path(os.path.normpath(start))
            for part in filter(None, name.split(".")):
                path /= part
                found = (path / "__init__.py", path.with_suffix(".py"))
                yield from (file for file in found if file.is_file() and root in file.parents)


def _options(name: str, classes: dict[str, ast.ClassDef]) -> dict[str, Option]:
    node = classes.pop(name)
    options: dict[str, Option] = {}
    for base in (ast.unparse(each).rpartition(".")[2] for each in reversed(node.bases)):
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
