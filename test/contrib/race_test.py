"""contrib/race and contrib/hardship as commands: every stack gives figures. Speed is not judged."""

import os
import re

import pytest

from support.machine import ROOT


def require_two_cores():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("the race takes two cores")


@pytest.fixture
def race(system, build):
    """Runs one short round, and gives the report."""
    require_two_cores()
    command = ROOT / "contrib/race", "--build", build.folder, "--rounds", 1, "--seconds", 0.01
    return lambda *arguments: system.run(*command, *arguments).stdout


@pytest.mark.parametrize(
    ("program", "arguments", "message"),
    [
        pytest.param("race", ["--rounds", "0"], '--rounds "0" is not allowed', id="rounds"),
        pytest.param("race", ["--seconds", "0"], '--seconds "0" is not allowed', id="seconds"),
        pytest.param("race", ["--stacks", "tcp"], '--stacks "tcp" is not allowed', id="stacks"),
        pytest.param("race", ["sprint"], 'the heat "sprint" is not allowed', id="heat"),
        pytest.param("race", ["--osu", ROOT / "docs"], "there is no osu_latency under", id="osu"),
        pytest.param("race", ["--plot", "a.svg"], "--plot draws the heat sizes", id="plot"),
        pytest.param("hardship", ["flood"], 'the trial "flood" is not allowed', id="trial"),
    ],
)
def test_bad_options_are_refused(local, program, arguments, message):
    assert message in local.run(ROOT / "contrib" / program, *arguments, status=2).stderr


def test_a_build_without_the_benchmarks_is_refused(local):
    require_two_cores()
    refusal = local.run(ROOT / "contrib/race", "--build", ROOT / "docs", status=2)
    assert "run make bench in" in refusal.stderr


# The race itself ends a round after 300 s.
@pytest.mark.limit(330)
def test_every_stack_finishes_on_plain_hosts(race):
    report = race("--no-targets", "plain")
    assert re.search(r"^1 MiB bandwidth, MB/s( +[0-9.]+){6}$", report, re.MULTILINE)


@pytest.mark.limit(330)
def test_other_heats_give_figures(race):
    report = race("--stacks", "roceway", "patterns", "collectives", "overlap", "start", "one-sided")
    assert len(re.findall(r"^\S.*(us|ms|%|window|share) +-?[0-9]", report, re.MULTILINE)) == 20


@pytest.mark.limit(330)
@pytest.mark.slow
def test_a_crowd_gives_times_and_sends_few_packets_without_data(race):
    report = race("--plain", "--stacks", "roceway", "--no-targets", "crowd")
    assert len(re.findall(r", ms +[0-9]", report)) == 12
    # After small messages an acknowledgement may or may not find another packet to ride on.
    _, control = report.split("Packets that carry no data")
    shares = re.findall(r"(?:16000|65536|to one).* ([0-9.]+)$", control, re.MULTILINE)
    assert len(shares) == 5
    assert max(map(float, shares)) <= 20
