"""Caches in memory for what is computed from a dataset's version, or from its checks."""

from collections.abc import Callable
from functools import lru_cache, partial, wraps
from typing import Any, TypeVar, cast

from noisyag_core.data.dataset import Dataset

_Function = TypeVar("_Function", bound=Callable[..., Any])
_VERSIONS, _RESULTS = 4, 12


class Results:
    """The latest results of each function whose first argument is one `owner`."""

    def __init__(self, owner: object) -> None:
        self.owner = owner
        self._cached: dict[object, Callable[..., Any]] = {}

    def of(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        if compute not in self._cached:
            self._cached[compute] = lru_cache(_RESULTS)(partial(compute, self.owner))
        return self._cached[compute]


def kept_by(results_of: Callable[[Any], Results]) -> Callable[[_Function], _Function]:
    """Make a decorator that caches a function's results for as long as its first argument's."""

    def decorate(compute: _Function) -> _Function:
        @wraps(compute)
        def kept(owner: object, *arguments: object) -> Any:
            return results_of(owner).of(compute)(*arguments)

        return cast(_Function, kept)

    return decorate


@lru_cache(_VERSIONS)
def _of_version(dataset: Dataset) -> Results:
    """Return a version's cache. Marking a model gives an unequal dataset, and so a new cache."""
    return Results(dataset)


per_version = kept_by(_of_version)
