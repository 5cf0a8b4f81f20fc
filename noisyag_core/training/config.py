"""The settings of a run."""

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
    """What decides any run. `None` leaves a setting to the model's or method's default."""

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
        """The settings that are not at their default, so that a new option changes no old run."""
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
        """The settings as a run's record and its fingerprint hold them."""
        settings = self.stated() | {name: getattr(self, name) for name in self._encoder_settings()}
        return {k: v for k, v in settings.items() if (k, v) not in _UNRECORDED.items()}

    @classmethod
    def from_record(cls, recorded: dict[str, Any]) -> Self:
        meant = {name: _UNRECORDED[name] for name in cls(**recorded)._encoder_settings()}
        return cls(**meant | recorded)

    def _encoder_settings(self) -> list[str]:
        """Those that matter here. A fine-tuned model is pooled only for a method's features."""
        model = catalog.model_of(self.model)
        if not model.encoder:
            return []
        pooled = not model.family.fine_tuned or self.method == "guided" or ":" in self.method
        return ["max_length", *["pooling"] * pooled]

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
