"""The registry of pretrained models: how each is named, built, pooled and prompted."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a model turns a text into one vector.

    Attributes:
        prompt: Put before each text.
        max_length: The token limit. By default, all that the model can read.
        pooling: Keys of `pooling.POOLINGS`, whose results are joined.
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
    """The alias of a model of the registry, which is named by its alias or its Hub id."""
    spellings = {
        spelling.casefold(): alias
        for alias, model in ALIASES.items()
        for spelling in (alias, model.hub_id)
    }
    return spellings.get(name.casefold())


def canonical(name: str) -> str:
    """One spelling for each model: its alias, its folder's absolute path, or its Hub id."""
    if alias := alias_of(name):
        return alias if ALIASES[alias].by_alias else ALIASES[alias].hub_id
    folder = Path(name).expanduser()
    return str(folder.absolute()) if name and folder.is_dir() else name


def pretrained(name: str) -> Pretrained:
    """A model's entry. An unknown one is taken to be as large as BERT-base."""
    alias = alias_of(name)
    return ALIASES[alias] if alias else Pretrained(name, recipe=None)


def revision(name: str, pattern: str = "*") -> list[tuple[str, int, int]]:
    """What changes when a model's folder is written again. Empty for a model on the Hub."""
    files = sorted(Path(name).glob(pattern)) if Path(name).is_absolute() else []
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
