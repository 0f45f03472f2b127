"""The statistics of contrib/measure, against values that are known to be right."""

import pytest

from measure.hardship import read_figures
from measure.samples import Samples, median_interval, percent_changes
from measure.targets import at_least, at_most, below

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(("values", "median"), [([7], 7), ([90, 3, 4], 4), ([10, 9, 100, 2], 9.5)])
def test_a_median_is_the_middle_value_or_the_mean_of_the_two(values, median):
    samples = Samples("\n".join(f"roceway latency {value}" for value in values))
    assert samples.median("roceway", "latency") == median


def test_a_figure_that_was_not_measured_differs_from_zero():
    samples = Samples("roceway others 0")
    assert samples.median("roceway", "others") == 0
    assert samples.ratio("others", 2) == 0
    assert samples.median("ob1", "others") is None
    assert samples.ratio("others", samples.better_peer("others")) is None


def test_only_lines_that_end_in_a_finite_number_are_samples():
    lines = [
        "ob1 lu 25e-2",
        "",
        'a "warning',
        "ob1 lu nan",
        "ob1 lu -",
        "ob1 lu took 3",
        "ob1 lu -2",
    ]
    assert Samples("\n".join(lines)).values("ob1", "lu") == [0.25, -2]


def test_the_better_peer_depends_on_the_direction_of_the_figure():
    samples = Samples("roceway x 1\nob1 x 8\nucx x 5\nudp x 9\nucx y 3")
    assert samples.better_peer("x") == 5
    assert samples.better_peer("x", more_is_better=True) == 8
    assert samples.better_peer("y") == 3


def test_changes_compare_the_values_of_the_same_round():
    assert percent_changes([1, 4, 2], [1.5, 3, 2]) == [50, -25, 0]


# The ranks for 10, 20 and 100 values follow from the binomial distribution. Five values or fewer
# have no interval of 95%, and get their whole range.
@pytest.mark.parametrize(
    ("count", "ranks"), [(1, (1, 1)), (5, (1, 5)), (10, (2, 9)), (20, (6, 15)), (100, (40, 61))]
)
def test_the_confidence_interval_of_a_median_has_the_binomial_ranks(count, ranks):
    assert median_interval(range(count, 0, -1)) == ranks


@pytest.mark.parametrize(
    ("target", "value", "verdict"),
    [
        (below(1), 0.999, "(below 1: met)"),
        (below(1), 1, "(below 1: MISSED)"),
        (at_most(0.8), 0.8, "(at most 0.8: met)"),
        (at_most(0.8), 0.801, "(at most 0.8: MISSED)"),
        (at_least(10), 10, "(at least 10: met)"),
        (at_least(10), 9.999, "(at least 10: MISSED)"),
    ],
)
def test_a_target_judges_the_value_before_it_is_rounded(target, value, verdict):
    assert target.verdict(value) == verdict


def test_the_dropped_share_counts_all_frames_that_reached_the_bottleneck():
    assert read_figures("mpi 60\nforwarded 300\ndiscarded 100") == {"mpi": 60, "dropped": 25}
