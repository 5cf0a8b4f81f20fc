"""Alignment, correction and the features, against cases worked by hand."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from noisyag_core.speech import audio, sent
from noisyag_core.speech.alignment import align, error_rate, laid_over, marked, slots_of
from noisyag_core.speech.config import MODELS
from noisyag_core.speech.corruption import mixed
from noisyag_core.speech.recogniser import Heard, Recogniser, listen
from noisyag_core.speech.vocabulary import END, NOTHING, UNKNOWN, vocabulary_of

A, B, C, D, _ = 3, 4, 5, 6, NOTHING
transcripts = st.lists(st.integers(A, D), max_size=9)


@pytest.mark.parametrize(
    ("other", "slots"),
    [
        ([A, B, C], [_, A, _, B, _, C, _, END]),
        ([A, D, C], [_, A, _, D, _, C, _, END]),
        ([B, C], [_, _, _, B, _, C, _, END]),
        ([D, A, B, C], [D, A, _, B, _, C, _, END]),
        ([A, B, C, D], [_, A, _, B, _, C, D, END]),
        ([A, D, D, C], [_, A, _, D, D, C, _, END]),
        ([B, C, D], [_, _, _, B, _, C, D, END]),
        ([A, B, D, D, D, C], [_, A, _, B, D, C, _, END]),
        ([], [_, _, _, _, _, _, _, END]),
    ],
)
def test_a_transcript_laid_over_abc(other, slots):
    assert laid_over([A, B, C], other).tolist() == slots


def common_length(first, second):
    table = np.zeros((len(first) + 1, len(second) + 1), int)
    for i, j in np.ndindex(len(first), len(second)):
        match = table[i, j] + (first[i] == second[j])
        table[i + 1, j + 1] = max(match, table[i, j + 1], table[i + 1, j])
    return table[-1, -1]


@given(transcripts, transcripts)
def test_the_undisputed_tokens_are_a_longest_common_subsequence(first, second):
    same = laid_over(first, second) == slots_of(first)
    assert same[1:-1:2].sum() == common_length(first, second)
    positions = align(first, second)
    assert (np.diff(positions[positions >= 0]) > 0).all()
    assert [token for part, _ in marked(first, second) for token in part] == second


def test_differences_are_marked_and_a_gap_shows():
    assert marked("abcd", "xbd") == [("x", True), ("b", False), ("", True), ("d", False)]


def test_the_error_rate_pools_characters():
    assert error_rate(["kitten", "你好吗"], ["sitting", "你好"]) == pytest.approx((3 + 1) / 9)
    assert error_rate(["one two"], [""]) == 1
    assert error_rate([], []) is None


def test_the_correction_rule():
    noisy, last = sent.one_hot(np.array([A, A]), 7), np.zeros((2, 7))
    predicted = np.zeros((2, 7))
    predicted[:, [B, C]], last[:, [A, B]] = (0.8, 0.2), (0.5, 0.5)
    weights = np.array([[0.2, 0.5, 0.3], [1, 0, 0]])
    blended = sent.blend(weights, noisy, csr_array(predicted), csr_array(last)).toarray()
    assert blended[0, A:] == pytest.approx([0.2 + 0.15, 0.4 + 0.15, 0.1, 0])
    assert blended[1, A:].tolist() == [1, 0, 0, 0]


def test_a_skipped_and_an_added_token_give_their_doubt_to_nothing():
    choices = np.array([[B, A], [C, D], [END, A]])
    heard = Heard(choices, np.array([[0.7, 0.3], [0.6, 0.4], [0.9, 0.1]]))
    tokens, shares = sent.predictions([[A, B]], [heard], 7)
    assert tokens.tolist() == [_, _, _, B, C, END]
    assert shares.toarray()[1, [_, A]] == pytest.approx([0.7, 0.3])
    assert shares.toarray()[4, [C, _]] == pytest.approx([0.6, 0.4])
    assert shares.sum(1) == pytest.approx(np.ones(6))


def test_an_unselected_gap_takes_the_next_token_out_of_the_loss():
    labels = np.array([_, A, _, _, _, C, _, END])
    selected = np.array([1, 0, 1, 1, 0, 1, 1, 1], bool)
    assert sent.trained_on(labels, selected)[labels != _].tolist() == [False, False, True]


@pytest.mark.slow
def test_the_corrector_learns_which_source_to_trust():
    torch.manual_seed(0)
    signal = np.random.default_rng(0).normal(size=(600, 1))
    chances = np.where(signal > 0, [0, 0.9, 0.1], [1, 0.05, 0.1])
    chances[400:] = [0, 0, 1]  # Rows outside dev must not be learned from.
    weights = sent.learn_weights(signal, chances, np.arange(200), np.arange(200, 400))
    assert weights.sum(1) == pytest.approx(np.ones(600))
    clear = abs(signal[:, 0]) > 0.3
    assert (weights.argmax(1) == (signal[:, 0] > 0))[clear].all()


def test_two_weak_models_are_mixed_to_the_rate():
    true = np.array(["abcd"] * 100, object)
    texts = mixed(true, ["abcd"] * 100, ["axyd"] * 100, 0.26, np.random.default_rng(0))
    assert texts.count("axyd") == 52


def test_words_are_the_tokens_only_where_few_are_repeated():
    assert vocabulary_of(["one two"] * 30).units == "words"
    chinese = vocabulary_of(["而对楼市", "成交抑制"])
    assert (chinese.units, chinese.decode(chinese.encode("楼市"))) == ("characters", "楼市")
    assert chinese.encode("猫") == [UNKNOWN]


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 48000])
def test_a_tone_peaks_in_its_mel_band_at_any_rate(rate):
    tone = np.sin(2 * np.pi * 1000 * np.arange(rate) / rate).astype(np.float32)
    banks = audio.filter_banks(tone, rate, 8000)
    low, high = (2595 * np.log10(1 + hertz / 700) for hertz in (20, 4000))
    assert banks.shape == (101, 80)
    assert banks[50].argmax() == round((1000 - low) / (high - low) * 81) - 1  # 1000 Hz is 1000 mel.


def test_a_clip_is_heard_the_same_alone_and_in_a_batch():
    torch.manual_seed(0)
    network = Recogniser(MODELS["small"].size, 9)
    banks = [np.random.default_rng(n).normal(size=(n, 80)).astype(np.float16) for n in (1, 37, 150)]
    for bank, together in zip(banks, listen(network, banks), strict=True):
        (alone,) = listen(network, [bank])
        assert alone.tokens == together.tokens
        assert alone.probs == pytest.approx(together.probs, abs=1e-5)
