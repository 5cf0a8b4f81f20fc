"""The settings of a run, and the schedule of steps that follows from them."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from noisyag_core.errors import InputError
from noisyag_core.stats.seeds import MAX_SEED
from noisyag_core.training.models import catalog
from noisyag_core.wording import listed, quoted

OptionValue = bool | int | float | str
SelectOn = Literal["noisy validation", "trusted", "dev", "last"]
BENCHMARK_TOKENS = 64
_UNRECORDED = {"max_length": 64, "pooling": "mean"}
"""What a record means by leaving out an encoder's setting. Stored runs rest on this."""


class Config(BaseModel):
    """The settings that every kind of run has. `None` stands for the model's default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    data: str
    method: str = "wn"
    options: dict[str, OptionValue] = Field(default_factory=dict)
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    label_seed: int | None = Field(default=None, ge=0, le=MAX_SEED)
    epochs: int | None = Field(default=None, ge=1, le=100_000)
    steps: int | None = Field(default=None, ge=1, le=10**9)
    lr: float | None = Field(default=None, gt=0)
    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise InputError(_explain(error, type(self))) from None
        if self.epochs and self.steps:
            raise InputError("Both epochs and steps were given. Give only one of them.")

    def stated(self) -> dict[str, Any]:
        """Return the settings that are not at their default, so a new one changes no old run."""
        return self.model_dump(exclude_defaults=True)

    def replace(self, **changes: Any) -> Self:
        return type(self)(**{**self.stated(), **changes})

    @property
    def seed_of_labels(self) -> int:
        return self.seed if self.label_seed is None else self.label_seed

    @property
    def seeds(self) -> tuple[int, int]:
        return self.seed, self.seed_of_labels


class TrainConfig(Config):
    """A run on texts.

    Attributes:
        max_length: The token limit. By default it follows the texts, up to the model's own.
        pooling: Whether an encoder follows its `own` recipe, or takes the `mean` of its states.
    """

    labels: str
    kind: Literal["train", "self-train"] = "train"
    model: str = "tfidf"
    batch_size: int = Field(default=32, ge=1, le=10**6)
    max_length: int | None = Field(default=None, ge=4, le=8192)
    pooling: Literal["own", "mean"] = "own"
    eval_every: int | None = Field(default=None, ge=1)
    trusted: int | None = Field(default=None, ge=0)
    labelled: int | None = Field(default=None, ge=1)
    dev_size: int | None = Field(default=None, ge=1)
    select_on: SelectOn | None = None
    preset: Literal["benchmark"] | None = None
    fast: bool = True
    keep_weights: bool = True

    def __init__(self, **settings: Any) -> None:
        if settings.get("preset") and settings.get("max_length") is None:
            settings["max_length"] = BENCHMARK_TOKENS
        super().__init__(**settings)
        foreign = ("labelled", "dev_size") if self.kind == "train" else ("trusted", "select_on")
        for name in foreign:
            if getattr(self, name) is not None:
                raise InputError(f"A {self.kind} run takes no {name}. Remove it, or change kind.")

    def recorded(self) -> dict[str, Any]:
        """Return the settings as a run's record and its fingerprint hold them."""
        settings = self.stated() | {name: getattr(self, name) for name in self._encoder_settings()}
        return {k: v for k, v in settings.items() if (k, v) not in _UNRECORDED.items()}

    @classmethod
    def from_record(cls, recorded: dict[str, Any]) -> Self:
        meant = {name: _UNRECORDED[name] for name in cls(**recorded)._encoder_settings()}
        return cls(**meant | recorded)

    def _encoder_settings(self) -> list[str]:
        """Return the names of the encoder's settings that affect this run.

        A model with blocks is pooled only where its method reads features.
        """
        model = catalog.model_of(self.model)
        if not model.encoder:
            return []
        pooled = not model.family.has_blocks or self.method == "guided" or ":" in self.method
        return ["max_length", "pooling"] if pooled else ["max_length"]

    @field_validator("model")
    @classmethod
    def _one_spelling(cls, model: str) -> str:
        return catalog.canonical(model)

    @field_validator("select_on", mode="before")
    @classmethod
    def _with_spaces(cls, value: object) -> object:
        return value.replace("-", " ").replace("_", " ") if isinstance(value, str) else value


def _explain(error: ValidationError, kind: type[Config]) -> str:
    first = error.errors()[0]
    name = str(first["loc"][0])
    if first["type"] == "extra_forbidden":
        return f"There is no setting {quoted(name)}. Use {listed(kind.model_fields, 30)}."
    if first["type"] == "missing":
        return f"The setting {quoted(name)} is missing. Add it."
    rule = first["msg"].replace("Input should", "It should").replace("String should", "It should")
    if name == "device":
        rule = "Use auto, cpu, mps, cuda or cuda:N"
    return f"The {name.replace('_', ' ')} cannot be {quoted(first['input'])}. {rule}."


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
    """Return five learning rates around the models' default, in steps of about threefold."""
    defaults = {catalog.model_of(model).family.lr for model in models}
    if len(defaults) > 1:
        raise InputError("These models need different learning rates. Tune each in its own sweep.")
    return [float(f"{lr * by:.1g}") for lr in defaults for by in (0.1, 1 / 3, 1, 3, 10)]


def schedule_for(config: TrainConfig, rows: int) -> Schedule:
    """Return the schedule of a fit on this many rows, with the model's defaults filled in."""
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
        every = min(max(50, steps // defaults.points), -(-steps // 4))
        select_every = every * max(1, min(200, steps // 2) // every)
    else:
        every = select_every = min(-(-steps // defaults.points), max(100, per_epoch // 2))
    stops_early = not (config.steps or config.epochs)
    return Schedule(
        steps, per_epoch, batch_size, config.lr or lr, every, select_every,
        patience if stops_early else None,
    )  # fmt: skip


def whole_fit(schedule: Schedule) -> Schedule:
    """Return the schedule of one round among many, which is scored only at its end."""
    every = max(schedule.point_every, -(-schedule.steps // 4))
    return replace(schedule, point_every=every, select_every=schedule.steps, patience=None)
