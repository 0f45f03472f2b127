"""What `roceway info` says of a host's links, their priorities, and their switch ports."""

import json
import shlex
from pathlib import Path

import pytest

from ops.common import (
    Traffic,
    assert_finds,
    map_dscp,
    pick,
    require_real_root,
    set_pfc,
    wait_for_answer,
    with_fake_dcb,
)
from support.debian_packages import unpack
from support.machine import wait_for, write_script
from support.mpi import Mpi
from support.network import wait_for_link


@pytest.mark.hosts(rails=4)
def test_each_link_is_described_or_its_absence_explained(hosts, build):
    hosts.run("ip", "link", "set", "e1", "down")
    hosts.on("h2").run("ip", "link", "set", "e2", "down")
    hosts.run("ip", "link", "set", "e0", "mtu", 1500)
    wait_for_link(hosts, "e2", running=False)
    hosts = with_fake_dcb(hosts, build).with_env(
        ROCEWAY_RAILS="e0", ROCEWAY_TRAFFIC_CLASS=106, ROCEWAY_SOCKET_BUFFER="256M"
    )
    set_pfc(hosts, "3:on")
    map_dscp(hosts, "24:3", "25:3", "26:3", "48:6")

    shown = build.info(hosts, "--hosts", 1_000_000)
    left_out = "the setting rails (ROCEWAY_RAILS) leaves it out"
    assert [
        (rail["interface"], rail["used"], (rail.get("reason") or "").split(";")[0])
        for rail in shown["rails"]
    ] == [
        ("lo", False, left_out),
        ("e0", True, ""),
        ("e1", False, "it is down"),
        ("e2", False, "it has no carrier"),
        ("e3", False, left_out),
    ]
    e0 = shown["rails"][1]
    assert pick(e0, "provider", "roce_version", "mtu", "roce_mtu") == ["engine", "v2", 1500, 1408]
    assert pick(e0, "vlan", "megabits_per_second") == [None, 10000]
    assert e0["addresses"][0]["gids"][0]["gid"] == "::ffff:10.77.0.1"
    assert pick(e0["dcb"], "pfc", "trust", "priority") == [[3], ["dscp"], 3]
    assert e0["dcb"]["dscp_map"]["48"] == 6
    tables = json.loads(hosts.run("ip", "-4", "-json", "ntable").stdout)
    limit = next(table["thresh3"] for table in tables if "thresh3" in table)
    assert pick(shown["limits"]["neighbours_ipv4"], "hurts", "value") == [True, limit]

    assert_finds(
        hosts.run(build.roceway, "info").stdout,
        "^  e0: used$",
        "PFC +on priority 3$",
        "DSCP map +24-26 to 3, 48 to 6; Roceway's DSCP 26 has priority 3, which pauses",
        "receive_buffer: TOO LOW",
        "remedy +sysctl -w net.core.rmem_max=268435456",
    )
    no_rail = hosts.run(build.roceway, "info", env={"ROCEWAY_RAILS": "none0"}, status="failure")
    assert "No job can start: the setting rails" in no_rail.stdout


def assert_jobs_send_with(dscp, hosts, build):
    h2 = hosts.on("h2")
    rules = f"""flush ruleset
        table inet count {{ chain in {{ type filter hook input priority 0;
            meta l4proto udp ip dscp {dscp} counter;
            meta l4proto udp ip dscp != {dscp} counter; }}; }}"""
    h2.run("nft", rules)
    Traffic(Mpi(hosts, build), "1+1").wait_until_running().finish()
    listed = json.loads(h2.run("nft", "--json", "list", "ruleset").stdout)["nftables"]
    counters = [entry["rule"]["expr"][-1]["counter"] for entry in listed if "rule" in entry]
    with_it, with_another = (counter["packets"] for counter in counters)
    assert with_it > 0
    assert with_another == 0


