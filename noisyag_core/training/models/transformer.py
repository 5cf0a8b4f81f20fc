"""Full fine-tuning of a Hugging Face classifier."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from noisyag_core.data.dataset import Dataset
from noisyag_core.text import FIELD_BREAK, fast, hardware
from noisyag_core.text.encoders import recipe_of
from noisyag_core.text.loading import load_classifier, load_tokenizer, token_limit
from noisyag_core.text.tokens import Tokens, fitting_limit
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models.backbone import Backbone
from noisyag_core.training.models.catalog import Card
from noisyag_core.workspace.jobs.job import RunningJob


class Classifier(nn.Module):
    """A whole Hugging Face classifier. Without `fast`, it takes transformers' own forward pass."""

    def __init__(self, model: Any, fast: bool, half: torch.dtype | None) -> None:
        super().__init__()
        self.model, self.fast, self.half_type = model, fast, half

    def forward(self, tokens: dict[str, Tensor]) -> Tensor:
        with hardware.autocast(tokens["input_ids"].device, self.half_type):
            logits = fast.classify(self.model, tokens) if self.fast else self.model(**tokens).logits
        return logits.float()


class PretrainedBackbone(Backbone):
    """What the backbones share that fine-tune a Hugging Face classifier, in whole or in part.

    Their networks hold that classifier as `model`, and their 16-bit type as `half_type`.

    Attributes:
        lengths: The number of tokens in each row's text.
    """

    lengths: np.ndarray

    def __init__(
        self, classes: tuple[str, ...], device: torch.device, name: str, use_fast: bool
    ) -> None:
        super().__init__(classes, device)
        self.name, self.use_fast = name, use_fast
        self.tokenizer = load_tokenizer(name)

    @abstractmethod
    def wrap(self, model: Any) -> nn.Module:
        """Return the network that trains this classifier."""

    @abstractmethod
    def cosines(self, network: Any, inputs: Any) -> Tensor:
        """Return each text's cosine between its states after the first and the last block."""

    def network(self) -> nn.Module:
        model = load_classifier(self.name, self.classes, pad_token_id=self.tokenizer.pad_token_id)
        self.half = hardware.mixed_precision(model, self.device) if self.use_fast else None
        return self.wrap(model).to(self.device).train()

    def order(self, rows: np.ndarray) -> np.ndarray:
        return np.argsort(self.lengths[rows], kind="stable")

    @contextmanager
    def exact(self, network: Any) -> Iterator[None]:
        network.half_type = None
        with super().exact(network):
            yield
        network.half_type = self.half

    def similarity(self, network: Any, rows: np.ndarray) -> np.ndarray:
        cosines = self.evaluate(network, rows, partial(self.cosines, network))
        return ((cosines + 1) / 2).cpu().numpy()

    def save(self, network: Any, folder: Path) -> None:
        network.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    @classmethod
    def for_prediction(
        cls, card: Card, folder: Path, texts: Sequence[str], device: torch.device
    ) -> Backbone:
        """The folder holds the whole classifier, whichever part of it was trained."""
        return TransformerBackbone(
            card.classes, device, str(folder), texts, card.max_length, card.fast
        )


class TransformerBackbone(PretrainedBackbone):
    """Fine-tunes every weight, on texts that are tokenised once."""

    def __init__(
        self,
        classes: tuple[str, ...],
        device: torch.device,
        name: str,
        texts: Sequence[str],
        max_length: int | None,
        use_fast: bool,
    ) -> None:
        super().__init__(classes, device, name, use_fast)
        # BART needs as many separators in every row, even in that of an item without texts.
        breaks = max(text.count(FIELD_BREAK) for text in texts)
        texts = [text or FIELD_BREAK * breaks for text in texts]
        wanted = max_length or recipe_of(name, download=True).max_length
        most = token_limit(name, self.tokenizer, wanted)
        limit = most if max_length else fitting_limit(self.tokenizer, texts, most)
        self.max_length = self.tokenizer.model_max_length = limit
        self.tokens = Tokens(self.tokenizer, texts, limit, device)
        self.lengths, self.truncated = self.tokens.lengths, self.tokens.truncated
        self.batch_rows.most = (32_768 if device.type == "cuda" else 2048) // limit

    def wrap(self, model: Any) -> nn.Module:
        self.static = self.use_fast and fast.is_supported(model.config)
        return Classifier(model, self.static, self.half)

    def inputs(self, rows: Tensor) -> dict[str, Tensor]:
        return self.tokens.take(rows)

    def cosines(self, network: Any, inputs: dict[str, Tensor]) -> Tensor:
        with hardware.autocast(self.device, self.half):
            output = network.model(**inputs, output_hidden_states=True)
        states = output.get("hidden_states") or output["encoder_hidden_states"]
        cosines = torch.cosine_similarity(states[1].float(), states[-1].float(), dim=-1)
        return (cosines * inputs["attention_mask"]).sum(1) / inputs["attention_mask"].sum(1)

    def trained(self, folder: Path) -> nn.Module:
        return self.network()  # This backbone was made from that folder.

    @classmethod
    def for_training(
        cls, config: TrainConfig, dataset: Dataset, test: np.ndarray, running: RunningJob
    ) -> Self:
        device, settings = torch.device(running.device), (config.max_length, config.fast)
        return cls(dataset.classes, device, config.model, dataset.all_texts(), *settings)
