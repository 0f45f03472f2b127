"""The tables and the plot that contrib/measure makes of given samples."""

import re
from xml.etree import ElementTree

import pytest

from measure import report
from measure.heats import HEATS
from measure.samples import Samples
from measure.trials import Report


def samples(stacks):
    """Takes the figures of each stack. A figure has a value, or a list with one for each round."""
    result = Samples()
    for stack, figures in stacks.items():
        for figure, values in figures.items():
            for value in values if isinstance(values, list) else [values]:
                result.add(stack, figure, value)
    return result


def squeezed(lines):
    return [" ".join(line.split()) for line in lines]


def rows(heat, stacks, **options):
    return squeezed(HEATS[heat].report(samples(stacks), **options).splitlines()[1:])


PAIR = {
    "roceway": {"latency": [3, 4, 90], "bandwidth": [800, 1000], "rate": 1},
    "ob1": {"latency": 8, "bandwidth": 1000, "rate": 0.1},
    "ucx": {"latency": 5, "bandwidth": 500, "rate": 0.25},
    "udp": {"latency": 3, "bandwidth": 1200},
}


def test_ratios_come_from_medians_and_the_better_peer():
    assert rows("pair", PAIR) == [
        "8 B latency, us 4 8 5 3 0.80 (at most 0.8: met) 1.33 (at most 1.15: MISSED)",
        "1 MiB bandwidth, MB/s 900 1000 500 1200 0.90 (at least 1.3: MISSED) 0.75",
        "8 B messages, millions/s 1 0.1 0.25 4.00 (at least 10: MISSED)",
    ]


def test_targets_can_be_left_out():
    assert rows("pair", PAIR, shows_targets=False)[0] == "8 B latency, us 4 8 5 3 0.80 1.33"


def test_one_sided_ratios_take_the_faster_peer_for_each_figure():
    stacks = {
        "roceway": {"put": 9, "get": 8, "fetch": 7, "busy": 0.9, "idle": 1.02, "others": 0.001},
        "ob1": {"put": 10, "get": 20, "fetch": 10, "busy": 900},
        "ucx": {"put": 20, "get": 10, "fetch": 40, "busy": 950},
    }
    assert re.findall(r"[0-9.]+ \(.*", "\n".join(rows("one-sided", stacks))) == [
        "0.90 (at most 0.95: met)",
        "0.80 (at most 0.7: MISSED)",
        "0.70 (at most 0.7: met)",
        "0.0010 (at most 0.005: met)",
        "1.02 (below 1.01: MISSED)",
        "0.001 (below 0.01: met)",
    ]


def test_a_peers_collectives_count_with_its_faster_module():
    stacks = {
        "roceway": {"barrier-0": 3, "dup": 6},
        "roceway-tuned": {"barrier-0": 6, "dup": 5},
        "ob1-tuned": {"barrier-0": [1, 8, 9]},
        "ob1-han": {"barrier-0": 5},
        "ucx-tuned": {"barrier-0": 6},
        "ucx-han": {"barrier-0": 7},
    }
    table = rows("two-levels", stacks)
    assert [row for row in table if row.startswith(("Barrier", "MPI_Comm_dup"))] == [
        "Barrier, us 3 5 6 6 0.60 (at most 0.7: met) 0.50",
        "MPI_Comm_dup and free, us 6 5 1.20 (at most 1.1: MISSED)",
    ]


def test_the_geometric_mean_takes_the_sizes_from_one_kib_that_a_peer_measured():
    stacks = {
        "roceway": {"latency-512": 100, "latency-1024": 1, "latency-2048": 2, "latency-4096": 100},
        "ucx": {"latency-512": 1, "latency-1024": 8, "latency-2048": 1},
    }
    assert "Geometric mean from 1 KiB 0.50 (at most 0.85: met)" in rows("sizes", stacks)


def test_the_plot_has_logarithmic_axes():
    from measure import plot

    medians = {1: 1, 2: 10, 4194304: 100}
    figures = {f"{name}-{n}": medians[n] for name in ("latency", "bandwidth") for n in medians}
    picture = ElementTree.fromstring(plot.draw(samples({"roceway": figures})))
    curves = picture.findall(".//{*}path[@class='line reactive nofill']")
    assert len(curves) == 2
    for curve in curves:
        x1, y1, x2, y2, x3, y3 = map(float, re.findall(r"[0-9.]+", curve.get("d")))
        assert (x3 - x1) / (x2 - x1) == pytest.approx(22, rel=1e-3)
        assert y1 - y2 == pytest.approx(y2 - y3, rel=1e-3)
        assert y1 > y3


def test_hardship_is_judged_against_the_better_tcp_stack():
    stacks = {
        "roceway": {"mean": [10, 20, 900], "bandwidth": 700},
        "ob1": {"mean": 4000, "bandwidth": 1000},
        "ucx": {"mean": 2000, "bandwidth": 500},
    }
    table = squeezed(Report(samples(stacks), list(stacks), 1000).render("loss").splitlines())
    assert table[1].startswith("8 B latency, mean, us 20.0 (10.0-900.0) 4000.0 ")
    assert table[-2:] == [
        "Mean latency over the better TCP's: 0.010 (at most 0.02: met)",
        "Bandwidth over the better TCP's: 0.700 (at least 0.8: MISSED)",
    ]


def test_rails_are_compared_with_one_rail_by_the_lower_median():
    bandwidths = {"one": [300, 200], "two": 400, "uneven": 210, "routes": [1, 380, 390]}
    table = report.rails(samples({links: {"bandwidth": b} for links, b in bandwidths.items()}))
    assert squeezed(table) == [
        "2 Gb/s 200.0 MB/s",
        "2 Gb/s + 2 Gb/s 400.0 MB/s 2.00 of one",
        "200 Mb/s + 2 Gb/s 210.0 MB/s 1.05 of one",
        "2 routes of 2 Gb/s 380.0 MB/s 1.90 of one",
    ]


def test_the_time_of_the_records_is_compared_within_each_round():
    # The ratio of the medians would give 10% and 0%.
    rounds = {"bare": [1, 2, 4], "usual": [1.5, 2.2, 6], "report": [2, 1, 8]}
    figures = [f"{hosts}/{name}" for hosts in ("h1,h2", "h1:2") for name in ("latency", "rate")]
    stacks = {side: dict.fromkeys(figures, values) for side, values in rounds.items()}
    assert squeezed(report.records_time(samples(stacks)))[1:4] == [
        "h1,h2 latency bare 2.000 from 1.000 to 4.000",
        "h1,h2 latency report 100.000 from -50.000 to 100.000",
        "h1,h2 latency usual 50.000 from 10.000 to 50.000",
    ]
