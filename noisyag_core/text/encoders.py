"""Short names for pretrained models."""

from pathlib import Path
from typing import NamedTuple


class Pretrained(NamedTuple):
    hub_id: str
    parameters: int
    lr: float


ALIASES = {
    "tiny": Pretrained("google/bert_uncased_L-2_H-128_A-2", 4_400_000, 3e-4),
    "minilm": Pretrained("sentence-transformers/all-MiniLM-L6-v2", 22_700_000, 1e-4),
    "bert": Pretrained("google-bert/bert-base-uncased", 110_000_000, 2e-5),
    "roberta": Pretrained("FacebookAI/roberta-base", 125_000_000, 2e-5),
    "deberta": Pretrained("microsoft/deberta-v3-base", 184_000_000, 2e-5),
    "bart": Pretrained("facebook/bart-base", 140_000_000, 2e-5),
    "xlnet": Pretrained("xlnet/xlnet-base-cased", 117_000_000, 2e-5),
}


def canonical(name: str) -> str:
    """One spelling for each model: its alias, its folder's absolute path, or its Hub id."""
    for alias, model in ALIASES.items():
        if name.casefold() in (alias, model.hub_id.casefold()):
            return alias
    folder = Path(name).expanduser()
    return str(folder.absolute()) if name and folder.is_dir() else name


def pretrained(name: str) -> Pretrained:
    """What is known of a model. An unknown one is taken to be like BERT-base."""
    return ALIASES.get(name) or ALIASES["bert"]._replace(hub_id=name)


def revision(name: str) -> list[tuple[str, int, int]]:
    """What changes when a model's folder is written again. Empty for a model on the Hub."""
    files = sorted(Path(name).iterdir()) if Path(name).is_absolute() and Path(name).is_dir() else []
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
