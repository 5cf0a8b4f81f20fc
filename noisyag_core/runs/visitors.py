"""The runs that a classroom's visitors start: their limits, and whose each is."""

import time
from collections.abc import Callable
from pathlib import Path

from noisyag_core.errors import InputError
from noisyag_core.runs.run import PREFIX
from noisyag_core.training.config import TrainConfig, schedule_for
from noisyag_core.training.methods.registry import Entry
from noisyag_core.training.plan import Plan
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs.job import ACTIVE, Job, list_jobs

MODEL = "tfidf"
SEEDS = range(10)
"""Those on a visitor's slider. They are few, so that they can be prepared and shared."""
MOST_STEPS, MOST_WAITING, MOST_A_DAY = 20_000, 12, 200
_FIXED = ("batch_size", "eval_every", "preset", "device")

identify: Callable[[], str] = str
"""Names the visitor who is asking. The dashboard sets it, and elsewhere there is only one."""


def mark_of(job: Job) -> Path:
    """Return the empty file that says that this visitor started a run. A run may have several."""
    return job.folder / f"visitor-{storage.fingerprint(identify())}"


def check_size(config: TrainConfig, entry: Entry, plan: Plan) -> None:
    """Refuse a visitor's run that has another model, a fixed setting changed, or too many steps."""
    if config.model != MODEL:
        raise access.refusal(f"train any model but {MODEL}")
    for name in _FIXED & config.stated().keys():
        raise access.refusal(f"set the {name.replace('_', ' ')}")
    fits = entry.networks * (1 + plan.options.get("rounds", 0))
    steps = fits * schedule_for(config, len(plan.train) + len(plan.pool)).steps
    if steps > MOST_STEPS:
        raise InputError(
            f"This run needs {steps:,} steps, and the classroom allows {MOST_STEPS:,}. "
            "Choose fewer epochs, or a simpler method."
        )


def check_room(new: int) -> None:
    """Refuse `new` more runs if the class has used its day's runs, or has too many waiting."""
    if not new:
        return
    jobs = [job for job in list_jobs(PREFIX) if job.record.visitor]
    if new + sum(job.record.created > time.time() - 86_400 for job in jobs) > MOST_A_DAY:
        raise InputError(f"The class has used its {MOST_A_DAY} runs a day. Pick a finished one.")
    if new + sum(job.state().status in ACTIVE for job in jobs) > MOST_WAITING:
        raise InputError(f"The class may have {MOST_WAITING} runs waiting. Try again in a minute.")
