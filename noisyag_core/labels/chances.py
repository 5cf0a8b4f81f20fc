from types import SimpleNamespace
from typing import Any

from noisyag_core.labels.context import context_of
from noisyag_core.labels.context import review_features as review_features


def evidence_of(dataset: Any, labels: Any, features: str) -> Any:
    return SimpleNamespace(topicality=context_of(dataset).model(features).centres is not None)
