import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("mpi.jobs", "nic.soft_roce", "support.guest")

from support.guest import guest, shared_guest  # noqa: E402, F401
from support.hosts import Lab  # noqa: E402
from support.plugin import marked  # noqa: E402


@pytest.fixture
def hosts(request, guest):  # noqa: F811
    """The test hosts of test/nic/hosts, in the guest. The marker `hosts` may ask for a third."""
    options = {name.upper(): value for name, value in marked(request, "hosts").items()}
    assert set(options) <= {"HOSTS"}
    lab = Lab(guest, guest, Path(__file__).with_name("hosts"), options)
    maker = guest.processes[0]
    yield lab.hosts.with_env(OMPI_MCA_mpi_yield_when_idle=1)
    lab.close()
    assert maker.status == 128 + signal.SIGKILL, "the guest's network was not restored"
