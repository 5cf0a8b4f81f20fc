"""How long wide files take to read, and how quickly small files that expand are refused.

python benchmarks/importing.py
"""

import resource
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from noisyag_core.errors import InputError
from noisyag_core.importing.add import add_datasets

MEMORY = 8_000_000_000


def files(folder: Path) -> Iterator[tuple[str, Path]]:
    rng = np.random.default_rng(0)
    items = np.repeat(np.arange(10_000), 3)
    who = (rng.integers(1000, size=30_000) * 3 + np.arange(30_000) % 3).astype(str)
    labels = np.array(["yes", "no"])[(items + (rng.random(30_000) < 0.2)) % 2]
    long = pd.DataFrame({"item": items, "annotator": np.char.add("w", who), "label": labels})
    long.to_csv(folder / "long.csv", index=False)
    yield "30,000 labels by 3,000 annotators, long", folder / "long.csv"
    with (folder / "wide.csv").open("w") as file:
        file.write(",".join(["item", *(f"w{n}" for n in range(3000))]) + "\n")
        for item in range(10_000):
            row = [""] * 3000
            for vote in range(3 * item, 3 * item + 3):
                row[int(who[vote])] = labels[vote]
            file.write(",".join([str(item), *row]) + "\n")
    yield "The same, wide", folder / "wide.csv"
    for width in (400, 1600):
        pd.DataFrame(rng.integers(1, 6, (150, width))).add_prefix("c").to_csv(folder / "full.csv")
        yield f"150 rows of {width:,} full columns", folder / "full.csv"

    with (folder / "many.csv").open("w") as file:
        file.write("text,label\n")
        file.writelines(f"ticket number {n},class{n % 3}\n" for n in range(2_100_000))
    yield "2.1 million items", folder / "many.csv"

    openpyxl.Workbook().save(folder / "empty.xlsx")
    with (
        zipfile.ZipFile(folder / "empty.xlsx") as empty,
        zipfile.ZipFile(folder / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book,
    ):
        rows = (f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 300_001))
        parts = {name: empty.read(name) for name in empty.namelist()}
        parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'x' * 32_000}</t></si></sst>".encode()
        sheet = f"<worksheet><sheetData>{''.join(rows)}</sheetData></worksheet>"
        for name, content in (parts | {"xl/worksheets/sheet1.xml": sheet.encode()}).items():
            book.writestr(name, content)
    yield "A workbook with one 32 KB text in 300,000 rows", folder / "a.xlsx"
    texts = pa.DictionaryArray.from_arrays(np.zeros(200_000, np.int32), ["x" * 100_000])
    for schema in (False, True):
        file = folder / "a.parquet"
        pq.write_table(pa.table({"text": texts}), file, compression="zstd", store_schema=schema)
        yield f"Parquet that expands to 20 GB{', as a dictionary' * schema}", file
    (folder / "keys.jsonl").write_text("".join(f'{{"k{n}": 1}}\n' for n in range(50_001)))
    yield "JSON Lines with 50,001 keys", folder / "keys.jsonl"
    (folder / "deep.jsonl").write_text('{"text": "a", "label": ' + "[" * 900 + "]" * 900 + "}")
    yield "Lists nested 900 deep", folder / "deep.jsonl"


def main() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    with tempfile.TemporaryDirectory() as folder:
        for title, file in files(Path(folder)):
            start = time.process_time()
            try:
                outcome = (
                    f"{len(add_datasets([file], 'a', {}, dry_run=True)[0].annotations):,} labels"
                )
            except InputError as error:
                outcome = str(error)
            print(f"{title}: {time.process_time() - start:.2f} s of CPU. {outcome}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
