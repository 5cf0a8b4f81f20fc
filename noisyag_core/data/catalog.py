"""The published NoisyAG-News datasets, and `get_dataset`, which downloads one."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from noisyag_core import classroom
from noisyag_core.data import store, upstream
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.download import Published, fetch
from noisyag_core.errors import InputError
from noisyag_core.wording import listed, quoted

TERMS = (
    "NoisyAG-News is by the authors of arXiv 2407.06579 and their 60 annotators, under "
    "CC BY-NC-SA 4.0. Its texts are from AG News (A. Gulli; Zhang, Zhao and LeCun, 2015), "
    "for non-commercial use."
)


class Entry(NamedTuple):
    about: str
    read: Callable[[str, upstream.Files], Dataset]
    files: Mapping[str, Published]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())


_hhf = partial(Published, "hhf-hd", "94f5e5b24d49a64c0128caf90247869f991bd7c0")
_jin = partial(Published, "jin756", "9fb9d30b10aed92d783eb19ac173e4120426be47")

CATALOG = {
    "noisyag-pilot": Entry(
        "4,000 texts with a label from each of three groups. Best for studying annotators.",
        upstream.read_pilot,
        {
            "group_1": _jin(
                "Annotated_Label/ag-news-sample4000-label1.json",
                "sha256:bb757e8c68c163071fd988b13995aa23e5b8c70a55b6a3dcab88f5c522e69d6c",
                2_503_629,
            ),
            "group_2": _jin(
                "Annotated_Label/ag-news-sample4000-label2.json",
                "sha256:9ed04fe3cf6a1c99d6bb4a0bea37eb616ea68fbececa0430574b762f9b7d03fd",
                2_501_498,
            ),
            "group_3": _jin(
                "Annotated_Label/ag-news-sample4000-label3.json",
                "sha256:7016d5e1717d091a8966068aba472102b8523a13ed924b10f5d645da5e07ce64",
                2_503_312,
            ),
        },
    ),
    "noisyag-10k": Entry(
        "10,000 texts with gold and the Med labels, and a test set. Best for training on a laptop.",
        upstream.read_10k,
        {
            "train": _hhf(
                "dataset/samples10000valMed.csv",
                "sha256:b8d073074344b16bcf53357ba236bc832abe125fe4ce9dea4e5a72371f6265f7",
                2_499_311,
            ),
            "test": _hhf(
                "dataset/samplesTest.csv",
                "sha256:24dde5bb65bdb9136d26010ae4fdc98070bed5a8ae41497978b3ffb406de4a32",
                1_875_851,
            ),
        },
    ),
    "noisyag-50k": Entry(
        "The full benchmark: 50,000 texts with gold, Best, Med and Worst, and a test set.",
        upstream.read_50k,
        {
            "texts": _jin(
                "data/GtSample50000/txt_data/train.txt",
                "git:9333088a89dab2acc0e18a97191c756957b412f7",
                12_000_000,  # Estimated from the test file, for the progress bar.
            ),
            "gold": _jin(
                "data/GtSample50000/txt_data/train_labels.pickle",
                "sha256:fb604714959c64836b65b53023c04853b66841744a5281d60172c6f5d5fc1288",
                100_123,
            ),
            "test_texts": _jin(
                "data/GtSample50000/txt_data/test.txt",
                "sha256:59af86c7180e9fc9bc7c488fc4f6a1cc2c0e3fded590eadef40f5de1959b1749",
                1_803_407,
            ),
            "test_gold": _jin(
                "data/GtSample50000/txt_data/test_labels.pickle",
                "sha256:52d4466463d880ef4e7d4d80381cd291eef55ef10bc079fe6e1d90eefa1193b5",
                15_230,
            ),
            "validation": _jin(
                "data/GtSample50000/val_indices/GtSample50000_val_indices.pickle",
                "sha256:05564dcc9e0bdd005180eef5563032a87240977a1e4b7fa3eff05387a5c48439",
                15_024,
            ),
            "best": _jin(
                "data/NoisyAG-NewsBest/txt_data/train_labels.pickle",
                "sha256:67aee828194dcc7a9dcfc57cdf1f951c3bd3a5f00b12952c3f96c4e20beba6a2",
                100_123,
            ),
            "med": _jin(
                "data/NoisyAG-NewsMid/txt_data/train_labels.pickle",
                "sha256:45a243ff05a7a48394fe029249b11e6df72b9a7b3a8fbe80cf26e0e7238d313c",
                100_123,
            ),
            "worst": _jin(
                "data/NoisyAG-NewsWorst/txt_data/train_labels.pickle",
                "sha256:34910e97a6c1bdce6f0fc74eaf6d1b22cbd8a527463d47b50570f4229efbb22f",
                100_123,
            ),
        },
    ),
}


def terms_for(name: str) -> str:
    """The line to show before this name is downloaded, if it is going to be."""
    return f"{TERMS}\n" if name in CATALOG and name not in store.list_datasets() else ""


def get_dataset(
    name: str, *, mirror: str | None = None, progress: Callable[[float], object] | None = None
) -> Dataset:
    """Download a dataset of the catalog into the workspace.

    Args:
        mirror: A URL that serves the files as `OWNER/PATH`, in place of GitHub. By default,
            the one in `NOISYAG_MIRROR`.
        progress: Called with the share of the download that is done.
    """
    classroom.forbid("download data")
    if name not in CATALOG:
        raise InputError(f"The catalog has no {quoted(name)}. Use one of {listed(CATALOG)}.")
    store.check_free(name)
    entry, mirror = CATALOG[name], mirror or os.environ.get("NOISYAG_MIRROR")
    files: dict[str, bytes] = {}

    def on_bytes(count: int) -> None:
        if progress:
            progress(min(1.0, (sum(map(len, files.values())) + count) / entry.size))

    for role, file in entry.files.items():
        files[role] = fetch(file, mirror, on_bytes)
    dataset = replace(entry.read(name, files), credit=TERMS)
    store.save_dataset(dataset)
    return dataset
