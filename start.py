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

OLDEST, NEWEST = (3, 11), (3, 14)  # The pinned torch, numpy and scipy lack wheels for a later one.
ROOT = os.path.dirname(os.path.abspath(__file__))
VENV = os.path.join(ROOT, ".venv")
PYTHON = os.path.join(VENV, *(("Scripts", "python.exe") if os.name == "nt" else ("bin", "python")))
PIP = [PYTHON, "-m", "pip", "install", "--prefer-binary", "--disable-pip-version-check"]
STAMP = os.path.join(VENV, ".installed")
BUILDS = os.path.join(ROOT, "noisyag_core", "workspace", "jobs", "torch_builds.py")
FOR_USERS, FOR_DEVELOPERS = ["cluster", "speech"], ["cluster", "speech", "dev"]
NEED_TORCH = ("accelerate", "sentence-transformers", "sentencepiece", "torch", "transformers")
TESTS = ["-n", "2", "--dist", "loadfile", "--ignore", "tests/integration", "-m", "not long"]


def read(name):
    with open(os.path.join(ROOT, name), "rb") as file:
        return file.read().decode("utf-8")


def holds(code):
    """Return whether the environment's Python runs this code without an error."""
    try:
        with open(os.devnull, "w") as nowhere:
            return subprocess.call([PYTHON, "-c", code], stderr=nowhere) == 0
    except OSError:
        return False


def output(*arguments):
    """Return what the environment's Python prints when it is given these arguments."""
    return subprocess.check_output((PYTHON,) + arguments).decode("utf-8", "replace")


def pip(*arguments):
    """Install with the pinned versions, and return whether that succeeded."""
    return subprocess.call(PIP + ["-c", "constraints.txt"] + list(arguments), cwd=ROOT) == 0


def make_environment():
    """Make .venv, unless it works and has a supported Python. A failure leaves none behind."""
    if holds("import pip, sys; assert {} <= sys.version_info[:2] <= {}".format(OLDEST, NEWEST)):
        return
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        sys.exit(
            "NoisyAG needs Python {}.{} to {}.{}, for which its pinned libraries are built, and "
            "this is {}.{}. Install one of those from python.org, and start again with it.".format(
                *(OLDEST + NEWEST + sys.version_info[:2])
            )
        )
    if subprocess.call([sys.executable, "-m", "venv", "--clear", VENV]):
        shutil.rmtree(VENV, ignore_errors=True)
        sys.exit("This Python cannot make an environment. On Debian, install python3-venv.")


def lacks_torch_wheel():
    """Whether this is a Mac that the pinned torch is not built for.

    Pip is not asked, because it gives the same answer when its index is down.
    """
    if sys.platform != "darwin":
        return False
    asked = "import platform; print(platform.machine(), platform.mac_ver()[0].split('.')[0])"
    processor, system = output("-c", asked).split()
    return processor != "arm64" or int(system) < 14


def has_own_index():
    """Whether pip's files or variables tell it where to look for packages."""
    settings = output("-m", "pip", "config", "list")
    return bool(re.search(r"\.((extra-)?index-url|no-index|find-links)=", settings))


def install_torch(build, index):
    """Install torch alone, in the build that fits this machine. Return whether that succeeded.

    PyPI's torch has no CUDA on Windows, and brings 3 GB of it on Linux. So the build comes from
    PyTorch's own `index`, unless the user has given pip another. On a machine without a card, any
    build that is there already stays.
    """
    pin = re.search(r"^torch==[\w.]+", read("constraints.txt"), re.MULTILINE).group()
    has_cuda = "import torch; assert 'cu' + torch.version.cuda.replace('.', '') == '{}'"
    wanted = pin  # Any build satisfies this, so pip replaces one only if it is given the build.
    if build != "cpu" and not holds(has_cuda.format(build)):
        wanted = pin + "+" + build
    if has_own_index():
        return pip("--no-deps", wanted) or (wanted != pin and pip("--no-deps", pin))
    if build == "cpu" and not sys.platform.startswith("linux"):
        return pip("--no-deps", pin)
    return pip("--no-deps", wanted, "--index-url", index + build)


def without_torch(extras):
    """Return the project's requirements, but for those that only training and encoders have."""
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
    """Install the pinned versions, and note in the stamp what need not be installed again."""
    make_environment()
    build, index = output("-P", BUILDS).split()
    is_possible = not lacks_torch_wheel()
    files = (ROOT + read("pyproject.toml") + read("constraints.txt")).encode("utf-8")
    wanted = [hashlib.sha256(files).hexdigest(), build if is_possible else "no-torch"] + extras
    if os.path.exists(STAMP) and set(wanted) <= set(read(STAMP).split()):
        return
    print("Installing into .venv. The first time takes some minutes.")
    sys.stdout.flush()
    has_failed = is_possible and not install_torch(build, index)
    has_torch = holds("from importlib.metadata import version; version('torch')")
    if has_torch:
        is_done = pip("-e", ".[{}]".format(",".join(extras)))
    else:
        is_done = pip(*without_torch(extras)) and pip("--no-deps", "-e", ".")
    if not is_done:
        sys.exit("The installation did not finish, for the reason above. Start again to go on.")
    if has_failed:
        print(
            "PyTorch's build for this machine ({}) could not be installed, for the reason above. "
            "{} The next start tries again. If {} is blocked, set PIP_INDEX_URL.".format(
                build,
                "The one that was there stays." if has_torch else "Training is left out for now.",
                index,
            )
        )
        return
    if not is_possible:
        print("PyTorch needs Apple silicon and macOS 14, so training and encoders are left out.")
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
