"""TF-IDF reads the pieces of words where whole words seldom come twice."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import add, demo_frame
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

from noisyag_core import find_suspects
from noisyag_core.text.tfidf import Tfidf, terms, words

LANGUAGES = {
    "Korean": ("편안하 저렴하 불편하 비싸", "겠 시 었 더 습니다 고 요 는데 지만 네"),
    "Turkish": ("güzel temiz kötü pahalı", "ler miş dir ken se ydi lik ce siz im"),
    "Tamil": ("நல்ல அழகு மோச கெட்ட", "ஆக கள் இல் உம் ஆன தான் ஓடு க்கு இன் ஏ"),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_wrong_labels_are_found_in_a_language_with_many_endings(language):
    rng = np.random.default_rng(0)
    stems, endings = map(str.split, LANGUAGES[language])
    chosen = rng.integers(4, size=300)
    texts = [stems[stem] + "".join(rng.choice(endings, 4)) for stem in chosen]
    wrong = np.arange(300) < 20
    labels = np.where((chosen < 2) ^ wrong, "good", "bad")
    found = find_suspects(add(pd.DataFrame({"text": texts, "label": labels})), "label")
    assert roc_auc_score(wrong, found.scores) > 0.93


def test_texts_whose_words_recur_are_read_by_whole_words():
    texts = demo_frame(1000)["text"].tolist()
    assert {*Tfidf.fit(texts, 5000).vocabulary} <= {term for text in texts for term in terms(text)}


def test_a_stored_vocabulary_says_whether_pieces_are_read():
    assert terms("ab", with_pieces=True) == ["ab", "#<a", "#ab", "#b>", "#<ab", "#ab>", "#<ab>"]
    stored = Tfidf(["walked", "#walk"], np.ones(2, np.float32))
    assert stored.transform(["walking"]).toarray().tolist() == [[0, 1]]


@pytest.mark.parametrize("copies, with_pieces", [(1, True), (2, False)])
def test_the_weights_are_scikit_learn_s_in_any_script(copies, with_pieces):
    assert words("Ünï नमस्ते 東京 ok!") == ["ünï", "नमस्ते", "東", "京", "ok"]
    texts = ["the cat sat", "the cat, the hat", "東京 cat"] * copies
    ours, analyzer = Tfidf.fit(texts, 100), partial(terms, with_pieces=with_pieces)
    theirs = TfidfVectorizer(analyzer=analyzer, sublinear_tf=True, vocabulary=ours.vocabulary)
    expected = theirs.fit_transform(texts).toarray()
    assert ours.transform(texts).toarray() == pytest.approx(expected, abs=1e-6)
