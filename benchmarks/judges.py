"""Are language models' mistakes tied to the text, and do they cost what people's do?

GPT-4's labels in `refusals.csv` are scored against its gold. `stars.csv` has none, so the median of
each review's three or four people stands in for it.
"""

import numpy as np
import pandas as pd
from common import data_file, scratch_workspace, show
from scipy import stats

import noisyag_core as noisyag
from noisyag_core.data.vectors import await_embedding

MODELS = ["gpt-4o", "gpt-4o-mini", "gemini_pro", "llama-31", "mistral-v03", "gemini_flash"]
SEEDS = list(range(10))


def add(table: pd.DataFrame, name: str, models: list[str], ordered: bool = False) -> str:
    if name not in noisyag.list_datasets():
        noisyag.set_roles(noisyag.add_dataset(table, name), models=models, ordered=ordered)
    return name


def dependence(data: str, labels: str) -> dict[str, object]:
    """The seeds that give p < 0.05, and the mean V. Each draws new clusters and a new twin."""
    row = {"labels": labels, "wrong": noisyag.analyse_noise(data, labels).summary()["noise_rate"]}
    for features in ("tfidf", "minilm"):
        await_embedding(noisyag.load_dataset(data), features, lambda state: None)
        for name, tested in {features: labels, f"{features} twin": f"ntm:{labels}"}.items():
            found = [
                noisyag.analyse_dependence(data, tested, features=features, seed=seed).permutation
                for seed in SEEDS
            ]
            row[name] = sum(each.p < 0.05 for each in found)
            row[f"{name} V"] = np.mean([each.effect for each in found])
    return row


def training(data: str, models: list[str]) -> list[dict[str, object]]:
    """Each seed holds out another fifth, on which a model's labels and their twin are paired."""
    names = ["gold", *models, *(f"ntm:{name}" for name in models)]
    grid = {"data": data, "labels": names, "model": "frozen:minilm", "seed": SEEDS}
    cells = noisyag.run_sweep(grid).set_index("labels")["runs"]
    scores = {
        name: np.array([noisyag.load_run(run).result()["test"] for run in runs])
        for name, runs in cells.items()
    }
    rows = [{"labels": "gold", "own": scores["gold"].mean()}]
    for name in models:
        own, twin = scores[name], scores[f"ntm:{name}"]
        # The splits share items, so the variance is corrected as by Nadeau and Bengio, 2003.
        error = np.std(twin - own, ddof=1) * np.sqrt(1 / len(SEEDS) + 1 / 4)
        margin = stats.t.ppf(0.975, len(SEEDS) - 1) * error
        gap = {"twin ahead": (twin - own).mean(), "95% margin": margin}
        rows.append({"labels": name, "own": own.mean(), "twin": twin.mean(), **gap})
    return rows


def main() -> None:
    stars = pd.read_csv(data_file("judges/stars.csv"))
    people = stars[~stars["annotator"].isin(MODELS)].groupby("item")["label"]
    median = stars["item"].map(people.quantile(0.5, interpolation="lower"))
    with scratch_workspace():
        add(pd.read_csv(data_file("judges/refusals.csv")), "refusals", ["gpt-4", "string-match"])
        add(stars, "stars", MODELS, ordered=True)
        add(stars.assign(gold=median), "stars-median", MODELS, ordered=True)
        for data in ("stars", "refusals"):
            result = noisyag.analyse_judges(data)
            show(f"{data}: {result.finding}", result.table())
            show("Overlap of errors", result.shared_errors.table())
            show("By pair", result.shared_errors.pairs)
        for data, models in {"refusals": ["gpt-4"], "stars-median": MODELS}.items():
            show(f"{data}: dependence", [dependence(data, name) for name in models])
            show(f"{data}: test accuracy", training(data, models))


if __name__ == "__main__":
    main()
