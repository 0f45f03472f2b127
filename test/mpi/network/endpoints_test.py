"""RC and UD endpoints, and the change from one to the other."""

import pytest

from mpi import marks
from mpi.jobs import TOPICS

EVERYTHING = ("--light", *TOPICS, "one_sided")


@pytest.mark.env(ROCEWAY_ENDPOINTS="rc", ROCEWAY_EARLY_WRAP="on")
@pytest.mark.limit(90)
def test_rc_alone_carries_everything(mpi):
    mpi.cases("1+1", "--zero=datagrams_sent", *EVERYTHING)


@pytest.mark.env(ROCEWAY_ENDPOINTS="ud")
@pytest.mark.limit(90)
def test_ud_alone_carries_everything(mpi):
    mpi.cases("1+1", "--zero=rc_connections", *EVERYTHING)


@pytest.mark.env(ROCEWAY_ENDPOINTS="UD")
@marks.lossy
@pytest.mark.limit(180)
def test_ud_repairs_loss(mpi):
    mpi.cases("1+1", "--light", "--nonzero=retransmissions", "modes", "stress", "weather.briefly")


@pytest.mark.hosts(hosts=4)
@pytest.mark.env(ROCEWAY_RC_PEERS=1)
@pytest.mark.limit(180)
def test_one_rc_peer_at_a_time_is_enough(mpi):
    mpi.cases("1+1+1+1", *EVERYTHING)


@pytest.mark.hosts(hosts=8)
@pytest.mark.limit(300)
def test_64_ranks_fetch_only_the_addresses_that_they_use(mpi):
    cases = "crowd.only_addresses_in_use_are_fetched", "crowd.alltoall_and_allreduce"
    mpi.cases("8+8+8+8+8+8+8+8", "--nonzero=datagrams_sent", *cases)
