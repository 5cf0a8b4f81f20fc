"""What a classroom is told to serve."""

from collections.abc import Sequence

from noisyag_core.data.store import load_dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import saved
from noisyag_core.labels.label_sets import REVIEWED, label_set, parse
from noisyag_core.workspace import access


def served(addresses: Sequence[str], labels: Sequence[str]) -> dict[str, str]:
    """The server's environment. A wrong name is refused now, and not in front of the class."""
    datasets = [load_dataset(address) for address in addresses]
    for name in labels:
        refusals = []
        for dataset in datasets:
            try:
                label_set(dataset, name)
            except InputError as error:
                refusals.append(error)
        if len(refusals) == len(datasets):
            raise refusals[0]
    named = [part for name in labels for part in parse(name).parts]
    found = (saved.find(dataset, part.name) for dataset in datasets for part in named)
    review = any(part.kind == REVIEWED for part in named)
    return access.environment(addresses, [each.name for each in found if each], review)
