"""coll/roceway, beyond the topic collectives, which runs with the other topics."""

import pytest

from mpi import marks
from mpi.jobs import assert_passes_in_silence, by_rank


@pytest.mark.quick
@marks.every_flavour
@pytest.mark.hosts(hosts=3)
@pytest.mark.limit(120, sanitized=240, quick=90)
def test_schedules_fit_uneven_hosts(mpi):
    # The ranks fill one host after another. Open MPI 5 fails to deal them out to unequal hosts.
    job = mpi.start_cases("3+1+2", "--light", "scheduled", through=("--map-by", "slot"))
    assert_passes_in_silence(job)


@pytest.mark.quick
@marks.every_threaded_build
@pytest.mark.limit(120, sanitized=240, quick=90)
def test_threads_run_schedules_at_once(mpi):
    mpi.cases("2+1", "--light", "--thread-multiple", "scheduled_threads")


@pytest.mark.limit(120)
def test_schedules_fit_two_hosts(mpi):
    mpi.cases("1+1", "scheduled")


@pytest.mark.limit(120)
def test_schedules_fit_one_host(mpi):
    mpi.cases("3", "--light", "scheduled")


@pytest.mark.hosts(mtu=1500, loss=20, reordering=20)
@pytest.mark.limit(240)
def test_schedules_stay_right_under_loss(mpi):
    mpi.cases("2+2", "--light", "--nonzero=retransmissions", "scheduled")


@marks.little_credit
@pytest.mark.limit(120)
def test_schedules_complete_without_credit(mpi):
    mpi.cases("2+2", "--light", "scheduled")


@pytest.mark.env(OMPI_MCA_coll="^roceway")
def test_schedules_can_be_turned_off(mpi):
    mpi.cases("1+1", "--light", "--zero=collectives", "collectives")


@marks.roceway_only
def test_schedules_that_one_rank_turns_off_are_off_for_all(mpi):
    """The others would otherwise wait for messages that it never sends."""
    wrapper = by_rank({3: ["env", "OMPI_MCA_coll=^roceway"]})
    mpi.start_cases("2+2", "--light", "--zero=collectives", "collectives", through=wrapper).wait()


def test_a_first_barrier_meets_only_the_ranks_that_it_needs(mpi):
    mpi.cases("3+3", "scheduled_first")


@pytest.mark.hosts(hosts=3)
@pytest.mark.parametrize("priority", [100, 35], ids=["above", "below"])
def test_han_may_step_aside_at_its_first_call(mpi, priority):
    """It does so where each host has one rank."""
    case = "scheduled.a_new_communicator_has_nothing_of_a_freed_one"
    mpi.cases("1+1+1", case, env={"OMPI_MCA_coll_han_priority": priority})
