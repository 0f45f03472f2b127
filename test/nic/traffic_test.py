"""Jobs on a sound NIC.

The processor is emulated and a job takes seconds to start, so each job shows all that it can.
"""

import pytest

from mpi import marks
from mpi.jobs import TOPICS, run_with_a_stop
from mpi.perftest import run_perftest
from nic.soft_roce import BURSTS, assert_connected, nic_carries, warnings
from support.mpi import assert_says

pytestmark = pytest.mark.limit(300)

ALL_TOPICS = (*TOPICS, "one_sided")


def check_on_nic(mpi, placement, *arguments, mib=0):
    with nic_carries(mpi.hosts, mib):
        mpi.cases(placement, "--light", "--nonzero=nic_bytes_sent", *arguments)


@pytest.mark.limit(400)
def test_all_topics_hold_on_a_nic(mpi):
    check_on_nic(mpi, "1+1", *ALL_TOPICS, mib=100)


@pytest.mark.env(ROCEWAY_EAGER_LIMIT="32k")
def test_threads_and_changing_memory_work_with_and_without_a_cache(mpi):
    """Both ranks send, receive and unmap, one with a registration cache and one without."""
    cases = "registration", "threads", "one_sided_threads.threads_share_one_epoch"
    check_on_nic(mpi, "1+1", "--thread-multiple", "--forbid-userfaultfd=1", *cases, mib=20)


@pytest.mark.env(ROCEWAY_NIC_LIMITS="all", ROCEWAY_REGISTRATION_CACHE="1M")
def test_a_nic_with_every_limit_and_a_small_cache_is_enough(mpi):
    cases = "pinning.small_cache_evicts_the_oldest", "protocols", "stress", "weather.briefly"
    check_on_nic(mpi, "1+1", *cases, mib=20)


# An emulated rank often stands still for a millisecond. Open MPI's event loop polls every 10 ms.
@pytest.mark.env(ROCEWAY_KEEPER_DELAY="50ms", OMPI_MCA_mpi_event_tick_rate=0)
def test_round_trips_make_no_system_call(mpi):
    check_on_nic(mpi, "1+1", "nic_costs.round_trips_make_no_system_call")


# With that delay, no keeper posts receives for a rank that sleeps.
@pytest.mark.env(ROCEWAY_KEEPER_DELAY="1s")
class TestBurstsDrawNoRnrNak:
    @pytest.mark.env(ROCEWAY_SHARED_MEMORY="off")
    def test_from_two_senders(self, mpi):
        check_on_nic(mpi, "2+1", BURSTS)

    @pytest.mark.env(ROCEWAY_NIC_LIMITS="no_srq")
    def test_without_a_shared_queue(self, mpi):
        check_on_nic(mpi, "1+1", BURSTS)


@pytest.mark.hosts(hosts=3)
@pytest.mark.env(ROCEWAY_LOG_LEVEL="info")
@pytest.mark.limit(600)
def test_hosts_with_and_without_a_nic_share_a_job(mpi, hosts):
    cases = (
        "collectives.alltoallv_mixes_protocols",
        "one_sided.accumulates_of_all_ranks_are_atomic_and_applied_once",
    )
    with nic_carries(hosts, mib=1):
        job = mpi.start_cases("2+2+2", "--light", "--nonzero=sends_shared_memory", *cases).wait()
    assert_connected(job, "h1", "h2", r"eth0 \(.*; rxe0 port 1")
    assert_connected(job, "h2", "h3", r"test3 \(10.78.0.1 to 10.78.0.3:\d+\)")
    assert_connected(job, "h3", "h1", r"e0 \(10.78.0.3 to 10.78.0.1:\d+\)")
    assert warnings(job) == []


# The first variable has libibverbs call ibv_fork_init(), as another library might.
@pytest.mark.env(RDMAV_FORK_SAFE=1, ROCEWAY_EAGER_LIMIT="32k")
@pytest.mark.slow
def test_a_rank_with_registered_memory_may_fork(mpi):
    check_on_nic(mpi, "1+1", "fork", mib=1)


@pytest.mark.slow
@pytest.mark.limit(120)
def test_a_nic_delivers_while_the_sender_computes(mpi):
    check_on_nic(mpi, "1+1", "--pause=5", "absence.accepted_sends_arrive_while_the_sender_computes")


@pytest.mark.slow
@marks.impatient
@pytest.mark.limit(120)
def test_a_stopped_rank_behind_a_nic_is_named_and_waited_for(mpi, hosts):
    with nic_carries(hosts, mib=1):
        job = run_with_a_stop(mpi, 5, "--nonzero=peers_stopped")
    assert_says(job, r"\bh2\b", "stopped")


@pytest.mark.slow
@pytest.mark.env(UCX_TLS="roceway")  # Shared memory would take the two hosts for one.
@pytest.mark.limit(120)
@pytest.mark.parametrize(
    ("size", "mib", "variables"),
    [
        pytest.param(262_144, 10, {}, id="rendezvous"),
        pytest.param(60_000, 2, {"UCX_ZCOPY_THRESH": "1k", "UCX_RNDV_THRESH": "inf"}, id="zcopy"),
    ],
)
def test_a_ucx_program_uses_the_nic(hosts, build, size, mib, variables):
    options = "-t", "tag_bw", "-s", size, "-n", 40, "-w", 2
    with nic_carries(hosts, mib):
        run_perftest(hosts.with_env(**variables), build, *options)


@pytest.mark.slow
@pytest.mark.env(ROCEWAY_SHARED_MEMORY="off")
@pytest.mark.limit(900)
def test_ranks_contend_for_windows_over_a_nic(mpi):
    check_on_nic(mpi, "2+2", "one_sided_contention", mib=1)


@pytest.mark.slow
@pytest.mark.env(ROCEWAY_ENDPOINTS="rc")
@pytest.mark.limit(400)
def test_a_nics_rc_alone_carries_everything(mpi):
    check_on_nic(mpi, "1+1", "--zero=datagrams_sent", *ALL_TOPICS, mib=100)


@pytest.mark.slow
@pytest.mark.env(ROCEWAY_ENDPOINTS="ud")
@pytest.mark.limit(900)
def test_a_nics_ud_alone_carries_everything(mpi):
    check_on_nic(mpi, "1+1", "--zero=rc_connections", *ALL_TOPICS, mib=100)


@pytest.mark.slow
@pytest.mark.env(ROCEWAY_RC_PEERS=1)
@pytest.mark.limit(900)
def test_one_rc_peer_at_a_time_is_enough_on_a_nic(mpi):
    topics = [topic for topic in ALL_TOPICS if topic != "protocols"]
    check_on_nic(mpi, "2+2", "--nonzero=rc_connections", *topics, mib=20)
