"""What `roceway check` finds in the hosts' settings, and what it says of misuse."""

import pytest

from ops.common import (
    assert_finds,
    map_dscp,
    pick,
    require_real_root,
    set_pfc,
    with_fake_dcb,
)
from support.network import wait_for_link

pytestmark = [pytest.mark.hosts(rails=2), pytest.mark.limit(120)]


@pytest.mark.hosts(ipv6_only=True)
def test_a_rewritten_dscp_is_a_fault_if_the_class_was_chosen(hosts, mpi, check):
    require_real_root(hosts)
    mpi.require_launcher()
    rules = """table inet fault { chain in { type filter hook prerouting priority -400;
        iif e0 ip6 dscp set 0; }; }"""
    hosts.on("h2").run("nft", rules)

    check.with_env(ROCEWAY_TRAFFIC_CLASS=106).assert_faults(
        "fault dscp fd77::/64 h1,h2: DSCP 26 is rewritten to 0 on the way from h1 to h2"
    )
    findings = check.report()["findings"]
    assert [pick(finding, "severity", "kind") for finding in findings] == [["warning", "dscp"]]


@pytest.mark.hosts(hosts=3)
def test_hosts_that_disagree_on_pfc_or_the_mtu_are_named(hosts, build, check):
    hosts = with_fake_dcb(hosts, build)
    check = check.replace(hosts=hosts)
    h1, h2, h3 = map(hosts.on, ("h1", "h2", "h3"))
    set_pfc(h1, "3:on")
    set_pfc(h2, "3:on")
    set_pfc(h3, "4:on", "5:on")
    h2.run("ip", "link", "set", "e0", "mtu", 4200)
    check.assert_faults(
        "fault pfc 10.77.0.0/24 h3: Hosts disagree on PFC. "
        "It pauses: priorities 4 and 5 on h3; priority 3 on h1 and h2",
        "warning mtu_mismatch 10.77.0.0/24 h2: "
        "Hosts disagree on the MTU: 4200 on h2; 9000 on h1 and h3",
    )

    set_pfc(h3, "3:on", "4:off", "5:off")
    h2.run("ip", "link", "set", "e0", "mtu", 9000)
    map_dscp(h1, "0:3")
    map_dscp(h2, "0:3")
    map_dscp(h3, "0:5")
    check.with_env(ROCEWAY_TRAFFIC_CLASS=0).assert_faults(
        "fault pfc 10.77.0.0/24 h3: Hosts disagree on the PFC priority of Roceway's traffic: "
        "priority 3 on h1 and h2; priority 5 on h3"
    )


def test_traffic_that_misses_the_lossless_queue_gets_a_warning(hosts, build, check):
    hosts = with_fake_dcb(hosts, build)
    check = check.replace(hosts=hosts)
    for host in map(hosts.on, ("h1", "h2")):
        set_pfc(host, "5:on")
        map_dscp(host, "0:0", "26:3", "40:5")
    report = check.report()
    assert report["findings"] == []
    assert {path["dscp_arrived"] for path in report["paths"]} == {40}
    (finding,) = check.with_env(ROCEWAY_TRAFFIC_CLASS=0).report()["findings"]
    assert pick(finding, "kind", "severity", "hosts") == ["lossless", "warning", ["h1", "h2"]]


@pytest.mark.hosts(hosts=3)
def test_a_host_with_no_path_to_the_others_is_named(hosts, check):
    h3 = hosts.on("h3")
    h3.run("ip", "link", "set", "e0", "down")
    check.assert_faults(
        "fault host None h3: h3 could not be checked: the setting rails .* matches nothing on h3.*",
        "fault link_down 10.77.0.0/24 h3: e0 is down on h3",
    )
    h3.run("ip", "address", "flush", "dev", "e0")
    h3.run("ip", "address", "add", "10.77.9.3/24", "dev", "e0")
    h3.run("ip", "link", "set", "e0", "up")
    wait_for_link(h3, "e0")
    check.assert_faults(
        "fault no_path None h3: "
        "No subnet is shared, and no route leads between h3 and each of h1 and h2"
    )


@pytest.mark.hosts(rails=1)
@pytest.mark.limit(60)
def test_misuse_is_explained(hosts, build):
    def complaint(*arguments):
        return hosts.run(build.roceway, "check", *arguments, status="failure").stderr

    assert_finds(complaint(), "not started by a launcher.*mpirun.*srun")
    assert "allowed: bytes a second" in complaint("--min-bandwidth", "10Gb/s")
    assert "allowed: all, or a number" in complaint("--rounds", 0)

    command = build.roceway, "check", "--html", "missing/page.html"
    alone = hosts.run("mpirun", "-np", 1, *command, status="failure")
    assert "Warning: The check ran on one host" in alone.stdout
    assert 'cannot write "missing/page.html"' in alone.stderr
