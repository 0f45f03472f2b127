"""osc/roceway, beyond the topic one_sided, which runs with the other topics."""

from pathlib import Path

import pytest

from mpi import marks
from mpi.jobs import OUTLIVING_SHELL, assert_fails_promptly
from support.mpi import assert_says

EVERYTHING = ("--light", "one_sided", "one_sided_contention")
DIED = "rank 1 of a window has died"
LOST = "and rank 1: .*has lost"


@pytest.mark.limit(120)
def test_windows_on_one_host_need_no_network(mpi):
    mpi.cases("4", "--zero=bytes_sent", *EVERYTHING)


@pytest.mark.limit(90)
def test_neighbours_reach_a_window_without_its_owners_help(mpi):
    mpi.cases("4", "one_sided_neighbours", "one_sided_stopped")


@pytest.mark.hosts(hosts=4, loss=50)
@pytest.mark.limit(300)
def test_windows_on_four_hosts_stay_right_under_loss(mpi):
    mpi.cases("1+1+1+1", "--nonzero=retransmissions", *EVERYTHING)


@pytest.mark.limit(90)
def test_windows_work_where_single_copies_are_refused(mpi):
    options = "--light", "--forbid-readv", "--nonzero=single_copy_refusals"
    mpi.start_cases("2", *options, "one_sided").wait()


@pytest.mark.quick
@marks.every_threaded_build
@marks.yielding
@pytest.mark.limit(180)
def test_threads_share_windows(mpi):
    mpi.cases("2+2", "--light", "--thread-multiple", "one_sided_threads", "one_sided_contention")


@marks.roceway_only
@pytest.mark.parametrize(
    ("placement", "case", "words"),
    [
        pytest.param(placement, case, words, id=case)
        for placement, case, words in [
            ("3", "origin_dies_in_an_accumulate", f"{DIED} in the middle of an accumulate"),
            ("3", "holder_of_a_lock_in_memory_dies", f"{DIED} while this one waits for a lock"),
            ("2+1", "holder_of_a_lock_dies", LOST),
            ("2+1", "holder_of_all_locks_dies", LOST),
            ("1+1", "partner_of_a_fence_dies", LOST),
            ("2", "origin_of_an_epoch_dies", LOST),
        ]
    ],
)
def test_a_death_in_a_window_ends_the_job(mpi, placement, case, words):
    job = mpi.start_cases(placement, f"doomed.{case}", through=OUTLIVING_SHELL)
    assert_fails_promptly(job)
    assert_says(job, words)


@marks.roceway_only
@marks.yielding
def test_open_mpi_chooses_our_windows_only_beside_our_pml(mpi, hosts, build):
    """Among Open MPI's default components, osc/rdma and osc/sm want such windows too."""
    path = hosts.run(build.roceway, "run", "printenv", "OMPI_MCA_mca_base_component_path").stdout
    mpirun = "mpirun", "-np", 2, "-H", "h1:2", "--mca", "mca_base_component_path", path.strip()
    cases = *mpi.cases_program, "--light", "one_sided.fences_separate_rounds"
    hosts.run(
        *mpirun, "--mca", "pml", "roceway", *cases, "one_sided.post_and_start_separate_rounds"
    )
    hosts.run(*mpirun, "--mca", "pml", "ob1", "--mca", "osc", "roceway,sm", *cases, "--stock")


@marks.roceway_only
@pytest.mark.limit(30)
def test_a_datatype_is_flattened_once(mpi, hosts):
    source = Path(__file__).with_name("flattening.c")
    hosts.run("mpicc", "-rdynamic", source, "-o", "flattening", "-ldl")
    mpi.run("1", "./flattening")
