"""The process that keeps one worker on each device for as long as jobs wait."""

import time
from dataclasses import replace
from subprocess import Popen

from filelock import Timeout

from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.devices import devices, queues_of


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
    workers: dict[str, Popen[bytes]] = {}
    while storage.workspace().exists():
        with storage.workspace_lock():
            for marker in set(queue.waiting()) - set(queue.waiting(served)):
                job = queue.job_of(marker)
                error = f"This machine has no device {job.record.queue}."
                job.set_state(replace(job.state(), status="failed", error=error))
                marker.unlink()
            if not queue.waiting():
                lock.release()  # Under the workspace lock, so that the next job starts a new one.
                return
        for lane, (device, queues) in lanes.items():
            alive = lane in workers and workers[lane].poll() is None
            if not alive and queue.waiting(queues) and not queue.is_held(queue.process_lock(lane)):
                workers[lane] = queue.spawn(
                    "noisyag_core.workspace.jobs.worker", lane, device, *queues
                )
        time.sleep(0.3)


if __name__ == "__main__":
    main()
