"""A small version of `benchmarks/verdicts`, and a check that it leaves no verdict out."""

import importlib
import pkgutil

import pytest
from scipy.stats import binom

from benchmarks.verdicts import cases
from noisyag_core import messages
from noisyag_core.notes import VERDICTS

for module in pkgutil.iter_modules(messages.__path__):
    importlib.import_module(f"{messages.__name__}.{module.name}")

CASES = cases()


@pytest.mark.parametrize("verdict", VERDICTS, ids=lambda each: each.__qualname__)
def test_a_verdict_is_tried_where_it_is_false_and_where_it_is_true(verdict):
    assert {each.holds for each in CASES if verdict in each.messages} == {False, True}


def test_every_case_is_about_a_marked_verdict():
    assert {message for each in CASES for message in each.messages} <= {*VERDICTS}


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", [each for each in CASES if each.quick], ids=lambda c: f"{c.area}: {c.claim}: {c.data}"
)
def test_a_verdict_follows_the_truth(case):
    said = case.times_said(case.quick)
    if case.holds:
        assert said > 0
    else:  # More than this is unlikely of a claim that is made in 5% of trials.
        assert said <= min(binom.ppf(0.95, case.quick, 0.05), case.quick - 1)
