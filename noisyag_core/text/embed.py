"""Sentence embeddings: the mean of an encoder's last states, scaled to length one."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn import functional as F

from noisyag_core.text import fast, precision
from noisyag_core.text.loading import load_model, load_tokenizer
from noisyag_core.text.tokens import Tokens


@torch.no_grad()
def embed(
    name: str,
    texts: Sequence[str],
    max_length: int,
    device: torch.device,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> dict[str, np.ndarray]:
    """The `vectors`, and whether the token limit `truncated` each text."""
    tokens = Tokens(load_tokenizer(name), texts, max_length, device)
    with torch.random.fork_rng(
        devices=[]
    ):  # A cached result must leave a run's draws as they were.
        encoder = load_model(name)
    if encoder.config.is_encoder_decoder:
        encoder = encoder.get_encoder()
    encoder.to(device).eval()
    order = torch.from_numpy(np.argsort(tokens.lengths, kind="stable")).to(device)
    vectors = torch.empty(len(texts), encoder.config.hidden_size, device=device)
    size = max(1, (32_768 if device.type == "cuda" else 2048) // max_length)
    for start in range(0, len(texts), size):
        progress(start, len(texts))
        rows = order[start : start + size]
        batch = tokens.take(rows)
        mask = batch["attention_mask"]
        with precision.autocast(device):
            if fast.is_supported(encoder):
                states = fast.states(encoder, batch["input_ids"], mask)
            else:
                states = encoder(**batch).last_hidden_state
        vectors[rows] = F.normalize((states.float() * mask[..., None]).sum(1))
    return {"vectors": vectors.cpu().numpy(), "truncated": tokens.truncated}