@pytest.mark.limit(120)
def test_the_traffic_class_follows_the_priority_that_pauses(hosts, build):
    hosts = with_fake_dcb(hosts, build)
    assert_finds(hosts.run(build.roceway, "info").stdout, r"^  106 \(DSCP 26\), as UCX uses it")
    assert_jobs_send_with(26, hosts, build)

    for host in map(hosts.on, ("h1", "h2")):
        set_pfc(host, "5:on")
        map_dscp(host, "26:3", "40:5", "46:5")
    reason = "its DSCP has a priority that pauses on e0"
    assert build.info(hosts)["traffic_class"] == {"value": 162, "dscp": 40, "reason": reason}
    assert_jobs_send_with(40, hosts, build)
    assert_jobs_send_with(0, hosts.with_env(ROCEWAY_TRAFFIC_CLASS=0), build)


@pytest.fixture
def lldp_hosts(hosts, folder):
    """The test hosts with an lldpd on each, and an lldpcli in PATH that asks the host's own."""
    require_real_root(hosts)
    # Installing Debian's package would start a server on this machine.
    package = unpack("lldpd") / "usr"

    # lldpd wants a folder under /run and an account, which only the test hosts are to see.
    (folder / "run/netns").mkdir(parents=True)
    hosts.run("mount", "--rbind", "/run/netns", "run/netns")
    hosts.run("mount", "--rbind", "run", "/run")
    account = {"passwd": "_lldpd:x:65530:65530::/run/lldpd:/bin/false", "group": "_lldpd:x:65530:"}
    for name, entry in account.items():
        (folder / name).write_text(f"{Path('/etc', name).read_text()}{entry}\n")
        hosts.run("mount", "--bind", name, f"/etc/{name}")

    (libraries,) = package.glob("lib/*-gnu")
    real = shlex.join(["env", f"LD_LIBRARY_PATH={libraries}", f"{package}/sbin/lldpcli"])
    lldpcli = write_script(folder / "bin/lldpcli", f'exec {real} -u "/run/$(hostname).socket" "$@"')
    hosts = hosts.with_env(PATH=f"{lldpcli.parent}:{hosts.env['PATH']}")

    for name in ("h1", "h2"):
        host, socket = hosts.on(name), f"/run/{name}.socket"
        host.start(package / "sbin/lldpd", "-d", "-I", "e0", "-u", socket, "-L", lldpcli)
        wait_for("lldpd", lambda host=host: host.succeeds("lldpcli", "show", "configuration"))
    return hosts


@pytest.mark.hosts(rails=2)
@pytest.mark.limit(120)
def test_a_switch_port_that_does_not_suit_the_host_is_reported(lldp_hosts, build, check):
    hosts = with_fake_dcb(lldp_hosts, build)
    for host in map(hosts.on, ("h1", "h2")):
        set_pfc(host, "3:on")
        map_dscp(host, "26:3")
    switch = hosts.on("h2")
    switch.run("lldpcli", "configure", "system", "hostname", "leaf\x1b[2J")

    def announce(largest_frame, pfc):
        tlv = "lldpcli", "configure", "lldp", "custom-tlv", "replace"
        switch.run(*tlv, "oui", "00,12,0f", "subtype", 4, "oui-info", largest_frame)
        switch.run(*tlv, "oui", "00,80,c2", "subtype", 11, "oui-info", pfc)

    def port():
        switch.run("lldpcli", "update")
        return build.info(hosts)["rails"][1].get("switch")

    def wait_for_port(*values):
        return wait_for_answer(
            "the port", port, lambda seen: pick(seen, "largest_frame", "pfc") == list(values)
        )

    announce("24,00", "08,08")
    assert wait_for_port(9216, [3])["mismatches"] == []
    announce("05,ee", "08,10")
    wait_for_port(1518, [4])
    assert_finds(
        hosts.run(build.roceway, "info").stdout,
        r"switch +port [0-9a-f:]+ of leaf\?\[2J, frames of up to 1518 bytes, PFC on priority 4$",
        "MISMATCH +e0 has an MTU of 9000, and its switch port takes frames of at most 1518 bytes$",
    )
    findings = check.replace(hosts=hosts).report()["findings"]
    assert [pick(finding, "kind", "hosts") for finding in findings] == [["switch", ["h1"]]] * 2
    texts = "\n".join(finding["text"] for finding in findings)
    assert "On h1, e0 pauses on priority 3, and its switch port on priority 4" in texts
