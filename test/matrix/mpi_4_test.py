"""What MPI 4 has added, with a build for Open MPI 5."""

import pytest

from support.machine import ROOT
from support.mpi import assert_says, messages
from support.snmp import datagrams_sent

pytestmark = [pytest.mark.full_matrix, pytest.mark.builds("debian-13"), pytest.mark.limit(120)]


@pytest.fixture
def program(hosts):
    hosts.run("mpicc", ROOT / "test/matrix/mpi_4.c", "-o", "mpi_4")
    return "./mpi_4"


@pytest.mark.parametrize(
    ("mode", "placement"),
    [
        ("sessions", "2+2"),
        ("sessions-beside-world", "2+2"),
        ("session-after-world", "2+2"),
        ("partitioned", "2+2"),
        # With several ranks on a host, Open MPI 5.0.7 now and then hangs as it starts again, over
        # ob1 too.
        ("sessions-twice", "1+1"),
    ],
)
def test_the_right_data_arrives_over_roce(mpi, program, mode, placement):
    job = mpi.run(placement, program, mode)
    assert messages(job) == []
    assert f"{mode}: the right data" in job.output.splitlines()
    assert datagrams_sent(mpi.hosts) >= 10


def test_ulfm_is_refused(mpi, program):
    if "ft_mpi_support:yes" not in mpi.hosts.run("ompi_info", "--parsable").stdout:
        pytest.skip("this Open MPI was built without ULFM")
    job = mpi.run("1+1", "--with-ft", "ulfm", program, "partitioned", status="failure")
    assert len(messages(job)) == 1
    assert_says(job, "ULFM", "with-ft")
