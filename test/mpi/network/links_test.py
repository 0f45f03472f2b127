"""Links and sockets of several kinds."""

import pytest

from mpi import marks
from mpi.jobs import TOPICS

pytestmark = pytest.mark.limit(90)


def check_topics(mpi, *counters):
    mpi.cases("1+1", "--light", *TOPICS, *counters)


@pytest.mark.hosts(mtu=1500)
def test_small_frames_leave_in_batches(mpi):
    check_topics(mpi, "--nonzero=segmented_sends")


@pytest.mark.hosts(ipv6_only=True)
def test_ipv6_alone_is_enough(mpi):
    check_topics(mpi)


@pytest.mark.hosts(no_offload=True)
def test_a_device_without_offloads_keeps_the_icrc_right(mpi):
    check_topics(mpi, "--zero=dropped_icrc")


@pytest.mark.env(ROCEWAY_OFFLOAD="off")
def test_offload_can_be_turned_off(mpi):
    check_topics(mpi, "--zero=segmented_sends")


@pytest.mark.env(ROCEWAY_BATCHING="off")
def test_batching_can_be_turned_off(mpi):
    check_topics(mpi, "--zero=sends_batched")


@marks.small_socket_buffer
def test_a_small_socket_buffer_is_enough(mpi):
    check_topics(mpi)


@pytest.mark.limit(60)
def test_pages_are_copied_where_vmsplice_is_forbidden(mpi):
    counters = "--zero=spliced_sends", "--nonzero=segmented_sends"
    mpi.cases("1+1", "--forbid-vmsplice", *counters, "sizes")


@pytest.mark.hosts(mtu=1500)
@marks.small_socket_buffer
def test_messages_cost_no_more_than_planned_on_plain_ethernet(mpi):
    mpi.cases("1+1", "costs")


@pytest.mark.hosts(hosts=4, mtu=1500)
@marks.small_socket_buffer
@marks.yielding
@pytest.mark.limit(180)
def test_a_crowd_gets_by_on_plain_ethernet(mpi):
    mpi.cases("8+8+8+8", "--light", "collectives")


@pytest.mark.hosts(hosts=3)
@pytest.mark.limit(120)
def test_three_hosts_share_a_bridge(mpi):
    mpi.cases("1+1+1", "--light", "collectives", "stress")
