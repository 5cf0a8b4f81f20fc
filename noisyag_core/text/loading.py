"""Loading a Hugging Face model. No code that comes with a model is run."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch import nn

from noisyag_core.errors import JobError
from noisyag_core.text.encoders import ALIASES, hub_answers, model_file, pretrained
from noisyag_core.wording import counted, listed, quoted

_FAILURES = (OSError, ValueError, TypeError, KeyError, ImportError, SafetensorError)
_NOWHERE = "it is not on this machine, and the Hub has no such model or cannot be reached"
_UNSTATED_LIMIT = 512


def _load(name: str, load: Callable[..., Any]) -> Any:
    """Call a `from_pretrained` on this machine's files, and on the Hub if they do not suffice."""
    # Or a model without safetensors has the Hub's bot open a pull request on its repository.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = pretrained(name).hub_id
    try:
        try:
            return load(source, local_files_only=True, trust_remote_code=False)
        except _FAILURES as error:
            if not Path(source).is_dir() and hub_answers(source):
                return load(source, trust_remote_code=False)
            if Path(source).is_dir() or model_file(source, "config.json", download=False):
                raise
            raise OSError(_NOWHERE) from error
    except _FAILURES as error:
        raise JobError(
            f"The model {quoted(name, 200)} could not be loaded ({str(error).strip()[:240]}). "
            f"Check the connection, and use one of {listed(ALIASES, 12)}, a Hub id, or a folder "
            "with safetensors weights."
        ) from error


def load_tokenizer(name: str) -> Any:
    def load(source: str, **options: Any) -> Any:
        found = transformers.AutoTokenizer.from_pretrained(
            source, split_special_tokens=True, **options
        )
        if len(found) < len(found.all_special_ids) + 4:  # It would read every word as unknown.
            raise OSError("its tokenizer's files are missing")
        return found

    tokenizer = _load(name, load)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def load_config(name: str) -> Any:
    return _load(name, transformers.AutoConfig.from_pretrained)


def token_limit(name: str, tokenizer: Any, wanted: int | None) -> int:
    """Return the least of the wanted limit, the tokenizer's, and the model's positions."""
    config = load_config(name)
    limits = [wanted, tokenizer.model_max_length]
    if getattr(config, "position_biased_input", True):  # Relative positions alone have no end.
        limits.append(getattr(config, "max_position_embeddings", 0) - _first_position(config))
    return min((n for n in limits if n and 0 < n < 10**9), default=_UNSTATED_LIMIT)


def _first_position(config: Any) -> int:
    """Return the first token's position. RoBERTa and its kin start after the padding's."""
    with torch.device("meta"):
        embeddings = getattr(transformers.AutoModel.from_config(config), "embeddings", None)
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    return 0 if padding is None else padding + 1


def load_encoder(name: str) -> Any:
    """Load the part of a model that reads a text, without any decoder or head."""
    model, _ = _load_weights(name, transformers.AutoModel, unused=("pooler.", "decoder."))
    return model.get_encoder() if hasattr(model, "decoder") else model


def load_classifier(name: str, classes: tuple[str, ...], **settings: Any) -> Any:
    """Load a model with a head for these classes.

    A checkpoint's own output layer is kept only if it was trained for these very classes.
    """
    named = dict(enumerate(classes))
    model, fresh = _load_weights(
        name,
        transformers.AutoModelForSequenceClassification,
        unused=("pooler.",),
        id2label=named,
        label2id={label: code for code, label in named.items()},
        problem_type="single_label_classification",
        **settings,
    )
    path, output = [each for each in model.named_modules() if isinstance(each[1], nn.Linear)][-1]
    before = load_config(name).id2label
    if f"{path}.weight" not in fresh and before != named:
        nn.init.normal_(output.weight, std=getattr(model.config, "initializer_range", 0.02))
        if output.bias is not None:
            nn.init.zeros_(output.bias)
    return model


def _load_weights(
    name: str, kind: Any, unused: tuple[str, ...], **settings: Any
) -> tuple[Any, set[str]]:
    """Return a model in float32, and the names of the weights that its file lacked.

    A folder is never unpickled.

    Args:
        unused: The parts of the base model that the checkpoint may lack.
    """

    def load(source: str, **options: Any) -> Any:
        return kind.from_pretrained(
            source,
            dtype=torch.float32,
            use_safetensors=True if Path(source).is_dir() else None,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **options,
            **settings,
        )

    model, report = _load(name, load)
    fresh = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    prefix = "" if model.base_model is model else f"{model.base_model_prefix}."
    own = [key.removeprefix(prefix) for key in fresh if key.startswith(prefix)]
    if lacking := sorted(key for key in own if not key.startswith(unused)):
        found = sorted(report["unexpected_keys"])
        instead = f" It has other names, such as {quoted(found[0], 90)}." if found else ""
        raise JobError(
            f"The model {quoted(name, 200)} could not be loaded: its file does not match its "
            f"config in {counted(len(lacking), 'weight')}, such as {quoted(lacking[0], 90)}, which "
            f"would be random.{instead} Save it again with save_pretrained."
        )
    return model, fresh
