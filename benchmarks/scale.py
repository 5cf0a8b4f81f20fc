"""Time and peak memory at 500,000 items against 50,000, each command as a whole process."""

import subprocess
import time
from contextlib import suppress

import psutil
from common import NOISYAG, hardware, large_file, scratch_workspace, show

SIZES = (50_000, 500_000)


def measure(*arguments: object) -> tuple[float, float]:
    """The seconds, and the most megabytes that the command and its workers held together."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*NOISYAG, *map(str, arguments)], stdout=subprocess.DEVNULL)
    family = {process}
    while process.poll() is None:
        held = 0
        with suppress(psutil.NoSuchProcess):
            family |= set(process.children(recursive=True))
        for member in family:
            with suppress(psutil.NoSuchProcess):
                held += member.memory_info().rss
        peak = max(peak, held)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - started, peak / 1e6


def main() -> None:
    with scratch_workspace() as home:
        files = {size: large_file(size, home / f"{size}.csv") for size in SIZES}
        commands = {
            "import": lambda size: ["data", "add", files[size], "--name", size],
            "annotators": lambda size: ["annotators", size],
            "noise": lambda size: ["noise", size, "--labels", "ntm:med"],
            "dependence": lambda size: ["dependence", size, "--labels", "med"],
            "tfidf, one epoch": lambda size: ["train", size, "--labels", "med", "--epochs", 1],
        }
        rows = []
        for name, command in commands.items():
            small, large = (measure(*command(size)) for size in SIZES)
            times = {"50k s": small[0], "500k s": large[0], "time ratio": large[0] / small[0]}
            memory = {"50k MB": small[1], "500k MB": large[1], "memory ratio": large[1] / small[1]}
            rows.append({"command": name, **times, **memory})
        show(hardware(), rows, 1)


if __name__ == "__main__":
    main()
