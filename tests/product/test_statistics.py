import math

import numpy as np
import pytest
from scipy import stats

from tracking.experiments.curves import averaged
from tracking.experiments.reports import tables
from tracking.experiments.statistics import (
    difference,
    estimate,
    interquartile_mean,
    verdict,
)


def test_the_interquartile_mean_ignores_a_freak_seed():
    assert interquartile_mean(np.array([5.0, -900, 1, 3, 7])) == 3


def test_with_three_seeds_the_intervals_are_students_and_welchs():
    first, second = np.array([91.0, 94, 99]), np.array([80.0, 81, 83])
    student = stats.ttest_1samp(first, 0).confidence_interval()
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()

    assert estimate(first)[1:] == pytest.approx(student)
    assert difference(first, second)[1:] == pytest.approx(welch)
    assert difference(first, 90.0)[1:] == pytest.approx(np.subtract(student, 90))


def test_with_five_seeds_the_interval_is_that_of_the_middle_three():
    # Winsorised to 1, 1, 3, 5, 5, the squares sum to 16. With 2 degrees of freedom, t is 4.303.
    half = 4.303 * math.sqrt(16 / (3 * 2))

    assert estimate(np.array([5.0, -900, 1, 3, 7])) == pytest.approx((3, 3 - half, 3 + half), 1e-3)


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_the_intervals_hold_the_truth_95_times_in_100(seeds):
    samples = np.random.default_rng(1).normal(size=(seeds, 600))
    _, low, high = estimate(samples)
    gaps = [difference(samples[:, i], samples[:, i + 300]) for i in range(300)]

    assert np.mean((low < 0) & (high > 0)) > 0.93
    assert np.mean([verdict(gap, seeds).startswith("cannot") for gap in gaps]) > 0.93
    assert np.median(high - low) < 10 / math.sqrt(seeds)


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ([9, 10, 11], [1, 2, 3], "higher"),
        ([1, 2, 3], [9, 10, 11], "lower"),
        ([2, 3, 4], [1, 2, 3], "cannot tell with 3 seeds"),
        ([5, 5, 5], [5, 5, 5], "cannot tell with 3 seeds"),
        ([100, 100.1], [1, 1.1], "too few seeds to tell"),
        ([100], [1], "too few seeds to tell"),
    ],
)
def test_verdicts(first, second, said):
    assert verdict(difference(np.array(first, float), np.array(second, float)), len(first)) == said


def test_seeds_that_tie_do_not_make_one_episode_a_finding():
    def said(second):
        return verdict(difference(np.ones(3), np.full(3, second), grain=0.01), 3)

    assert (said(0.99), said(0.5)) == ("cannot tell with 3 seeds", "higher")


def test_long_logs_are_averaged_over_the_epochs_that_have_a_value():
    values = np.array([1, 3, math.nan, 5, math.nan, math.nan] + [0] * 194)

    np.testing.assert_equal(averaged(values)[:4], [2, 5, math.nan, 0])


def test_a_label_stays_text():
    table = tables.Table("c", ["h"], [["[a](b) | <i>_$ 5% \\x\n"]], [])

    assert r"| [a]\(b) \| \<i\>\_\$ 5% \\x |" in tables.markdown(table)
    assert r"\textless{}i\textgreater{}\_\$ 5\% \textbackslash{}x \\" in tables.latex(table)
    assert tables.csv_text([{"a": "=1,2", "b": -1.5, "c": math.nan}]) == 'a,b,c\n"\'=1,2",-1.5,\n'
