"""Jobs on networks that are odd, or that change under them."""

import json
import time

import pytest

from mpi import marks
from mpi.jobs import (
    assert_fails_promptly,
    assert_passes_in_silence,
    start_beside_the_launcher,
    stop_weather,
    wait_for_message,
)
from support.machine import wait_for
from support.mpi import assert_says
from support.network import (
    both,
    bytes_sent,
    drop_arrivals,
    heal,
    ip,
    route_through_h3,
    running_links,
    wait_for_traffic,
)

pytestmark = marks.roceway_only

FAILOVER = "lost its path to h. over e0 .*goes on over e1"


def check_traffic(mpi, *counters):
    assert_passes_in_silence(start_beside_the_launcher(mpi, *counters, "weather.briefly"))


def start_traffic(mpi, *counters):
    job = start_beside_the_launcher(mpi, *counters, "weather.until_told_to_stop")
    mpi.hosts.wait_for_cue("ready")
    return job


def add_dead_end(host, name, address):
    """Both ends of its cable are on the one host."""
    ip(
        host,
        f"link add {name} mtu 16000 up type veth peer name {name}-end mtu 16000",
        f"link set {name}-end up",
        f"address add {address} dev {name}",
    )


@pytest.mark.hosts(rails=2)
def test_bridges_and_vpns_that_lead_nowhere_are_passed_over(mpi, hosts):
    for n, host in both(hosts):
        add_dead_end(host, "docker0", "172.17.0.1/16")
        add_dead_end(host, "pods", "10.244.0.1/16")
        add_dead_end(host, "vpn", f"10.8.0.{n}/24")
    check_traffic(mpi, "--zero=dropped_stray")


@pytest.mark.hosts(rails=3)
def test_rails_are_paired_whatever_their_names(mpi, hosts):
    renaming = "e0 down name was0", "e1 down name e0 up", "was0 name e1 up"
    ip(hosts.on("h2"), *(f"link set {change}" for change in renaming))
    wait_for("the links", lambda: all(len(running_links(host)) == 3 for _, host in both(hosts)))
    check_traffic(mpi, "--nonzero=bytes_striped")


@pytest.mark.hosts(hosts=3, rails=3)
def test_a_path_may_cross_a_router(mpi, hosts):
    route_through_h3(hosts)
    check_traffic(mpi)


@pytest.mark.hosts(hosts=3, rails=3)
def test_a_path_may_be_routed_by_its_source(mpi, hosts):
    # The main table sends everything to the launcher's network.
    for n, host in both(hosts):
        ip(host, "route add default via 10.77.2.3", f"rule add from 10.77.{n - 1}.{n} table 7")
    route_through_h3(hosts, "table 7")
    check_traffic(mpi)


@pytest.mark.hosts(rails=3)
@pytest.mark.limit(120)
def test_two_interfaces_in_one_subnet_are_two_rails(mpi, hosts):
    # The kernel's own routes would send everything through e0.
    for n, host in both(hosts):
        ip(host, "address flush dev e1 scope global", f"address add 10.77.0.10{n}/24 dev e1")
    job = start_traffic(mpi)
    wait_for_traffic(hosts, "e1")
    drop_arrivals(hosts.on("h2"), "e0")
    wait_for_message(job, FAILOVER)
    stop_weather(job)


@pytest.mark.hosts(rails=2, no_offload=True)
@pytest.mark.limit(120)
def test_the_mtu_is_lowered_behind_a_narrow_switch(mpi, hosts):
    drop_arrivals(hosts.on("h2"), "e0", "meta length > 1500")
    job = start_beside_the_launcher(mpi, "--nonzero=mtu_reductions", "weather.until_told_to_stop")
    wait_for_message(job, "lowered the MTU .* over e0 .* from 8832 to 1408")
    stop_weather(job)


