"""What the loop needs from a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from noisyag_core.text.hardware import BatchLimit
from noisyag_core.workspace import storage

_WEIGHTS = "weights.safetensors"


class Backbone(ABC):
    """Prepares the inputs of every row once, and builds networks that turn them into logits.

    Attributes:
        max_length: The token limit, where the backbone has settled one for itself.
        truncated: Whether the token limit cut each row's text, where there is a limit.
        static: Whether batches of one size have one shape and need no wait for the device.
        half: The 16-bit type that its networks compute in, if any.
        text_names: Where an item has several texts, their names.
    """

    max_length: int | None = None
    truncated: np.ndarray | None = None
    static = True
    half: torch.dtype | None = None
    text_names: tuple[str, ...] = ()

    def __init__(self, classes: tuple[str, ...], device: torch.device) -> None:
        self.classes, self.device = classes, device
        self.batch_rows = BatchLimit(4096)

    @abstractmethod
    def network(self) -> nn.Module:
        """Return a new, untrained network on the device."""

    @abstractmethod
    def inputs(self, rows: Tensor) -> Any:
        """Return what a network takes for these rows."""

    def order(self, rows: np.ndarray) -> np.ndarray:
        """Return the permutation in which these rows are quickest to predict."""
        return np.arange(len(rows))

    def similarity(self, network: nn.Module, rows: np.ndarray) -> np.ndarray | None:
        """Return each row's FLS signal for SENT, or `None` where the network has no blocks."""
        return None

    @contextmanager
    def exact(self, network: nn.Module) -> Iterator[None]:
        """Make the network a smooth function of its weights: no dropout, and full precision."""
        training = network.training
        network.eval()
        yield
        network.train(training)

    def save(self, network: nn.Module, folder: Path) -> None:
        save_model(network, str(folder / _WEIGHTS))

    def trained(self, folder: Path) -> nn.Module:
        """Return the network that `save` wrote into a folder."""
        network = self.network()
        with storage.reading(folder / _WEIGHTS):
            load_model(network, folder / _WEIGHTS)
        return network

    def probabilities(self, network: nn.Module, rows: np.ndarray) -> Tensor:
        """Return the network's predictions for these rows, shaped (rows, classes)."""
        if not len(rows):
            return torch.empty(0, len(self.classes), device=self.device)
        return self.evaluate(network, rows, lambda inputs: network(inputs).softmax(1))

    @torch.no_grad()
    def evaluate(
        self, network: nn.Module, rows: np.ndarray, measure: Callable[[Any], Tensor]
    ) -> Tensor:
        """Apply `measure` to these rows' inputs, without dropout, in batches that fit."""
        order, training = self.order(rows), network.training
        ordered = torch.tensor(rows[order], device=self.device)
        network.eval()
        found = [*self.batch_rows.map(lambda batch: measure(self.inputs(batch)), ordered)]
        network.train(training)
        return torch.cat(found)[torch.from_numpy(np.argsort(order))]
