"""Networks that lose, repeat, reorder and corrupt packets."""

import os

import pytest

from mpi import marks
from mpi.jobs import TOPICS
from support.network import both, drop_arrivals

pytestmark = pytest.mark.limit(120)

SOME_TOPICS = ("--light", "sizes", "matching", "stress")
# A user namespace may not alter packets.
MAY_CORRUPT = os.geteuid() == 0


@marks.lossy
@pytest.mark.limit(240)
def test_lost_packets_are_sent_again(mpi):
    mpi.cases("1+1", "--light", "--nonzero=retransmissions", *TOPICS)


@pytest.mark.hosts(duplication=100)
def test_duplicates_are_dropped(mpi):
    mpi.cases("1+1", *SOME_TOPICS, "--nonzero=dropped_duplicate")


@pytest.mark.skipif(not MAY_CORRUPT, reason="only root may corrupt packets")
@pytest.mark.hosts(corruption=30)
def test_corrupt_packets_are_dropped(mpi):
    mpi.cases("1+1", *SOME_TOPICS, "--nonzero=dropped_icrc")


@marks.roceway_only
@pytest.mark.hosts(mtu=4300)
def test_packets_go_alone_where_batches_are_dropped(mpi, hosts):
    # veth carries a batch as one frame, so this passes every packet that is sent alone.
    for _, host in both(hosts):
        drop_arrivals(host, "e0", "meta l4proto udp meta length > 4500")
    mpi.cases("1+1", "--nonzero=retransmissions", "modes")


@pytest.mark.hosts(reordering=100)
def test_packets_may_overtake_each_other(mpi):
    mpi.cases("1+1", *SOME_TOPICS)


@pytest.mark.quick
@marks.with_address
@pytest.mark.hosts(mtu=1500, loss=20, duplication=20, reordering=20)
@pytest.mark.hosts(corruption=20 if MAY_CORRUPT else 0)
@pytest.mark.limit(240)
def test_all_faults_may_come_at_once(mpi):
    mpi.cases("2+2", "--light", "--seed=2", "--nonzero=retransmissions", "collectives", "stress")


@pytest.mark.quick
@marks.with_address
@pytest.mark.env(ROCEWAY_PORTS=4791)
@pytest.mark.limit(60)
def test_stray_packets_do_no_harm(mpi):
    mpi.cases("1+1", "--port=4791", "strays")
