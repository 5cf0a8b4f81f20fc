"""Install NoisyAG into .venv, then open its dashboard or run its tests.

    python start.py [FLAGS]        the dashboard, with any flags of `noisyag app`
    python start.py test [FLAGS]   the tests, with any flags of pytest
    python start.py install        only install, with the tools for developers

Any Python can parse this file, so that one that is too old can say so.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys

OLDEST = (3, 11)
ROOT = os.path.dirname(os.path.abspath(__file__))
VENV = os.path.join(ROOT, ".venv")
PYTHON = os.path.join(VENV, *(("Scripts", "python.exe") if os.name == "nt" else ("bin", "python")))
PIP = [PYTHON, "-m", "pip", "install", "--prefer-binary", "--disable-pip-version-check"]
STAMP = os.path.join(VENV, ".installed")
FOR_USERS, FOR_DEVELOPERS = ["cluster", "speech"], ["cluster", "speech", "dev"]
NEED_TORCH = ("accelerate", "sentence-transformers", "sentencepiece", "torch", "transformers")
TESTS = ["-n", "2", "--dist", "loadfile", "--ignore", "tests/integration", "-m", "not long"]


def read(name):
    with open(os.path.join(ROOT, name), "rb") as file:
        return file.read().decode("utf-8")


def holds(code):
    """Whether the environment's Python runs this code without an error."""
    try:
        with open(os.devnull, "w") as nowhere:
            return subprocess.call([PYTHON, "-c", code], stderr=nowhere) == 0
    except OSError:
        return False


def make_environment():
    """One that is broken or too old is made again. A failure leaves none behind."""
    if holds("import pip, sys; assert sys.version_info >= {}".format(OLDEST)):
        return
    if sys.version_info < OLDEST:
        sys.exit(
            "NoisyAG needs Python {}.{} or newer, and this is {}.{}. Install a newer one from "
            "python.org, and start again with it.".format(*(OLDEST + sys.version_info[:2]))
        )
    if subprocess.call([sys.executable, "-m", "venv", "--clear", VENV]):
        shutil.rmtree(VENV, ignore_errors=True)
        sys.exit("This Python cannot make an environment. On Debian, install python3-venv.")


def has_torch_wheel():
    pin = re.search(r"^torch==[\w.]+", read("constraints.txt"), re.MULTILINE).group()
    try:
        subprocess.check_output(PIP + ["--dry-run", "--no-deps", pin], stderr=subprocess.STDOUT)
    except subprocess.CalledProcessError as error:
        return b"No matching distribution" not in error.output
    return True


def without_torch(extras):
    """The project's requirements, but for those that only training and encoders have."""
    listing = "import json, sys, tomllib; json.dump(tomllib.load(sys.stdin.buffer), sys.stdout)"
    with open(os.path.join(ROOT, "pyproject.toml"), "rb") as file:
        project = json.loads(subprocess.check_output([PYTHON, "-c", listing], stdin=file))[
            "project"
        ]
    wanted = project["dependencies"]
    for extra in extras:
        wanted += project["optional-dependencies"][extra]
    left_out = (project["name"],) + NEED_TORCH
    return [each for each in wanted if re.match(r"[\w-]+", each).group() not in left_out]


def install(extras):
    """The pinned versions. Nothing happens if they were installed before."""
    make_environment()
    files = (ROOT + read("pyproject.toml") + read("constraints.txt")).encode("utf-8")
    wanted = [hashlib.sha256(files).hexdigest()] + extras
    if os.path.exists(STAMP) and set(wanted) <= set(read(STAMP).split()):
        return
    print("Installing into .venv. The first time takes some minutes.")
    if has_torch_wheel():
        steps = [["-e", ".[{}]".format(",".join(extras))]]
    else:
        print(
            "No build of PyTorch was found for this machine, so training and encoders are left out."
        )
        steps = [without_torch(extras), ["--no-deps", "-e", "."]]
    for step in steps:
        if subprocess.call(PIP + ["-c", "constraints.txt"] + step, cwd=ROOT):
            sys.exit("The installation did not finish, for the reason above. Start again to go on.")
    with open(STAMP, "w") as file:
        file.write(" ".join(wanted))


def main(arguments):
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__.rsplit("\n\n", 1)[0])
    elif arguments == ["install"]:
        install(FOR_DEVELOPERS)
    elif arguments[:1] == ["test"]:
        install(FOR_DEVELOPERS)
        return subprocess.call([PYTHON, "-m", "pytest"] + TESTS + arguments[1:], cwd=ROOT)
    else:
        install(FOR_USERS)
        command = [PYTHON, "-P", "-m", "noisyag_core.views.cli", "app"] + arguments
        sys.stdout.flush()
        return subprocess.call(command) if os.name == "nt" else os.execv(PYTHON, command)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
