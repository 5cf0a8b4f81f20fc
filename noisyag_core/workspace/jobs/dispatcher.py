"""The process that keeps a worker on each GPU and on each core, for as long as jobs wait."""

import time
from pathlib import Path
from subprocess import Popen

from filelock import Timeout

from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.devices import cpu_workers, devices, no_such_device, queues_of
from noisyag_core.workspace.jobs.worker import explain

_WORKER = "noisyag_core.workspace.jobs.worker"


def lanes_of(present: tuple[str, ...], cores: int) -> dict[str, tuple[str, list[str]]]:
    """Return each worker's name, with its device and the queues that it serves.

    Each device has a worker for any job. The CPU's further workers take only one-core jobs.
    """
    lanes = {queue.BACKGROUND: (present[0], [queue.BACKGROUND])}
    for device in present:
        names = queues_of(device, present)
        one_core = [name + queue.ONE_CORE for name in names]
        lanes[device] = device, names + one_core
        if device == "cpu":
            lanes |= {f"cpu-{core}": (device, one_core) for core in range(1, cores)}
    return lanes


def main() -> None:
    lock = queue.process_lock("dispatcher")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        return
    finally:
        (storage.workspace() / "locks" / "dispatcher-starting").unlink(missing_ok=True)
    lanes = lanes_of(devices(), cpu_workers())
    served = [name for _, queues in lanes.values() for name in queues]
    workers: dict[str, tuple[Popen[bytes], Path]] = {}
    while storage.workspace().exists():
        with storage.workspace_lock():
            for marker in set(queue.waiting()) - set(queue.waiting(served)):
                queue.fail(marker, no_such_device(marker.parent.name.replace("-", ":")))
            if not queue.waiting():
                lock.release()  # Under the workspace lock, so that the next job starts a new one.
                return
        for lane, (device, queues) in lanes.items():
            if lane in workers and _has_ended(*workers[lane]):
                del workers[lane]
            markers = [] if lane in workers else queue.waiting(queues)
            if markers and not queue.is_held(queue.process_lock(lane)):
                try:
                    workers[lane] = queue.spawn(_WORKER, lane, device, *queues), markers[0]
                except OSError as error:
                    queue.fail(markers[0], explain(error))
                break  # One at a time, so that a single job does not start a worker on every core.
        time.sleep(0.3)


def _has_ended(worker: Popen[bytes], marker: Path) -> bool:
    """Tell whether a worker has ended. If it crashed before taking its first job, fail that."""
    if worker.poll() and marker.exists():
        log = storage.workspace() / "workers.log"
        queue.fail(marker, f"Its worker could not start. See {log!s}, and resume.")
    return worker.returncode is not None


if __name__ == "__main__":
    main()
