"""Each class's texts, in clusters of neighbours."""

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder
from noisyag_core.data.vectors import covered, feature_key, features
from noisyag_core.stats.clusters import within_classes
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.workspace import storage


def cluster(dataset: Dataset, true: np.ndarray, name: str, count: int, seed: int) -> np.ndarray:
    """Each item's k-means cluster within its class, the largest first, or -1."""

    def compute() -> dict[str, np.ndarray]:
        known = np.where(covered(dataset, name), true, NONE)
        return {"clusters": within_classes(features(dataset, name), known, count, seed)}

    key = storage.fingerprint(true, feature_key(name), count, seed)
    found = storage.cached(cache_folder(dataset) / f"clusters-{key}.safetensors", compute)
    return found["clusters"].astype(np.int64)


def top_words(dataset: Dataset, members: list[np.ndarray], count: int = 5) -> list[str]:
    """For each cluster of one class, the words that set it apart from the others."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    from noisyag_core.text.tfidf import words

    shares = []
    for rows in members:
        texts = dataset.items["text"].iloc[sample(rows, 300, stream(0, "words"))]
        shares.append(texts.map(lambda text: sorted(set(words(text)))).explode().value_counts())
        shares[-1] = shares[-1] / max(1, len(texts))
    found = []
    for own in shares:
        mean = sum(other.reindex(own.index, fill_value=0) for other in shares) / len(shares)
        ranked = (own * np.log(own / mean)).sort_values(ascending=False, kind="stable").index
        telling = (w for w in ranked[:200] if w not in ENGLISH_STOP_WORDS and not w.isdigit())
        found.append(", ".join([w for w in telling if len(w) > 1 or not w.isascii()][:count]))
    return found
