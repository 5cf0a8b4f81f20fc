"""`top:`: an encoder's last block and a head, fine-tuned on the cached states below them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import JobError
from noisyag_core.text import fast, hardware
from noisyag_core.text.cache import Cache
from noisyag_core.text.encoders import Recipe, recipe_of
from noisyag_core.text.loading import load_config, token_limit
from noisyag_core.text.states import States
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models.catalog import model_of
from noisyag_core.training.models.transformer import PretrainedBackbone
from noisyag_core.wording import quoted
from noisyag_core.workspace.jobs.job import RunningJob

_OUTPUT_LR_FACTOR = 30
"""The output layer's learning rate, over the block's. Many classes need that much."""


class TopInputs(NamedTuple):
    """One batch of cached states.

    Attributes:
        states: Those that enter the last block, shaped (texts, tokens, width).
        bias: 0 at real tokens and minus infinity at padding, shaped (texts, 1, tokens).
        early: The first token's state after the first block, shaped (texts, 1, width).
    """

    states: Tensor
    bias: Tensor
    early: Tensor


class TopBlock(nn.Module):
    """The last block and the head of a Hugging Face classifier.

    Only they are its submodules, so nothing else is moved, trained or checkpointed. `model` is
    the whole classifier, which shares them, and which is saved when the run ends.
    """

    model: Any

    def __init__(self, model: Any, half: torch.dtype | None) -> None:
        super().__init__()
        vars(self)["model"], self.half_type = model, half
        encoder = model.base_model
        self.block, self.pooler = fast.layers_of(encoder)[-1], getattr(encoder, "pooler", None)
        self.head = nn.ModuleList(part for part in model.children() if part is not encoder)

    def first_state(self, inputs: TopInputs) -> Tensor:
        """Return the first token's state after the last block, shaped (texts, 1, width)."""
        encoder, bias = self.model.base_model, inputs.bias
        if encoder.config.model_type == "mpnet":  # It adds a frozen bias for each distance.
            by_distance = encoder.encoder.compute_position_bias(torch.empty(1, bias.shape[2]))
            bias = bias + by_distance[:, :, 0].detach().to(bias)
        with hardware.autocast(bias.device, self.half_type):
            return fast.last_block(encoder, inputs.states.to(self.half_type or torch.float32), bias)

    def forward(self, inputs: TopInputs) -> Tensor:
        return fast.head(self.model, self.first_state(inputs).float())


class TopBackbone(PretrainedBackbone):
    """The backbone of `top:`. It reads each batch from the disk, so CUDA cannot replay a step."""

    static = False

    def __init__(
        self,
        classes: tuple[str, ...],
        device: torch.device,
        name: str,
        texts: Sequence[str],
        max_length: int | None,
        use_fast: bool,
        report: Callable[..., object],
    ) -> None:
        super().__init__(classes, device, name, use_fast)
        config = load_config(name)
        is_known = fast.is_supported(config) or config.model_type == "mpnet"
        if not is_known or config.num_hidden_layers < 2:
            raise JobError(
                "top: takes a BERT, RoBERTa, DistilBERT or MPNet of two blocks or more, and "
                f"{quoted(name, 200)} is not one. Use frozen: in its place, or no prefix to "
                "fine-tune all of it."
            )
        self.has_new_head = config.id2label != dict(enumerate(classes))
        wanted = max_length or recipe_of(name, download=True).max_length
        limit = token_limit(name, self.tokenizer, wanted)
        self.max_length = self.tokenizer.model_max_length = limit
        cache = Cache(name, Recipe(max_length=limit, pooling=()))
        self.states = States(cache, texts, config.hidden_size, device, report)
        self.lengths, self.truncated = self.states.index["length"], self.states.index["truncated"]
        self.batch_rows.most = 1024 if device.type == "cuda" else 64

    def wrap(self, model: Any) -> nn.Module:
        """Return the network, with an output layer that learns faster than the block under it.

        A new head's hidden layer starts as the identity, since a short fit barely moves it.
        """
        network = TopBlock(model, self.half)
        hidden, output = [each for each in network.modules() if isinstance(each, nn.Linear)][-2:]
        if self.has_new_head:
            nn.init.eye_(hidden.weight)
            nn.init.zeros_(hidden.bias)
        for parameter in output.parameters():
            vars(parameter)["lr_factor"] = _OUTPUT_LR_FACTOR
        return network

    def inputs(self, rows: Tensor) -> TopInputs:
        chosen = rows.cpu().numpy()
        # A CPU casts float16 to bfloat16 five times as fast by way of float32.
        stored = torch.from_numpy(self.states.take(chosen)).to(self.device).float()
        is_real = np.arange(stored.shape[1] - 1) < self.lengths[chosen, None, None]
        bias = torch.from_numpy(is_real).to(self.device).log()
        return TopInputs(stored[:, 1:], bias, stored[:, :1])

    def cosines(self, network: Any, inputs: TopInputs) -> Tensor:
        """The last block computes the first token alone, so that token stands for them all."""
        return torch.cosine_similarity(inputs.early, network.first_state(inputs), 2)[:, 0]

    @classmethod
    def for_training(
        cls, config: TrainConfig, dataset: Dataset, test: np.ndarray, running: RunningJob
    ) -> Self:
        name, device = model_of(config.model).encoder, torch.device(running.device)
        settings = config.max_length, config.fast, running.report
        return cls(dataset.classes, device, name, dataset.all_texts(), *settings)
