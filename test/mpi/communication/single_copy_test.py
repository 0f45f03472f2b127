"""Shared memory where one rank may not read another's. Each rank may say that it was refused."""

import pytest

from mpi import marks
from mpi.jobs import TOPICS

WITHOUT_READS = ("--light", "--zero=sends_read", *TOPICS)


@pytest.mark.env(ROCEWAY_SINGLE_COPY="off")
@pytest.mark.limit(90)
def test_single_copies_can_be_turned_off(mpi):
    mpi.cases("2", *WITHOUT_READS, "--no-single-copy")


@pytest.mark.limit(90)
def test_a_container_may_forbid_single_copies(mpi):
    mpi.start_cases("2", *WITHOUT_READS, "--forbid-readv", "--forbid-writev").wait()


@marks.with_address
@pytest.mark.limit(90, sanitized=120)
def test_a_refusal_may_come_with_the_first_read(mpi, build):
    """UCX tries process_vm_writev when it starts, so it does not foresee this refusal."""
    if build.sanitizer:
        work = "--light", "protocols", "stress"
    else:
        work = *WITHOUT_READS, "--nonzero=single_copy_refusals"
    mpi.start_cases("2", "--forbid-readv", *work).wait()