@pytest.mark.hosts(rails=2, no_offload=True)
@pytest.mark.limit(120)
def test_the_mtu_is_lowered_as_a_path_narrows(mpi, hosts):
    job = start_traffic(mpi, "--nonzero=mtu_reductions")
    drop_arrivals(hosts.on("h2"), "e0", "meta length > 2500")
    wait_for_message(job, "lowered the MTU .* over e0 .* from 8832 to 2048")
    wait_for_traffic(hosts, "e0")
    stop_weather(job)


def rails_in_stat(hosts, build):
    stat = json.loads(hosts.run(build.roceway, "stat", "--json", "--interval", "50ms").stdout)
    rails = [rail for job in stat["jobs"] for rail in job["rails"]]
    return sorted((rail["name"], rail["state"]) for rail in rails if rail["bytes"] > 0)


@pytest.mark.hosts(rails=3)
@pytest.mark.limit(120)
@pytest.mark.parametrize(
    "endpoints",
    [
        pytest.param(None, id="default"),
        pytest.param("ud", id="ud_over_ipv6", marks=pytest.mark.hosts(ipv6_only=True)),
    ],
)
def test_rails_fail_and_heal(mpi, hosts, build, endpoints):
    h2 = hosts.on("h2")
    # Between equal rails the first round trips decide, and on UD a rank that chose e1 would never
    # miss e0.
    for _, host in both(hosts):
        ip(host, "link set e1 mtu 4200")
    counters = "--nonzero=failovers", "--nonzero=recoveries"
    job = start_traffic(mpi.with_env(ROCEWAY_ENDPOINTS=endpoints), *counters)

    drop_arrivals(h2, "e0")
    wait_for_message(job, FAILOVER)
    wait_for_traffic(hosts, "e1")
    states = [("e0", "down"), ("e1", "up")]
    wait_for("roceway stat to show it", lambda: rails_in_stat(hosts, build) == states)

    heal(h2, "e0")
    wait_for_message(job, "has its path to h. over e0 .* back")
    ip(h2, "link set e1 down")
    wait_for_traffic(hosts, "e0")
    stop_weather(job)


@pytest.mark.hosts(rails=3)
@marks.small_socket_buffer
@pytest.mark.limit(120)
def test_an_interface_that_sticks_does_not_hold_up_the_others(mpi, hosts):
    job = start_traffic(mpi, "--nonzero=failovers")
    # It keeps its packets, and with them the socket's send buffer.
    hosts.run(
        "tc", "-batch", "-", stdin="qdisc add dev e0 root tbf rate 8bit burst 128k limit 100m\n"
    )
    wait_for_message(job, FAILOVER)
    wait_for_traffic(hosts, "e1")
    stop_weather(job)


@pytest.mark.hosts(rails=2)
@pytest.mark.limit(120)
def test_the_only_rail_may_be_silent_for_two_seconds(mpi, hosts):
    job = start_traffic(mpi)
    drop_arrivals(hosts.on("h2"), "e0")
    time.sleep(2)
    heal(hosts.on("h2"), "e0")
    wait_for_traffic(hosts, "e0")
    stop_weather(job)


@pytest.mark.hosts(rails=3)
@marks.impatient
@pytest.mark.limit(120)
def test_the_job_ends_when_no_rail_is_left(mpi, hosts):
    job = start_traffic(mpi)
    drop_arrivals(hosts.on("h2"), "e0")
    wait_for_message(job, "lost its path to h. over e0")
    drop_arrivals(hosts.on("h2"), "e1")
    assert_fails_promptly(job)
    assert_says(
        job,
        r"has lost h.: the host has not answered.* e0 \([^)]*\): it has stopped answering",
        r"has lost h.: .* e1 \([^)]*\): it has stopped answering",
    )


@pytest.mark.hosts(rails=2)
@pytest.mark.parametrize("rails", ["10.77.1.0/24", "^E[0]"], ids=["subnet", "excluding_pattern"])
def test_the_setting_chooses_the_rails(mpi, hosts, rails):
    mpi.cases("1+1", "weather.briefly", env={"ROCEWAY_RAILS": rails})
    assert bytes_sent(hosts, "e1") >= 4_000_000
    assert bytes_sent(hosts, "e0") < 1_000_000
