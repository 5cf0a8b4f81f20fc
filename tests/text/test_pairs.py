"""Items with several texts: every model reads them all, and knows which is which."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from helpers import add, demo_frame, run_here
from hypothesis import given
from hypothesis import strategies as st
from small_models import make_model

from noisyag_core import InputError, messages, predict
from noisyag_core.errors import JobError
from noisyag_core.text import FIELD_BREAK
from noisyag_core.text.embed import embed
from noisyag_core.text.encoders import Recipe
from noisyag_core.text.loading import load_tokenizer
from noisyag_core.text.tfidf import terms
from noisyag_core.text.tokens import Tokens
from noisyag_core.training.models.transformer import TransformerBackbone

CPU = torch.device("cpu")
WORDS = demo_frame(1)["text"][0].split()
FIELD = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(" ".join)


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    return cache(lambda kind: make_model(kind, tmp_path_factory.mktemp(kind)))


@pytest.fixture(scope="module")
def tokenizer_of(folder_of):
    return cache(
        lambda kind: (
            transformers.ByT5Tokenizer() if kind == "bytes" else load_tokenizer(folder_of(kind))
        )
    )


def tokens_of(tokenizer, items, limit):
    tokens = Tokens(tokenizer, [*map(FIELD_BREAK.join, items)], limit, CPU)
    return {k: v.tolist() for k, v in tokens.take(torch.arange(len(items))).items()}, tokens


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlnet", "bytes"])
@given(pairs=st.lists(st.tuples(FIELD, FIELD), min_size=1, max_size=4))
def test_two_texts_are_the_tokenizer_s_own_pair(tokenizer_of, kind, pairs):
    tokenizer = tokenizer_of(kind)
    found, tokens = tokens_of(tokenizer, pairs, 500)
    assert found == tokenizer(*map(list, zip(*pairs, strict=True)), padding=True)
    assert not tokens.truncated.any()


@given(st.lists(FIELD, min_size=2, max_size=4), st.integers(9, 40))
def test_the_limit_cuts_the_longest_and_leaves_some_of_each(tokenizer_of, fields, limit):
    tokenizer = tokenizer_of("bert")
    found, tokens = tokens_of(tokenizer, [fields], limit)
    ids = np.array(found["input_ids"][0])
    kept = [part[:-1].tolist() for part in np.split(ids[1:], np.flatnonzero(ids == 2))[:-1]]
    whole = tokenizer(fields, add_special_tokens=False)["input_ids"]
    needed = 1 + len(fields) + sum(map(len, whole))
    assert (len(ids), tokens.truncated[0]) == (min(limit, needed), needed > limit)
    for part, field in zip(kept, whole, strict=True):
        assert part
        assert part == field[: len(part)]
        assert part == field or len(part) >= max(map(len, kept)) - 1


def test_a_limit_without_room_for_each_text_is_refused(tokenizer_of):
    with pytest.raises(JobError) as caught:
        tokens_of(tokenizer_of("bert"), [WORDS[:3]], 6)
    assert caught.value.args[0] == messages.machine.limit_too_low(6, least=7)


def test_a_tokenizer_that_marks_no_pair_reads_one_text(tokenizer_of):
    tokenizer, pair = tokenizer_of("llama"), (" ".join(WORDS[:3]), " ".join(WORDS[3:5]))
    assert tokens_of(tokenizer, [pair], 50)[0] == tokenizer(["\n\n".join(pair)])


def test_an_encoder_embeds_the_pair(small_bert):
    pair = " ".join(WORDS[:3]), " ".join(WORDS[3:])
    (found,), _ = embed(small_bert, Recipe(), [FIELD_BREAK.join(pair)], CPU)
    tokens = transformers.AutoTokenizer.from_pretrained(small_bert)(*pair, return_tensors="pt")
    mean = transformers.AutoModel.from_pretrained(small_bert)(**tokens)[0][0].mean(0).detach()
    assert found @ (mean / mean.norm()).numpy() > 0.9999


def test_bart_reads_pairs_beside_an_item_without_texts(folder_of):
    texts = [FIELD_BREAK.join(WORDS[:2]), "", WORDS[0] + FIELD_BREAK]
    backbone = TransformerBackbone(("a", "b"), CPU, folder_of("bart"), texts, 20, True)
    assert backbone.probabilities(backbone.network(), np.arange(3)).isfinite().all()


def test_tfidf_tells_the_texts_apart():
    assert terms(f"a b{FIELD_BREAK}a") == ["a", "b", "a b", "2:a"]


@pytest.mark.slow
@pytest.mark.parametrize("fine_tuned", [False, True])
def test_a_model_learns_which_text_is_which_and_predicts_so(fine_tuned, small_bert):
    """Both texts of an item hold the same words as its twin's, so only their order tells."""
    left, right = np.array([WORDS[:2], WORDS[1::-1]] * 150).T
    frame = pd.DataFrame({"left": left, "right": right, "label": ["one", "other"] * 150})
    dataset = add(frame.assign(item=range(300)), text="left,right")
    settings = {"model": small_bert, "lr": 0.01} if fine_tuned else {}
    run = run_here(data=dataset.name, steps=40, **settings)
    found = predict(run, frame[["label", "right", "left"]][:2])
    assert found.columns.tolist() == ["left", "right", "label", "confidence"]
    assert found["label"].tolist() == ["one", "other"]
    assert predict(run, [tuple(WORDS[:2])])["label"].tolist() == ["one"]
    with pytest.raises(InputError) as caught:
        predict(run, "one text")
    assert str(caught.value).startswith("This model reads")
