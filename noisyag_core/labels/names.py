"""A label set's short string in a newcomer's words. The string stays beside them, as an aid."""

from noisyag_core.labels.label_sets import GOLD, KINDS, REVIEWED, TWIN, parse
from noisyag_core.labels.types import Spec
from noisyag_core.wording import quoted


def kind_title(name: str) -> str:
    """As in "Majority vote". A name that may be a user's own stands for itself."""
    kind = KINDS[parse(name).kind]
    return name if kind.yields else kind.title


def title(name: str) -> str:
    """For a list or a legend, as in "Synthetic twin (ntm:med)"."""
    words = kind_title(name)
    return words if words.casefold() == name.casefold() else f"{words} ({name})"


def phrase(name: str) -> str:
    """For a sentence, as in "the synthetic twin of the majority vote (ntm:med)"."""
    spec = parse(name)
    is_plain = KINDS[spec.kind].yields or spec.kind == GOLD
    return _phrase(spec) if is_plain else f"{_phrase(spec)} ({spec.name})"


def _phrase(spec: Spec) -> str:
    kind = KINDS[spec.kind]
    if kind.yields:
        return quoted(spec.name)
    if spec.source is None:
        return GOLD if spec.kind == GOLD else f"the {kind.title.lower()}"
    if spec.kind == REVIEWED:
        return f"{_phrase(spec.source)} after review"
    if spec.kind == TWIN:
        return f"the synthetic twin of {_phrase(spec.source)}"
    return f"simulated {kind.title.lower()}"
