"""The job that lays out the map with UMAP (McInnes et al., 2018)."""

from sklearn.neighbors import NearestNeighbors

from noisyag_core import storage
from noisyag_core.data.store import load_dataset
from noisyag_core.dependence.map import NEIGHBOURS, neighbourhood, umap_path
from noisyag_core.features.vectors import features
from noisyag_core.jobs.work import Work


def execute(work: Work) -> None:
    work.report("Laying out the map")
    from umap import UMAP

    dataset, name = load_dataset(work.job.request["data"]), work.job.request["config"]["features"]
    vectors = features(dataset, name)[neighbourhood(dataset, name)["rows"]]
    distances, indices = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(vectors).kneighbors(vectors)
    layout = UMAP(NEIGHBOURS, min_dist=0.3, precomputed_knn=(indices, distances), random_state=0)
    storage.write_arrays(umap_path(dataset, name), {"umap": layout.fit_transform(vectors)})
