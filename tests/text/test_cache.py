"""Each text is embedded once."""

import uuid

import numpy as np
import pytest
import torch
from helpers import add, demo_frame, run_here, work_off_the_queue
from hypothesis import given
from hypothesis import strategies as st
from small_models import make_model

from noisyag_core.data import vectors
from noisyag_core.errors import JobError
from noisyag_core.text import cache
from noisyag_core.text.cache import Cache, Embedded, hashes_of
from noisyag_core.text.embed import Embedder, embed
from noisyag_core.text.encoders import Recipe
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue

TEXTS = [f"text {number}" for number in range(10)]


@pytest.fixture(autouse=True)
def three_texts_a_chunk(monkeypatch):
    monkeypatch.setattr(cache, "CHUNK_CHARACTERS", 300)


def vectors_of(texts):
    return np.array([[len(text), sum(map(ord, text))] for text in texts], np.float32)


def fill(kept, texts, killed_after=None):
    """The texts that had to be embedded."""
    seen = []

    def embedder(chunk, progress):
        if len(seen) == killed_after:
            raise KeyboardInterrupt
        seen.extend(chunk)
        return Embedded(vectors_of(chunk), np.zeros(len(chunk), bool))

    kept.fill(texts, lambda: embedder, lambda done, total: None)
    assert np.array_equal(kept.read(hashes_of(texts), "vectors"), vectors_of(texts))
    return seen


@given(st.lists(st.lists(st.text(max_size=2), min_size=1), max_size=3))
def test_every_text_is_embedded_once_and_read_back_in_order(batches):
    kept = Cache(uuid.uuid4().hex, Recipe())
    seen = [text for texts in batches for text in fill(kept, texts)]
    assert sorted(seen) == sorted({text for texts in batches for text in texts})


def test_a_killed_job_goes_on_where_it_stopped():
    kept = Cache("killed", Recipe())
    with pytest.raises(KeyboardInterrupt):
        fill(kept, TEXTS, killed_after=6)
    assert fill(kept, TEXTS) == TEXTS[6:]


@pytest.mark.parametrize("size", [0, 20, -1])
def test_a_cut_off_chunk_is_computed_again(size):
    kept = Cache(f"cut {size}", Recipe())
    fill(kept, TEXTS[:9])
    chunk, _ = kept.stamp()[0]
    chunk.write_bytes(chunk.read_bytes()[:size])
    assert len(fill(kept, TEXTS[:9])) == 3


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_vectors_that_are_not_finite_are_never_cached(value):
    def overflowing(chunk, progress):
        return Embedded(vectors_of(chunk) * [1, value], np.zeros(len(chunk), bool))

    kept = Cache(f"overflow {value}", Recipe())
    with pytest.raises(JobError, match="not finite"):
        kept.fill(TEXTS, lambda: overflowing, lambda done, total: None)
    assert fill(kept, TEXTS) == TEXTS


def test_cached_vectors_that_are_not_finite_are_made_again():
    kept = Cache("spoilt", Recipe())
    fill(kept, TEXTS)
    chunk, _ = kept.stamp()[0]
    arrays = storage.read_arrays(chunk)
    storage.write_arrays(chunk, arrays | {"vectors": arrays["vectors"] * np.nan})
    with pytest.raises(JobError, match="not finite"):
        fill(kept, TEXTS)
    assert fill(kept, TEXTS) == TEXTS


def test_a_chunk_that_another_process_is_busy_with_is_left_for_last():
    kept = Cache("shared", Recipe())
    busy = storage.lock(kept.folder / f"{storage.fingerprint(TEXTS[:3])}.lock")
    seen = []

    def embedder(chunk, progress):
        seen.extend(chunk)
        if len(seen) == len(TEXTS) - 3:
            busy.release()
        return Embedded(vectors_of(chunk), np.zeros(len(chunk), bool))

    busy.acquire()
    kept.fill(TEXTS, lambda: embedder, lambda done, total: None)
    assert seen == TEXTS[3:] + TEXTS[:3]


def test_recipes_share_no_vectors():
    recipes = (Recipe(), Recipe(max_length=64), Recipe(prompt="query: "), Recipe(int8=True))
    assert [fill(Cache("one", recipe), TEXTS) for recipe in recipes] == [TEXTS] * 4


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach an encoder. Jobs are done in this process."""
    seen, call = [], Embedder.__call__
    monkeypatch.setattr(cache, "CHUNK_CHARACTERS", 3000)
    monkeypatch.setattr(queue, "wake", work_off_the_queue)
    monkeypatch.setattr(Embedder, "__call__", lambda *a: seen.extend(a[1]) or call(*a))
    return seen


@pytest.mark.slow
def test_datasets_and_runs_embed_only_what_is_new(embedded, tmp_path):
    model, frame = make_model("bert", tmp_path), demo_frame(120).drop_duplicates("text")
    first = add(frame[:60])
    assert not vectors.is_ready(first, model)
    vectors.features(first, model)
    reordered = add(frame[:60][::-1])
    assert vectors.start_embedding(reordered, model) is None
    grown = add(frame[:90], test=frame[90:][["text", "gold"]])
    found = vectors.features(grown, model)
    run_here(data=grown.name, model=f"frozen:{model}", steps=2, max_length=None, pooling="own")
    assert sorted(embedded) == sorted(frame["text"])
    plain = embed(model, Recipe(), frame["text"][:90].tolist(), torch.device("cpu")).vectors
    assert found == pytest.approx(plain, abs=0.01)

    make_model("roberta", tmp_path)
    assert not vectors.is_ready(first, model)


@pytest.mark.slow
def test_a_note_gives_the_share_that_was_cut(embedded, tmp_path):
    model = make_model("bert", tmp_path, max_position_embeddings=100)
    frame = demo_frame(40)
    whole = add(frame)
    cut = add(frame.assign(text=frame["text"].where(frame.index >= 10, frame["text"] * 30)))
    for dataset in (whole, cut):
        vectors.await_embedding(dataset, model)
    assert vectors.features_note(whole, model) == vectors.features_note(cut, "tfidf") == []
    assert "cut 25.0% of the texts" in vectors.features_note(cut, model)[0]


def test_chunks_whose_texts_no_dataset_holds_are_removed():
    kept = Cache("removed", Recipe())
    fill(kept, TEXTS)
    add(demo_frame(2).assign(text=TEXTS[:2]))
    vectors.forget_unused_texts()
    assert fill(kept, TEXTS) == TEXTS[3:]
