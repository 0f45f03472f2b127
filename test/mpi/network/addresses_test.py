"""Jobs on hosts whose right address is not the obvious one."""

import pytest

from mpi import marks
from mpi.jobs import (
    YIELD,
    assert_passes_in_silence,
    start_beside_the_launcher,
    stop_weather,
    wait_for_message,
)
from support.mpi import assert_says, messages
from support.network import (
    add_equal_bridges,
    both,
    bytes_sent,
    drop_arrivals,
    enable_forwarding,
    ip,
    nft,
    route_through_h3,
    wait_for_traffic,
)

pytestmark = marks.roceway_only


@pytest.mark.hosts(mtu=1500)
@pytest.mark.env(OMPI_MCA_oob_tcp_if_include="e0")
@pytest.mark.limit(120)
def test_the_link_is_found_among_dozens_of_bridges(mpi, hosts):
    add_equal_bridges(hosts, 30)
    assert_passes_in_silence(mpi.start_cases("1+1", "weather.briefly", through=YIELD))


@pytest.mark.hosts(ipv6_only=True)
@pytest.mark.limit(120)
def test_the_address_is_found_among_dozens_of_ipv6_ones(mpi, hosts):
    """The kernel lists the oldest last, and that is the only one in a subnet of the other host."""
    for n, host in both(hosts):
        ip(host, *(f"address add fd0{n}:{subnet}::1/64 dev e0 nodad" for subnet in range(1, 41)))
        host.run("ip", "-6", "route", "add", "unreachable", "default")
    assert_passes_in_silence(mpi.start_cases("1+1", "weather.briefly", through=YIELD))


@pytest.mark.hosts(hosts=3, rails=3)
@pytest.mark.limit(120)
def test_a_routed_fabric_is_preferred_to_a_slow_lan(mpi, hosts):
    """e0 is the LAN, and h3 routes between the hosts' subnets on e1. Both report the same speed."""
    router = hosts.on("h3")
    enable_forwarding(router)
    for n, host in both(hosts):
        ip(router, f"address add 10.80.{n}.254/24 dev e1")
        ip(
            host,
            "address flush dev e1",
            f"address add 10.80.{n}.1/24 dev e1",
            f"route add 10.80.0.0/16 via 10.80.{n}.254",
        )
        shaper = "qdisc add dev e0 root tbf rate 20mbit burst 64k limit 512k\n"
        host.run("tc", "-batch", "-", stdin=shaper)
    assert_passes_in_silence(start_beside_the_launcher(mpi, "weather.briefly"))
    assert bytes_sent(hosts, "e1") > 5 * bytes_sent(hosts, "e0")


@pytest.mark.hosts(rails=3)
@pytest.mark.env(ROCEWAY_LOG_LEVEL="info")
@pytest.mark.parametrize(
    ("route_options", "mtu"),
    [
        pytest.param("", 1408, id="mtu_of_the_links", marks=pytest.mark.hosts(mtu=1500)),
        pytest.param("mtu 2500", 2048, id="mtu_of_the_route"),
    ],
)
def test_the_only_address_may_be_on_lo(mpi, hosts, route_options, mtu):
    """e0 and e1 are the members of its route."""
    for n, host in both(hosts):
        for link in ("e0", "e1"):
            ip(host, f"address flush dev {link}", f"address add fe80::{n}/64 dev {link} nodad")
        hops = " ".join(f"nexthop via inet6 fe80::{3 - n} dev {link}" for link in ("e0", "e1"))
        ip(
            host,
            f"address add 10.82.0.{n}/32 dev lo",
            f"route add 10.82.0.0/16 src 10.82.0.{n} {route_options} {hops}",
        )
    counters = "--zero=mtu_reductions", "--zero=send_errors"
    job = start_beside_the_launcher(mpi, *counters, "weather.briefly").wait()
    assert_says(job, f"connected to h. over lo .* with an MTU of {mtu}")


@pytest.mark.hosts(rails=3)
@pytest.mark.limit(120)
def test_a_link_that_comes_up_late_is_used(mpi, hosts):
    for _, host in both(hosts):
        ip(host, "address flush dev e1", "link set e1 down")
    job = start_beside_the_launcher(mpi, "weather.until_told_to_stop")
    hosts.wait_for_cue("ready")
    for n, host in both(hosts):
        ip(host, "link set e1 up", f"address add 10.77.1.{n}/24 dev e1")
    wait_for_traffic(hosts, "e1")
    drop_arrivals(hosts.on("h2"), "e0")
    wait_for_message(job, "lost its path to h. over e0 .*goes on over e1")
    stop_weather(job)


@pytest.mark.hosts(hosts=3, rails=3)
@marks.impatient
def test_a_router_that_translates_addresses_is_named(mpi, hosts):
    chain = "type nat hook postrouting priority 100; oifname { e0, e1 } masquerade;"
    nft(hosts.on("h3"), f"table ip nat {{ chain departure {{ {chain} }}; }}")
    route_through_h3(hosts)
    job = start_beside_the_launcher(mpi, "weather.briefly").wait("failure")
    assert_says(job, "addresses are translated .* from 10.77.[01].[12] arrive from 10.77.[01].3")
    assert [message for message in messages(job) if "firewall" in message] == []
