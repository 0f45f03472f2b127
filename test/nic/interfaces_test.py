"""NICs under VLANs, bonds and IPv6."""

import fnmatch
import re

import pytest

from nic.soft_roce import BRIEF, add_nic, assert_connected, nic_carries
from support.machine import wait_for
from support.mpi import assert_says
from support.network import ip

pytestmark = pytest.mark.limit(120)

PORT = "/sys/class/infiniband/rxe0/ports/1"


def gid_index(hosts, interface, gid_pattern):
    """The index, as text, under which the kernel has an address of an interface, or None."""
    files = [f"{table}/{index}" for table in ("gids", "gid_attrs/ndevs") for index in range(16)]
    # An entry that is not in use cannot be read.
    listing = hosts.run("grep", "--no-messages", ".", *files, cwd=PORT, status=None).stdout
    for index, gid in re.findall(r"^gids/(\d+):(.*)", listing, re.MULTILINE):
        if fnmatch.fnmatch(gid, gid_pattern) and f"ndevs/{index}:{interface}\n" in listing:
            return index
    return None


def check_path(mpi, rails, interface, gid_pattern, mtu):
    index = wait_for(f"a GID of {interface}", lambda: gid_index(mpi.hosts, interface, gid_pattern))
    variables = {"ROCEWAY_RAILS": rails, "ROCEWAY_LOG_LEVEL": "info"}
    with nic_carries(mpi.hosts, mib=2):
        job = mpi.start_cases("1+1", BRIEF, env=variables).wait()
    path = rf"{interface} .*; rxe0 port 1, GID {index}, RoCE v2\) .* MTU of {mtu}"
    assert_connected(job, "h1", "h2", path)


@pytest.mark.slow
def test_a_vlan_gets_its_own_gid_and_mtu(mpi, hosts):
    ip(
        hosts,
        "link add test.7 link eth0 mtu 1500 up type vlan id 7",
        "address add 10.79.0.1/24 dev test.7",
    )
    check_path(mpi, "test.7", "test.7", "*:ffff:0a4f:0001", 1024)


@pytest.mark.slow
def test_an_ipv6_address_gets_its_own_gid(mpi):
    check_path(mpi, "fd77::/64", "eth0", "fd77:*", 4096)


@pytest.mark.slow
@pytest.mark.env(ROCEWAY_RAILS="test.7")
@pytest.mark.limit(200)
def test_a_bond_gets_a_queue_pair_for_each_port(mpi, hosts):
    # Its members lead nowhere, but Soft-RoCE hands the packets of one host over by itself.
    ip(
        hosts,
        "link add test-bond mtu 9000 up type bond mode balance-xor",
        "link add test-a master test-bond type dummy",
        "link add test-b master test-bond type dummy",
        "link add test.7 link test-bond up type vlan id 7",
        "address add 10.79.0.1/24 dev test.7",
    )
    add_nic(hosts, "test1", "test-bond")
    case = "nic_costs.large_puts_get_a_queue_pair_for_each_port"
    mpi.cases("1+1", "--nonzero=bytes_striped", case)


@pytest.mark.slow
@pytest.mark.env(ROCEWAY_PORTS=4791)
def test_a_range_of_only_the_nics_own_port_is_explained(mpi):
    job = mpi.start_cases("1", "self").wait(status=None)
    assert_says(job, "whose NIC has port 4791", "wider range")
