"""Very many messages, and very large ones."""

import pytest

from mpi import marks
from mpi.jobs import require_memory


@pytest.mark.limit(120)
def test_a_sender_that_runs_ahead_takes_bounded_memory(mpi):
    mpi.cases("2+2", "pressure.receiver_holds_a_bounded_payload")


@pytest.mark.limit(120)
def test_large_sends_that_run_ahead_leave_their_payload_behind(mpi):
    mpi.cases("2+2", "pressure.receiver_holds_no_payload_of_large_sends")


@pytest.mark.limit(180)
@pytest.mark.parametrize("placement", ["1+1", "2"], ids=["network", "shared_memory"])
def test_a_million_pending_sends_do_not_block_the_last(mpi, placement):
    require_memory(mpi.hosts, 3)
    mpi.cases(placement, "pressure.million_pending_sends_do_not_block_the_last")


def test_freed_requests_do_not_pile_up(mpi):
    mpi.cases("1+1", "pressure.freed_requests_do_not_pile_up")


@pytest.mark.limit(60, sanitized=120)
@pytest.mark.parametrize(
    "placement",
    [
        pytest.param("1+1", id="network", marks=marks.with_address),
        pytest.param("2", id="shared_memory"),
    ],
)
def test_small_sends_complete_without_credit(mpi, placement):
    mpi.cases(placement, "pressure.small_sends_head_to_head_complete_without_credit")


@marks.small_socket_buffer
@pytest.mark.limit(180)
def test_32_ranks_may_send_to_one(mpi):
    mpi.cases("1+32", "incast")


@pytest.mark.limit(180)
@pytest.mark.parametrize(
    ("placement", "case", "gib"),
    [
        pytest.param("1+1", "huge.read_past_4_gib", 6, id="network_read"),
        pytest.param("1+1", "huge.pipeline_past_2_gib", 4, id="network_pipeline"),
        pytest.param("2", "huge.read_past_2_gib", 4, id="shared_memory_read"),
        pytest.param("2", "huge.pipeline_past_4_gib", 6, id="shared_memory_pipeline"),
        pytest.param("1+1", "scheduled_huge", 6, id="collectives"),
    ],
)
def test_huge_messages_arrive(mpi, placement, case, gib):
    require_memory(mpi.hosts, gib)
    mpi.cases(placement, case)
