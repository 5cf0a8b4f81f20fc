"""A model's recipe, as its authors publish it in the files of `sentence-transformers`."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from noisyag_core.errors import JobError
from noisyag_core.text.encoders import Recipe, pretrained
from noisyag_core.wording import quoted

_POOLING_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
_E5 = re.compile(r"intfloat/(multilingual-)?e5-(small|base|large)(-v2)?", re.IGNORECASE)
"""Its model cards ask for a prompt that its files do not name."""

parse_recipe = TypeAdapter(Recipe).validate_python


def recipe_of(name: str, *, download: bool = False) -> Recipe:
    """The registry's recipe, or else that of the model's files. With none, states are averaged.

    Args:
        download: Fetch the files that are not on this machine yet.
    """
    if known := pretrained(name).recipe:
        return known
    try:
        return parse_recipe(_settings(name, partial(_read, name, download)))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise JobError(
            f"The model {quoted(name, 200)} has sentence-transformers files that cannot be read "
            f"({quoted(error, 120)}). Save it again, or give its vectors as a .npy file."
        ) from error


def model_file(name: str, file: str, download: bool) -> Path | None:
    """One file of a folder or of a Hub model. What the Hub has answered is not asked again."""
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    import huggingface_hub as hub
    from huggingface_hub.errors import EntryNotFoundError, HFValidationError

    with suppress(HFValidationError):
        found = hub.try_to_load_from_cache(name, file)
        if found is None and download and hub_answers(name):
            with suppress(EntryNotFoundError):
                found = hub.hf_hub_download(name, file)
        return Path(found) if isinstance(found, str) else None
    return None


def hub_answers(name: str) -> bool:
    """Whether the Hub has this model and can be reached. Unlike a download, it tries once."""
    import huggingface_hub as hub

    try:
        return bool(hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json")))
    except Exception:  # Each HTTP library that the Hub's client has used raises its own.
        return False


def _read(name: str, download: bool, file: str) -> Any:
    path = model_file(name, file, download)
    return json.loads(path.read_bytes()) if path else {}


def _settings(name: str, read: Callable[[str], Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {"prompt": "query: " if _E5.fullmatch(name) else ""}
    modules = [(each["type"].rpartition(".")[2], each["path"]) for each in read("modules.json")]
    if not modules:
        config = read("config.json")
        causal = any(each.endswith("ForCausalLM") for each in config.get("architectures") or ())
        last = causal and config.get("is_causal", True)
        return settings | {"pooling": ["lasttoken" if last else "mean"]}

    kinds = [kind for kind, _ in modules]
    if kinds[:2] != ["Transformer", "Pooling"] or not {*kinds[2:]} <= {"Dense", "Normalize"}:
        raise JobError(
            f"The model {quoted(name, 200)} is made of {', '.join(kinds)}. Only a Transformer with "
            "Pooling, Dense and Normalize can be used, so give its vectors as a .npy file."
        )
    tokens, whole = read("sentence_bert_config.json"), read("config_sentence_transformers.json")
    pooling = read(f"{modules[1][1]}/config.json")
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(f"pooling_mode_{flag}")]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    prompts = {key.casefold(): prompt for key, prompt in (whole.get("prompts") or {}).items()}
    wanted = (whole.get("default_prompt_name") or "classification").casefold()
    return {
        "prompt": prompts.get(wanted) or settings["prompt"],
        "lower_case": bool(tokens.get("do_lower_case")),
        "max_length": tokens.get("max_seq_length"),
        "pooling": [modes] if isinstance(modes, str) else modes,
        "pools_prompt": pooling.get("include_prompt", True),
        "layers": modules[2:],
        "dimensions": whole.get("truncate_dim"),
    }
