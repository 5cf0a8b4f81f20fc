"""The process that keeps one worker on each device for as long as jobs wait."""

import time
from pathlib import Path
from subprocess import Popen

from filelock import Timeout

from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.devices import devices, no_such_device, queues_of
from noisyag_core.workspace.jobs.worker import explain

_WORKER = "noisyag_core.workspace.jobs.worker"


def main() -> None:
    lock = queue.process_lock("dispatcher")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        return
    finally:
        (storage.workspace() / "locks" / "dispatcher-starting").unlink(missing_ok=True)
    present = devices()
    lanes = {device: (device, queues_of(device, present)) for device in present}
    lanes[queue.BACKGROUND] = (present[0], [queue.BACKGROUND])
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
        time.sleep(0.3)


def _has_ended(worker: Popen[bytes], marker: Path) -> bool:
    """If it crashed before it took the job that it was started for, that job fails."""
    if worker.poll() and marker.exists():
        log = storage.workspace() / "workers.log"
        queue.fail(marker, f"Its worker could not start. See {log!s}, and resume.")
    return worker.returncode is not None


if __name__ == "__main__":
    main()
