"""The topics of mpi_cases, on each kind of placement and with threads."""

import pytest

from mpi import marks
from mpi.jobs import TOPICS
from support.builds import FLAVOURS


@pytest.mark.quick
@pytest.mark.builds(*FLAVOURS, "ucx-*")
@pytest.mark.limit(180, sanitized=240, quick=90)
def test_all_topics_hold_over_the_network(mpi, light):
    mpi.cases("1+1", *light, *TOPICS, "one_sided")


@pytest.mark.quick
@pytest.mark.builds(*FLAVOURS, "ucx-*")
@pytest.mark.limit(180, sanitized=240, quick=90)
def test_all_topics_hold_over_shared_memory(mpi, light):
    mpi.cases("2", *light, "--zero=sends_network", *TOPICS, "one_sided")


@pytest.mark.builds("plain", "debian-13")
@pytest.mark.limit(180)
def test_all_topics_hold_over_both_at_once(mpi):
    mpi.cases("2+2", "--light", *TOPICS, "one_sided")


@pytest.mark.quick
@marks.every_threaded_build
@marks.yielding
@pytest.mark.limit(120)
@pytest.mark.parametrize("placement", ["1+1", "2"], ids=["network", "shared_memory"])
def test_threads_communicate_at_once(mpi, light, placement):
    mpi.cases(placement, "--thread-multiple", *light, "threads", "stress")


@pytest.mark.quick
@marks.every_threaded_build
def test_cancelling_works_with_threads(mpi):
    mpi.cases("1+1", "--thread-multiple", "cancel", "persistent")


@pytest.mark.quick
@marks.with_address
@marks.little_credit
def test_cancelling_works_without_credit(mpi):
    mpi.cases("1+1", "cancel")
