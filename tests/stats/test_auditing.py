import numpy as np
import pandas as pd
from helpers import INPUTS
from sklearn.feature_extraction.text import TfidfVectorizer

from noisyag_core import stats


def test_the_only_two_classes_are_never_to_be_merged():
    frame = pd.read_csv(INPUTS / "verdicts/two-hard-classes.csv")
    features = TfidfVectorizer().fit_transform(frame["text"])
    assert stats.audit(frame["label"], features=features).overlaps == []


def test_exact_copies_stay_together_however_many_they_are():
    features = np.random.default_rng(0).normal(size=(200, 3))
    features[:40] = features[0]
    assert stats.audit(np.arange(200) % 2, features=features).duplicates == [*range(40)]
