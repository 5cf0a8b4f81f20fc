"""Sentence embeddings, made as a model's recipe says."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
import torch
from torch import nn

from noisyag_core.text import hardware, int8
from noisyag_core.text.cache import Embedded, chunks_of
from noisyag_core.text.encoders import Recipe
from noisyag_core.text.hardware import threads
from noisyag_core.text.loading import load_encoder, load_tokenizer, token_limit
from noisyag_core.text.pooling import Pooler
from noisyag_core.text.tokens import Tokens

_CPU_TOKENS, _GPU_TOKENS = 512, 32_768
"""The tokens of a batch. A CPU's batch is small enough to stay in one core's cache."""


class Embedder:
    """A loaded encoder.

    On a CPU, each thread takes whole batches. None waits for another, so a core that is busy with
    other work only does fewer. A batch there holds texts of one length, and so no padding.
    """

    def __init__(self, name: str, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.tokenizer = load_tokenizer(name)
        with torch.random.fork_rng(devices=[]):  # A run's draws are the same with a full cache.
            self.model = load_encoder(name).to(device).eval()
            self.limit = token_limit(name, self.tokenizer, recipe.max_length)
            self.pool = Pooler(name, recipe, self._prompt_tokens(), device)
        self.mixed_precision = False
        if recipe.int8 and int8.is_supported(device):
            int8.quantise(self.model, self.tokenizer)
        elif hardware.has_bfloat16(device) and hardware.takes_bfloat16(self.model):
            self.mixed_precision = True
            for layer in self.model.modules():  # Cast once, and not for each batch.
                if isinstance(layer, nn.Linear):
                    layer.bfloat16()

    def _prompt_tokens(self) -> int:
        if self.recipe.pools_prompt or not self.recipe.prompt:
            return 0
        ids = self.tokenizer(self.recipe.prompt)["input_ids"]
        return len(ids) - (ids[-1] in self.tokenizer.all_special_ids)

    def __call__(
        self, texts: Sequence[str], progress: Callable[[int], object] = lambda done: None
    ) -> Embedded:
        """Embed texts that fit in memory together, such as one chunk."""
        prompted = [self.recipe.prompt + text for text in texts]
        prompted = [text.lower() for text in prompted] if self.recipe.lower_case else prompted
        tokens = Tokens(self.tokenizer, prompted, self.limit, self.device)
        batches, found, done = self._batches(tokens.lengths), [], 0
        with closing(self._each(partial(self._embed, tokens), batches)) as results:
            for vectors in results:
                found.append(vectors)
                progress(done := done + len(vectors))
        order = np.argsort(np.concatenate(batches))
        return Embedded(np.concatenate(found)[order], tokens.truncated)

    def _batches(self, lengths: np.ndarray) -> list[np.ndarray]:
        order, on_cpu = np.argsort(-lengths, kind="stable"), self.device.type == "cpu"
        groups = np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1) if on_cpu else [order]
        batches = []
        for rows in groups:
            size = max(1, (_CPU_TOKENS if on_cpu else _GPU_TOKENS) // max(1, lengths[rows[0]]))
            batches += np.array_split(rows, -(-len(rows) // size))
        return batches

    def _each(
        self, work: Callable[[np.ndarray], np.ndarray], batches: list[np.ndarray]
    ) -> Generator[np.ndarray, None, None]:
        if self.device.type != "cpu":
            yield from map(work, batches)
            return
        with (
            threads(shared=False) as count,
            ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(1,)) as pool,
        ):
            yield from pool.map(work, batches)

    @torch.inference_mode()
    def _embed(self, tokens: Tokens, rows: np.ndarray) -> np.ndarray:
        batch = tokens.take(torch.from_numpy(rows).to(self.device), tokens.lengths[rows].max())
        with hardware.autocast(self.device, self.mixed_precision):
            states = self.model(**batch).last_hidden_state
        return self.pool(states.float(), batch["attention_mask"]).cpu().numpy()


def embed(name: str, recipe: Recipe, texts: Sequence[str], device: torch.device) -> Embedded:
    """Embed any number of texts, past the cache."""
    embedder, chunks = Embedder(name, recipe, device), chunks_of(texts)
    parts = [embedder([texts[row] for row in rows]) for rows in chunks]
    order = np.argsort(np.concatenate(chunks))
    return Embedded(*(np.concatenate(column)[order] for column in zip(*parts, strict=True)))
