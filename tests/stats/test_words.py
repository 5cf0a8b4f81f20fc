import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from noisyag_core.stats.words import highlighted, terms_of, whole_words, without_markup


def terms(text):
    return {*terms_of([text] * 5).names}


@pytest.mark.parametrize(
    "text",
    [
        '&lt;FONT face="verdana" size="-2"&gt;&lt;B&gt;Oil&lt;/B&gt;&lt;/FONT&gt; prices',
        "&amp;lt;b&amp;gt;Oil&amp;lt;/b&amp;gt; prices",
        "quot;Oil quot; prices #39;",
        '<a href="http://example.com/quote.aspx?ticker=X">Oil</a> prices http://example.com/a',
        "<style>p { color: red }</style><!-- advert > here -->Oil<br/>prices<script>go()</script>",
        "**Oil** [prices](/markets/today.html) www.example.com",
        "[b]Oil[/b] [url=example.com]prices[/url]",
        r"\begin{quote}\textbf{Oil}\n\nPrices\end{quote}",
    ],
)
def test_markup_gives_no_terms(text):
    assert terms(text) - {"oil prices"} == {"oil", "prices"}


def test_a_comparison_is_not_taken_for_a_tag():
    assert "and costs" in without_markup("sales < 3 and costs > 4")


@given(st.lists(st.lists(st.sampled_from(["oil", "war", "Über", "цена"]), max_size=9), min_size=1))
def test_the_terms_of_spaced_words_are_scikit_learn_s(sentences):
    texts = [" ".join(each) for each in sentences] + ["oil"] * 5
    found, counter = terms_of(texts), CountVectorizer(ngram_range=(1, 2))
    counts = counter.fit_transform(texts).toarray()
    assert {*found.names} == {*counter.get_feature_names_out()[counts.sum(0) >= 5]}
    columns = [counter.vocabulary_[name] for name in found.names]
    assert np.array_equal(found.held.toarray(), counts[:, columns] > 0)


def test_a_phrase_ends_at_punctuation_and_a_run_of_characters_at_a_space():
    assert terms("I can’t, sorry") == {"i can't", "can't", "sorry"}
    assert terms("It's late") == {"it", "late"}
    assert terms("股票 上。涨iPhone") == {"股", "票", "股票", "上", "涨", "iphone"}
    assert terms("नमस्ते") == {"नमस्ते"}


@pytest.mark.parametrize(
    ("word", "text", "is_found"),
    [
        ("war", "New software", False),
        ("war", "Anti-WAR march", True),
        ("мир", "Владимир", False),
        ("c++", "I like C++.", True),
        ("股票", "今天股票上涨", True),
        ("iphone", "新iPhone手机", True),
        ("주식", "주식이 올랐다", True),
    ],
)
def test_a_word_is_found_whole(word, text, is_found):
    assert bool(whole_words([word]).search(text)) == is_found


def test_a_long_text_is_cut_around_its_word():
    parts = highlighted("x " * 500 + "<b>Oil</b> prices" + " y" * 500, ["oil", "oil prices"])
    assert [part for part, is_word in parts if is_word] == ["Oil prices"]
    assert sum(len(part) for part, _ in parts) < 250
