"""What is known of a pretrained model without loading it: its name, its files and its recipe.

A recipe comes from the registry, or from the files that `sentence-transformers` publishes.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from noisyag_core import messages
from noisyag_core.errors import JobError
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


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a model turns a text into one vector.

    Attributes:
        prompt: Put before each text.
        max_length: The token limit. By default, all that the model can read.
        pooling: Keys of `embed.POOLINGS`, whose results are joined. With none, the recipe names
            the cache of token states in `states.py`.
        pools_prompt: Whether the prompt's tokens are pooled with the text's.
        layers: The kind and the folder of each layer that follows the pooling.
        dimensions: Only so many leading dimensions are kept.
        int8: Whether 8-bit products have been measured to leave its vectors nearly as they are.
    """

    prompt: str = ""
    lower_case: bool = False
    max_length: int | None = None
    pooling: tuple[str, ...] = ("mean",)
    pools_prompt: bool = True
    layers: tuple[tuple[str, str], ...] = ()
    dimensions: int | None = None
    int8: bool = False


@dataclass(frozen=True)
class Pretrained:
    """What is known of a model without loading it.

    Attributes:
        recipe: Or `None`, where it has to be read from the model's own files.
        title: What the pages call it, if they offer it as features.
        by_alias: Whether runs record its alias, and not its Hub id.
    """

    hub_id: str
    parameters: int = 110_000_000
    lr: float = 2e-5
    recipe: Recipe | None = Recipe()
    title: str = ""
    by_alias: bool = True


ALIASES = {
    "tiny": Pretrained("google/bert_uncased_L-2_H-128_A-2", 4_400_000, 3e-4),
    "minilm": Pretrained(
        "sentence-transformers/all-MiniLM-L6-v2",
        22_700_000,
        1e-4,
        Recipe(max_length=256, int8=True),
        title="Small English",
    ),
    "mpnet": Pretrained(
        "sentence-transformers/all-mpnet-base-v2",
        recipe=Recipe(max_length=384),
        title="Strong English",
        by_alias=False,
    ),
    "multilingual": Pretrained(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        118_000_000,
        recipe=Recipe(max_length=128, int8=True),
        title="Multilingual",
        by_alias=False,
    ),
    "bert": Pretrained("google-bert/bert-base-uncased"),
    "roberta": Pretrained("FacebookAI/roberta-base", 125_000_000),
    "deberta": Pretrained("microsoft/deberta-v3-base", 184_000_000),
    "bart": Pretrained("facebook/bart-base", 140_000_000),
    "xlnet": Pretrained("xlnet/xlnet-base-cased", 117_000_000),
}


def alias_of(name: str) -> str | None:
    """Return the alias of a model that is named by its alias or its Hub id, if it has one."""
    spellings = {
        spelling.casefold(): alias
        for alias, model in ALIASES.items()
        for spelling in (alias, model.hub_id)
    }
    return spellings.get(name.casefold())


def canonical(name: str) -> str:
    """Return a model's one spelling: its alias, its folder's absolute path, or its Hub id."""
    if alias := alias_of(name):
        return alias if ALIASES[alias].by_alias else ALIASES[alias].hub_id
    folder = Path(name).expanduser()
    return str(folder.absolute()) if name and folder.is_dir() else name


def pretrained(name: str) -> Pretrained:
    """Return a model's entry in `ALIASES`. An unknown one is taken to be as large as BERT-base."""
    alias = alias_of(name)
    return ALIASES[alias] if alias else Pretrained(name, recipe=None)


def revision(name: str, pattern: str = "*") -> list[tuple[str, int, int]]:
    """Return the name, size and time of each file in a model's folder. A Hub model has none."""
    files = sorted(Path(name).glob(pattern)) if Path(name).is_absolute() else []
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def parse_recipe(settings: dict[str, Any]) -> Recipe:
    return TypeAdapter(Recipe).validate_python(settings)


def recipe_of(name: str, *, download: bool = False) -> Recipe:
    """Return a model's recipe from the registry, or else from the model's own files.

    A model that has neither takes the mean of its states.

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
    """Return the path of one file of a model, or `None` if it has no such file.

    The Hub is not asked again for a file that it has given or denied.
    """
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


@cache
def can_be_had(name: str) -> bool:
    """Return whether a Hub model is on this machine, or the Hub offers it within two seconds.

    The answer is kept for the life of the process, so that a page asks only once.
    """
    return bool(model_file(name, "config.json", download=False)) or hub_answers(name, timeout=2)


def hub_answers(name: str, **options: Any) -> bool:
    """Return whether the Hub has this model and can be reached. Unlike a download, it tries once.

    Raises:
        JobError: The model is gated, and the user has no access to it.
    """
    import huggingface_hub as hub
    from huggingface_hub.errors import GatedRepoError

    try:
        return bool(hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), **options))
    except GatedRepoError as error:
        raise JobError(messages.machine.gated_model(name)) from error
    except Exception:  # Each HTTP library that the Hub's client has used raises its own.
        return False


def _read(name: str, download: bool, file: str) -> Any:
    path = model_file(name, file, download)
    return json.loads(path.read_bytes()) if path else {}


def _settings(name: str, read: Callable[[str], Any]) -> dict[str, Any]:
    """Return the fields of a `Recipe`, from a model's sentence-transformers files."""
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
