"""`roceway check` where its verdict on the links' speeds counts."""

import json
import re

import pytest

from ops.common import ODD_NAME, assert_finds, pick
from support.network import wait_for_link

pytestmark = [pytest.mark.usefixtures("alone"), pytest.mark.hosts(rails=2), pytest.mark.limit(120)]


def limit_rates(hosts, names, links=("e0",)):
    """Links, and not the processors that the hosts share, are to bound the speed."""
    for name in names:
        for link in links:
            shape(hosts.on(name), link, "rate 600mbit burst 1m")


def shape(host, link, bucket):
    host.run(*f"tc qdisc replace dev {link} root tbf {bucket} limit 8m".split())


@pytest.mark.hosts(hosts=4)
def test_a_healthy_fabric_has_no_finding(hosts, check, folder):
    names = ["h1", "h2", "h3", "h4"]
    limit_rates(hosts, names, ("e0", "e1"))
    h2 = hosts.on("h2")
    h2.run("ip", "link", "set", "e0", "down")
    h2.run("ip", "link", "set", "e0", "name", ODD_NAME, "up")
    wait_for_link(h2, ODD_NAME)

    check = check.replace(placement=("--map-by", "ppr:2:node"), rails=None)
    process = check.run("--json", "--min-bandwidth", "5M", "--html", "page.html")
    assert_finds(process.stderr, "round 1 of 3", "round 3 of 3")
    report = json.loads(process.stdout)
    assert pick(report, "ok", "findings", "hosts", "rounds") == [True, [], names, 3]
    paths = {(path["from"], path["to"], path["rail"]): path for path in report["paths"]}
    assert len(report["paths"]) == len(paths) == 24
    for path in paths.values():
        assert pick(path, "udp", "tcp", "roce", "mtu", "lost") == [True, True, True, 9000, 0]
        assert min(pick(path, "probes", "latency_seconds", "bytes_per_second")) > 0
    assert paths["h2", "h1", "10.77.0.0/24"]["from_interface"] == ODD_NAME

    page = (folder / "page.html").read_text()
    assert_finds(page, "No fault found", r'title="h4 to h1: \d', "&#60;i&#62;&#34;")
    # The page has no markup from outside, and loads nothing.
    assert re.findall(r"<i>|<script|src=|href=|url\(", page) == []


@pytest.mark.hosts(hosts=3)
def test_a_link_that_is_slower_than_the_others_is_a_fault(hosts, check):
    limit_rates(hosts, ["h1", "h2"])
    shape(hosts.on("h3"), "e0", "rate 20mbit burst 80k")
    assert_finds(
        check.run("--min-bandwidth", 0, status=1).stdout,
        r"^ +h1 +h2 +e0 +10.77.0.0/24 +engine +[\d.]+ +[\d.]+ +9000 +0$",
        r"^FAULT on rail 10.77.0.0/24: The link is slow from h3 to h1 and h2: "
        r"at worst [\d.]+ MB/s, where",
        "^1 fault found",
    )


def test_links_that_are_all_slow_fall_below_the_default_floor(hosts, check):
    limit_rates(hosts, ["h1", "h2"])
    assert json.loads(check.run("--json").stdout)["findings"] == []
    for name in ("h1", "h2"):
        shape(hosts.on(name), "e0", "rate 100mbit burst 80k")
    assert_finds(
        check.run(status=1).stdout,
        r"The link is slow between h1 and h2: .* at least 31[.\d]* MB/s are expected",
    )


@pytest.mark.hosts(hosts=4)
def test_fewer_rounds_check_a_sample_of_the_paths(check):
    sample = check.run("--min-bandwidth", 0, "--rounds", 2).stdout
    assert_finds(sample, "^Checked 4 hosts, 1 rail, 8 paths, 2 rounds as a sample")
    assert_finds(sample, "^No fault found")
    whole = check.run("--min-bandwidth", 0, "--rounds", "ALL").stdout
    assert_finds(whole, "^Checked 4 hosts, 1 rail, 12 paths, 3 rounds, ")
