"""Numbers in place of the names of annotators, and of the label sets that may be named after them.

A chart cuts and escapes a name, so it is drawn from a renamed copy of its result. A sentence holds
a name in one of two forms, `'NAME'` or `KIND:NAME`, and only those are replaced. So an annotator
who is called "label" or "1" spoils no other word or figure.
"""

from collections.abc import Iterable
from copy import copy
from typing import Any, TypeVar

import pandas as pd
import regex

from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.label_sets import NAMED, own_name, parse
from noisyag_core.labels.saved import saved_names
from noisyag_core.runs.run import Run
from noisyag_core.stats.seeds import stream
from noisyag_core.wording import quoted

Result = TypeVar("Result")


def showing(result: Result, **attributes: Any) -> Result:
    """Copy a result for a chart, with other values for some fields or cached properties."""
    shown = copy(result)
    vars(shown).update(attributes)
    return shown


def aliases_of(dataset: Dataset, label_sets: Iterable[str]) -> dict[str, str]:
    """Number the annotators in a random order, and then the other names of label sets.

    Args:
        label_sets: Those in use, which may spell a name in another way, or name a removed set.
    """
    origins = [parse(name).parts[-1] for name in label_sets]
    others = [*dataset.groups, *saved_names(dataset)]
    others += [each.name for each in origins if each.kind == NAMED and not each.rate]
    aliases = {name: f"label set #{n}" for n, name in enumerate(dict.fromkeys(others), 1)}
    numbers = stream(0, "aliases", dataset.stored).permutation(len(dataset.annotators)) + 1
    for name, number in zip(dataset.annotators, numbers, strict=True):
        kind = "model" if name in dataset.models else "annotator"
        aliases[name] = aliases[own_name(name)] = f"{kind} #{number}"
    return aliases


class Names:
    """Puts aliases in the place of names. With no aliases it changes nothing."""

    def __init__(self, aliases: dict[str, str]) -> None:
        self._aliases = aliases | {quoted(name)[1:-1]: alias for name, alias in aliases.items()}
        forms = r"(?<=')\L<names>(?=')|(?<=:\s*)\L<names>(?=\s*[',)]|$)"
        self._in_sentence = regex.compile(forms, names=self._aliases)

    def hidden_in(self, sentence: str) -> str:
        if not self._aliases:
            return sentence
        return self._in_sentence.sub(lambda name: self._aliases[name[0]], sentence)

    def of_labels(self, name: str) -> str:
        """Rename a label set, as from `ntm:ann` to `ntm:annotator #2`."""
        return self.hidden_in(f":{name}")[1:]

    def of_noise(self, result: NoiseResult) -> NoiseResult:
        labels = showing(result.label_set, name=self.of_labels(result.label_set.name))
        return showing(result, label_set=labels, truth=result.truth)

    def of_run(self, run: Run) -> Run:
        config = run.config.replace(labels=self.of_labels(run.config.labels))
        return showing(run, config=config)

    def of_table(self, table: pd.DataFrame, column: str = "annotator") -> pd.DataFrame:
        return table.assign(**{column: [self._aliases.get(name, name) for name in table[column]]})
