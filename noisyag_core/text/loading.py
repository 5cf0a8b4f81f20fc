"""Loading a Hugging Face model. No code that comes with a model is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from noisyag_core.errors import JobError
from noisyag_core.text.encoders import ALIASES, pretrained
from noisyag_core.wording import listed, quoted


@contextmanager
def _loading(name: str) -> Iterator[str]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield pretrained(name).hub_id
    except (OSError, ValueError) as error:
        raise JobError(
            f"The model {quoted(name, 200)} could not be loaded ({str(error).strip()[:240]}). "
            f"Check the connection, and use one of {listed(ALIASES)}, a Hub id, or a folder "
            "with safetensors weights."
        ) from error


def load_tokenizer(name: str) -> Any:
    with _loading(name) as source:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            source, trust_remote_code=False, split_special_tokens=True
        )
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def load_model(name: str, head: str = "AutoModel", **settings: Any) -> Any:
    """Load in float32 by one of transformers' `Auto` classes. A user's folder is not unpickled."""
    with _loading(name) as source:
        return getattr(transformers, head).from_pretrained(
            source,
            dtype=torch.float32,
            trust_remote_code=False,
            use_safetensors=True if Path(source).is_dir() else None,
            ignore_mismatched_sizes=True,
            **settings,
        )
