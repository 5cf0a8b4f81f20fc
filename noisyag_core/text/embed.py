"""Sentence embeddings, made as a model's recipe says."""

import json
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.errors import JobError
from noisyag_core.text import hardware, int8
from noisyag_core.text.cache import Embedded, chunks_of
from noisyag_core.text.encoders import Recipe, model_file
from noisyag_core.text.loading import load_encoder, load_tokenizer, token_limit
from noisyag_core.text.tokens import Tokens
from noisyag_core.wording import quoted

_CPU_TOKENS, _GPU_TOKENS = 512, 32_768
"""The tokens of a batch. A CPU's batch is small enough to stay in one core's cache."""


class Embedder:
    """A loaded encoder, which turns texts into vectors when it is called.

    On a CPU, each thread takes whole batches. None waits for another, so a core that is busy with
    other work only does fewer. A batch there holds texts of one length, and so no padding.
    """

    def __init__(self, name: str, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.tokenizer = load_tokenizer(name)
        with torch.random.fork_rng(devices=[]):  # A run's draws are the same with a full cache.
            self.model = self._load(name).to(device).eval()
            self.limit = token_limit(name, self.tokenizer, recipe.max_length)
            self.pool = Pooler(name, recipe, self._prompt_tokens(), device)
        self.batch_tokens = hardware.BatchLimit(_GPU_TOKENS)
        self.half = None
        if recipe.int8 and int8.is_supported(device):
            int8.quantise(self.model, self.tokenizer)
        elif half := hardware.mixed_precision(self.model, device):
            self.half = half
            for layer in self.model.modules():  # Cast once, and not for each batch.
                if isinstance(layer, nn.Linear):
                    layer.to(half)

    def _load(self, name: str) -> Any:
        return load_encoder(name)

    def _prompt_tokens(self) -> int:
        """Return how many leading tokens the pooling leaves out, as they are the prompt's."""
        if self.recipe.pools_prompt or not self.recipe.prompt:
            return 0
        ids = self.tokenizer(self.recipe.prompt)["input_ids"]
        return len(ids) - (ids[-1] in self.tokenizer.all_special_ids)

    def tokenise(self, texts: Sequence[str]) -> Tokens:
        """Return the tokens that the encoder reads: after its prompt, and up to its limit."""
        prompted = [self.recipe.prompt + text for text in texts]
        prompted = [text.lower() for text in prompted] if self.recipe.lower_case else prompted
        return Tokens(self.tokenizer, prompted, self.limit, self.device)

    def __call__(
        self, texts: Sequence[str], progress: Callable[[int], object] = lambda done: None
    ) -> Embedded:
        """Embed texts that fit in memory together, such as one chunk."""
        tokens = self.tokenise(texts)
        order = np.argsort(-tokens.lengths, kind="stable")
        found: list[np.ndarray] = []
        with closing(self._batches(tokens, order)) as batches:
            for vectors in batches:
                found.extend(vectors)
                progress(len(found))
        return self._chunk([found[place] for place in np.argsort(order)], tokens)

    def _chunk(self, found: list[np.ndarray], tokens: Tokens) -> Any:
        """Join what `_encode` gave for each text into the arrays that the cache stores."""
        return Embedded(np.stack(found), tokens.truncated)

    def _batches(self, tokens: Tokens, order: np.ndarray) -> Generator[np.ndarray, None, None]:
        """Yield the vectors of the rows in `order`, the longest text first, batch by batch."""
        work, lengths = partial(self._embed, tokens), tokens.lengths.clip(min=1)
        if self.device.type != "cpu":
            yield from self.batch_tokens.map(work, order, width=lengths[order[0]])
            return
        batches = []
        for rows in np.split(order, np.flatnonzero(np.diff(tokens.lengths[order])) + 1):
            size = max(1, _CPU_TOKENS // lengths[rows[0]])
            batches += np.array_split(rows, -(-len(rows) // size))
        with (
            hardware.threads(shared=False) as count,
            ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(1,)) as pool,
        ):
            yield from pool.map(work, batches)

    @torch.inference_mode()
    def _embed(self, tokens: Tokens, rows: np.ndarray) -> np.ndarray:
        batch = tokens.take(torch.from_numpy(rows).to(self.device), tokens.lengths[rows].max())
        with hardware.autocast(self.device, self.half):
            return self._encode(batch)

    def _encode(self, batch: dict[str, Tensor]) -> Any:
        states = self.model(**batch).last_hidden_state.float()
        with hardware.autocast(self.device, None):
            return self.pool(states, batch["attention_mask"]).cpu().numpy()


def embed(name: str, recipe: Recipe, texts: Sequence[str], device: torch.device) -> Embedded:
    """Embed any number of texts, without reading or writing the cache."""
    embedder, chunks = Embedder(name, recipe, device), chunks_of(texts)
    parts = [embedder([texts[row] for row in rows]) for rows in chunks]
    order = np.argsort(np.concatenate(chunks))
    return Embedded(*(np.concatenate(column)[order] for column in zip(*parts, strict=True)))


def _weighted(states: Tensor, weights: Tensor, power: float = 1.0) -> Tensor:
    return (states * weights[..., None]).sum(1) / weights.sum(1, True).clamp(min=1) ** power


def _at(states: Tensor, places: Tensor) -> Tensor:
    return states.take_along_dim(places[:, None, None], 1)[:, 0]


POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mean": lambda states, places: _weighted(states, places > 0),
    "mean_sqrt_len_tokens": lambda states, places: _weighted(states, places > 0, 0.5),
    "weightedmean": _weighted,
    "max": lambda states, places: states.masked_fill(places[..., None] == 0, -1e9).amax(1),
    "cls": lambda states, places: _at(states, (places > 0).long().argmax(1)),
    "lasttoken": lambda states, places: _at(states, places.argmax(1)),
}
"""Each takes the states, and each token's place in its text: from 1, or 0 if it is left out."""


class Pooler:
    """Pools states shaped (texts, tokens, width) into one vector of unit length for each text.

    The first `skipped` tokens, those of a prompt, are left out.
    """

    def __init__(self, name: str, recipe: Recipe, skipped: int, device: torch.device) -> None:
        if unknown := [mode for mode in recipe.pooling if mode not in POOLINGS]:
            raise _unusable(name, f"the pooling {quoted(unknown[0])}")
        self.recipe, self.skipped = recipe, skipped
        self.layers = [
            _dense(name, folder).to(device) if kind == "Dense" else F.normalize
            for kind, folder in recipe.layers
        ]

    def __call__(self, states: Tensor, mask: Tensor) -> Tensor:
        places = mask.cumsum(1) * mask
        places = places * (places > self.skipped)
        vectors = torch.cat([POOLINGS[mode](states, places) for mode in self.recipe.pooling], 1)
        for layer in self.layers:
            vectors = layer(vectors)
        return F.normalize(vectors[:, : self.recipe.dimensions])


def _dense(name: str, folder: str) -> nn.Module:
    """Load a `Dense` module of sentence-transformers from its folder within a model."""

    def need(file: str) -> Path:
        if path := model_file(name, f"{folder}/{file}", download=True):
            return path
        raise _unusable(name, f"a layer without {quoted(f'{folder}/{file}')}")

    config, weights = json.loads(need("config.json").read_bytes()), need("model.safetensors")
    kind = config.get("activation_function", "Tanh").rpartition(".")[2]
    if config.get("use_residual") or kind not in ("Identity", *nn.modules.activation.__all__):
        raise _unusable(name, f"the layer {quoted(folder)}")
    linear = nn.Linear(config["in_features"], config["out_features"], config.get("bias", True))
    linear.load_state_dict({k.removeprefix("linear."): v for k, v in load_file(weights).items()})
    return nn.Sequential(linear, getattr(nn, kind)())


def _unusable(name: str, part: str) -> JobError:
    return JobError(
        f"The model {quoted(name, 200)} has {part}, which cannot be used here. "
        "Give its vectors as a .npy file."
    )
