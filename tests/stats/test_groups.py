import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from noisyag_core.stats import groups
from noisyag_core.stats.inference import Interval


def shares(*hits):
    return {
        group: {"yes": Interval.wilson(count, 100), "no": Interval.wilson(100 - count, 100)}
        for group, count in enumerate(hits)
    }


def test_two_groups_of_two_classes_get_newcombe_s_interval():
    found = groups.clearest_difference(shares(30, 55))
    expected = confint_proportions_2indep(55, 100, 30, 100, method="newcomb")
    assert (found.gap.low, found.gap.high) == pytest.approx(expected, abs=1e-3)


def test_the_same_gap_is_not_clear_among_many_groups():
    assert groups.clearest_difference(shares(40, 56)).gap.low > 0
    assert groups.clearest_difference(shares(40, 56, *[48] * 10)).gap.low < 0


def test_many_groups_are_set_against_the_largest_only():
    assert [*groups.against(shares(*range(30, 42)), 0, largest=5)] == [*range(1, 12)]
    assert [*groups.against(shares(*range(30, 43)), 0, largest=5)] == [5]


def test_one_group_has_no_difference():
    assert groups.clearest_difference(shares(30)) is None
