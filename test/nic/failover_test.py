"""NICs and routes that fail under a job."""

import dataclasses

import pytest

from mpi.jobs import by_rank, stop_weather, wait_for_message
from nic.soft_roce import (
    ADDED_RAILS,
    FAILOVER,
    add_interface,
    add_nic,
    add_nics,
    wait_for_traffic,
)
from support.network import ip

pytestmark = pytest.mark.limit(400)


def start_traffic(mpi, *counters, through=()):
    job = mpi.start_cases("1+1", *counters, "weather.until_told_to_stop", through=through)
    mpi.hosts.wait_for_cue("ready")
    return job


@pytest.mark.env(ROCEWAY_RAILS=ADDED_RAILS, ROCEWAY_LOG_LEVEL="info")
def test_nics_fail_and_heal(mpi, hosts):
    """Two NICs and a plain interface. Each NIC loses its address, and the first gets it back."""
    add_nics(hosts)
    add_interface(hosts, "test-3", "10.83.0.1")
    job = start_traffic(mpi, "--nonzero=failovers", "--nonzero=recoveries")
    for device in ("test1", "test2"):
        wait_for_message(job, f"has an RC queue pair .*{device} port 1, GID 1,")

    ip(hosts, "address flush dev test-1 scope global")
    wait_for_message(job, FAILOVER)
    wait_for_traffic(hosts, "test2")

    ip(hosts, "address flush dev test-2 scope global")
    wait_for_message(job, r"has an RC queue pair .* over test-3 \([\d.]+ to [\d.]+:\d+\)")

    # Another address takes the old GID index first.
    ip(hosts, "address add 10.99.0.1/24 dev test-1")
    ip(hosts, "address add 10.81.0.1/24 dev test-1")
    wait_for_message(job, "has its path .* over test-1 .*test1 port 1, GID [2-9],.* back")
    wait_for_traffic(hosts, "test1")
    stop_weather(job)


@pytest.mark.slow
@pytest.mark.env(ROCEWAY_RAILS=ADDED_RAILS)
def test_traffic_leaves_a_nic_whose_link_goes_down(mpi, hosts):
    add_nics(hosts)
    job = start_traffic(mpi, "--nonzero=failovers")
    ip(hosts, "link set test-1 down")  # It keeps its address.
    wait_for_message(job, FAILOVER)
    wait_for_traffic(hosts, "test2")
    stop_weather(job)


def add_nics_behind_a_router(hosts):
    """Gives each host a NIC of its own, and returns the router that lies between the two."""
    ip(hosts, "netns add router")
    router = dataclasses.replace(hosts, prefix=(*hosts.prefix, "ip", "netns", "exec", "router"))
    router.run("sysctl", "-qw", "net.ipv4.ip_forward=1", "net.ipv4.conf.all.proxy_arp=1")
    for n in (1, 2):
        link, leg = f"test-h{n}", f"leg{n}"
        ip(hosts, f"link add {link} mtu 9000 up type veth peer name {leg} netns router mtu 9000")
        settings = f"net.ipv4.conf.{link}"
        hosts.run("sysctl", "-qw", f"{settings}.accept_local=1", f"{settings}.arp_ignore=1")
        ip(hosts, f"address add 10.80.0.{n}/24 dev {link}")
        ip(
            router,
            f"link set {leg} up",
            f"address add 10.80.0.25{n}/32 dev {leg}",
            f"route add 10.80.0.{n} dev {leg}",
        )
        router.run("sysctl", "-qw", f"net.ipv4.neigh.{leg}.proxy_delay=0")
        add_nic(hosts, f"test{n}", link)
    return router


@pytest.mark.slow
def test_queue_pairs_leave_a_spine_that_goes_silent(mpi, hosts):
    """The router's rules stand for an ECMP group, whose members each take half of the ports."""
    router = add_nics_behind_a_router(hosts)
    own_rail = by_rank({rank: ["env", f"ROCEWAY_RAILS=test-h{rank + 1}"] for rank in (0, 1)})
    job = start_traffic(mpi, "--nonzero=replays", through=own_rail)
    wait_for_traffic(hosts, "test2")
    # Whichever ports the queue pairs start with, one of the two silences hits them.
    for ports in ("49152-57343", "57344-65534"):
        ip(router, f"rule add ipproto udp sport {ports} blackhole")
        wait_for_traffic(hosts, "test2")
        wait_for_traffic(hosts, "test1")
        ip(router, f"rule delete ipproto udp sport {ports} blackhole")
    stop_weather(job)
