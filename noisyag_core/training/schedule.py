"""How long a fit lasts, and how often it is measured."""

from dataclasses import dataclass, replace

from noisyag_core.errors import InputError
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models import catalog


@dataclass(frozen=True)
class Schedule:
    """The steps of one fit.

    Attributes:
        point_every: Steps between two points of the curves.
        select_every: Steps between two scores of the rows that choose the checkpoint.
        patience: The fit stops after this many such scores without a better one.
    """

    steps: int
    per_epoch: int
    batch_size: int
    lr: float
    point_every: int
    select_every: int
    patience: int | None


def is_fine_tuned(config: TrainConfig) -> bool:
    return catalog.model_of(config.model).family.fine_tuned


def rates_to_try(models: list[str]) -> list[float]:
    """A tenth of the models' default learning rate, a third of it, and that rate."""
    defaults = {catalog.model_of(model).family.lr for model in models}
    if len(defaults) > 1:
        raise InputError("These models need different learning rates. Tune each in its own sweep.")
    return [float(f"{lr / by:.1g}") for lr in defaults for by in (10, 3, 1)]


def schedule_for(config: TrainConfig, rows: int) -> Schedule:
    defaults = catalog.model_of(config.model).family
    batch_size = min(config.batch_size, rows)
    per_epoch = -(-rows // batch_size)
    lr, patience = defaults.lr, 4 if is_fine_tuned(config) else 15
    steps = max(defaults.epochs * per_epoch, defaults.fewest_steps)
    every = config.eval_every
    if config.preset == "benchmark":
        steps, every, patience = 20_000, every or 100, 25
        lr = 2e-5 if is_fine_tuned(config) else lr
    steps = config.steps or (config.epochs or 0) * per_epoch or steps

    if every:
        select_every = every
    elif is_fine_tuned(config):  # Sparse enough that measuring takes under a fifth of the time.
        every = min(max(50, steps // 40), -(-steps // 4))
        select_every = every * max(1, min(200, steps // 2) // every)
    else:
        every = select_every = min(-(-steps // 40), max(100, per_epoch // 2))
    stops_early = not (config.steps or config.epochs)
    return Schedule(
        steps, per_epoch, batch_size, config.lr or lr, every, select_every,
        patience if stops_early else None,
    )  # fmt: skip


def whole_fit(schedule: Schedule) -> Schedule:
    """One round among many: it runs to its end, is judged there, and adds few points."""
    every = max(schedule.point_every, -(-schedule.steps // 4))
    return replace(schedule, point_every=every, select_every=schedule.steps, patience=None)
