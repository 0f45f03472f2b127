"""Makes, spoils and watches the guest's NICs, and starts jobs on them."""

import contextlib

from mpi.jobs import by_rank
from support.machine import wait_for
from support.mpi import assert_says, messages
from support.network import ip

# The shortest case that sends between hosts.
BRIEF = "protocols.only_the_network_carries_packets"
BURSTS = "nic_costs.bursts_to_a_slow_receiver_draw_no_rnr_nak"
# The subnets of add_nics.
ADDED_RAILS = "10.80.0.0/14"
FAILOVER = "lost its path .* over test-1 .*test1 port 1.*goes on over test-2 .*test2 port 1"


def packets_received(hosts, device):
    """The count is the kernel's, so it does not rest on Roceway's word."""
    counter = f"/sys/class/infiniband/{device}/ports/1/hw_counters/rcvd_pkts"
    return int(hosts.run("cat", counter).stdout)


@contextlib.contextmanager
def nic_carries(hosts, mib):
    """Asserts that rxe0 receives so much meanwhile. A packet has at most 4 KiB."""
    before = packets_received(hosts, "rxe0")
    yield
    assert packets_received(hosts, "rxe0") - before >= mib * 256


def wait_for_traffic(hosts, device):
    __tracebackhide__ = True
    goal = packets_received(hosts, device) + 600
    wait_for(f"traffic through {device}", lambda: packets_received(hosts, device) >= goal)


def add_interface(hosts, name, *addresses):
    additions = (f"address add {address}/24 dev {name}" for address in addresses)
    ip(hosts, f"link add {name} mtu 9000 up type dummy", *additions)


def add_nic(hosts, device, interface):
    hosts.run("rdma", "link", "add", device, "type", "rxe", "netdev", interface)


def add_nics(hosts):
    """Adds the NICs test1 and test2, on the interfaces test-1 and test-2."""
    for n in (1, 2):
        add_interface(hosts, f"test-{n}", f"10.8{n}.0.1")
        add_nic(hosts, f"test{n}", f"test-{n}")


def forbid_nics(hosts):
    """As in a container that was given the files, and not the right to use them."""
    hosts.run("mount", "-n", "--bind", "-o", "nodev", "/dev/infiniband", "/dev/infiniband")


def stand_in(build, profile):
    """The variables that put a profile of test/device/verbs/stand_in in front of the NICs."""
    return [f"STAND_IN={profile}", f"LD_PRELOAD={build.folder}/test/nic/.libs/stand_in.so"]


def start_on_stand_ins(mpi, profiles, *arguments):
    """Starts a rank on each of two hosts, each with its own of two profiles."""
    wrappers = {rank: ["env", *stand_in(mpi.build, name)] for rank, name in enumerate(profiles)}
    return mpi.start_cases("1+1", *arguments, through=by_rank(wrappers))


def warnings(job):
    return [message for message in messages(job) if message.startswith("roceway: warning")]


def assert_connected(job, host, peer, path):
    __tracebackhide__ = True
    assert_says(job, f"{host} is connected to {peer} over {path}")
