"""Ranks that compute, are stopped, or have left."""

import signal

import pytest

from mpi import marks
from mpi.jobs import run_with_a_stop
from support.mpi import assert_says, messages

pytestmark = marks.with_address


@pytest.fixture
def pause(brief):
    """Seconds that are well past the peer timeout of `watchful`."""
    return 8 if brief else 60


@pytest.fixture
def watchful(mpi, brief):
    return mpi.with_env(ROCEWAY_PEER_TIMEOUT="3s") if brief else mpi


@pytest.mark.parametrize(
    "placement",
    [
        pytest.param("1+1", id="network"),
        pytest.param("1+1", id="loss", marks=[marks.lossy, pytest.mark.limit(90)]),
        pytest.param("2", id="shared_memory"),
    ],
)
def test_sends_arrive_though_the_sender_finalizes(mpi, placement):
    mpi.cases(placement, "absence.accepted_sends_arrive_though_the_sender_finalizes")


@pytest.mark.quick
@pytest.mark.aside
@pytest.mark.limit(150, sanitized=98, quick=98)
@marks.every_flavour
class TestALongPause:
    @pytest.mark.parametrize(
        "placement",
        [
            pytest.param("1+1", id="network"),
            pytest.param("1+1", id="loss", marks=marks.lossy),
            pytest.param("2", id="shared_memory"),
        ],
    )
    def test_sends_arrive_while_the_sender_computes(self, watchful, pause, placement):
        case = "absence.accepted_sends_arrive_while_the_sender_computes"
        watchful.cases(placement, f"--pause={pause}", case)

    def test_a_receiver_that_computes_is_not_dead(self, watchful, pause):
        watchful.cases("1+1", f"--pause={pause}", "absence.receiver_that_computes_is_not_dead")

    def test_a_stopped_rank_is_named_and_waited_for(self, watchful, pause):
        job = run_with_a_stop(watchful, pause, "--nonzero=peers_stopped")
        if watchful.stock:
            assert messages(job) == []
        else:
            assert_says(job, r"\bh2\b", "stopped")

    def test_a_job_that_is_stopped_as_a_whole_goes_on_in_silence(self, watchful, pause):
        assert messages(run_with_a_stop(watchful, pause, both=True)) == []


@pytest.mark.quick
@pytest.mark.aside
@marks.impatient
@marks.yielding
# The children share the slots of their parents.
@pytest.mark.env(
    OMPI_MCA_rmaps_base_oversubscribe=1, PRTE_MCA_rmaps_default_mapping_policy="node:oversubscribe"
)
@pytest.mark.limit(120)
def test_parents_outlive_the_children_that_they_spawn(mpi):
    job = mpi.start_cases("1+1", "--pause=6", "spawn").wait(status=None)
    assert messages(job) == []
    assert "failed:" not in job.output
    # mpirun also ends with the signal of a rank, but then it says so.
    assert "exited on signal" not in job.output
    # That of Open MPI 5.0.7 crashes now and then.
    if job.status in (128 + signal.SIGABRT, 128 + signal.SIGSEGV) and not mpi.is_open_mpi_4():
        pytest.skip("the mpirun of Open MPI 5 has crashed")
    assert job.status == 0
