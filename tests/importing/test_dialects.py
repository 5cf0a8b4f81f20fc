"""Any CSV that pandas writes is read back, but for spaces after a separator."""

import csv

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import asked, read, saved

from noisyag_core.importing.add import read_table

PIECES = [*",;|\t\n\"'\\ ", ", ", "\n\n", "word", "text", "é", "東", "1", "a;b;c", '","']
CELLS = (
    st.lists(st.sampled_from(PIECES), max_size=8).map("".join).filter(lambda s: s.strip() or not s)
)
HEADERS = st.sampled_from(
    [["id", "text", "ana", "ben"], ["text", "label"], ["Ticket", "Story", "Kind"], ["a", "b"]]
)
DIALECTS = st.fixed_dictionaries(
    {
        "sep": st.sampled_from(",;|\t"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig"]),
        "index": st.booleans(),
    }
)


@pytest.mark.slow
@settings(max_examples=100)
@given(HEADERS, st.lists(st.lists(CELLS, min_size=4, max_size=4), min_size=1, max_size=6), DIALECTS)
def test_a_random_table_comes_back(tmp_path_factory, header, rows, dialect):
    frame = pd.DataFrame([row[: len(header)] for row in rows], columns=header, dtype="str")
    frame[header[-1]] += "x"
    file = tmp_path_factory.getbasetemp() / "random.csv"
    frame.to_csv(file, **dialect)
    found, written = (t.map(lambda cell: cell.lstrip(" ")) for t in (read_table(file), frame))
    assert found.to_dict("list") == written.to_dict("list")


@pytest.mark.parametrize(
    "dialect",
    [
        {"escapechar": "\\", "doublequote": False},
        {"escapechar": "\\", "quoting": csv.QUOTE_NONE},
        {"quotechar": "'", "quoting": csv.QUOTE_ALL},
    ],
)
def test_rarer_dialects(tmp_path, dialect):
    frame = pd.DataFrame({"text": ['a "b", c', "it's\nlate", "plain"], "label": [*"xyx"]})
    frame.to_csv(tmp_path / "a.csv", index=False, **dialect)
    assert read_table(tmp_path / "a.csv").to_dict("list") == frame.to_dict("list")


def test_a_quote_in_a_tsv_may_be_text(tmp_path):
    file = saved(tmp_path / "a.tsv", 'text\tlabel\n"Late" again\tx\n"No end\ty\nfine\tx\n')
    assert read_table(file)["text"].tolist() == ['"Late" again', '"No end', "fine"]


def test_two_separators_that_both_fit_are_asked_about(tmp_path):
    file = saved(tmp_path / "a.csv", "story;kind,sub\nlate again;x,1\nall fine;y,2\n")
    assert ("x,1", "y,2") in [each.classes for [each] in asked(file)[1]]
    assert read(file, separator=";").classes == ("x,1", "y,2")
    assert read(saved(tmp_path / "b.csv", "text^label\na b^x\n"), separator="^").classes == ("x",)
