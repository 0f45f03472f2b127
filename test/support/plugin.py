"""The fixtures. pyproject.toml has pytest load this."""

import dataclasses
import fcntl
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support.google_tests", "support.hosts", "support.machine")
pytest.register_assert_rewrite("support.mpi", "support.network")

from support import builds  # noqa: E402
from support.hosts import LAB, Lab  # noqa: E402
from support.machine import ROOT, Machine  # noqa: E402
from support.mpi import Mpi  # noqa: E402
from support.once import SCRATCH  # noqa: E402

pytest_plugins = ["support.selection", "support.summary"]

# The options of contrib/lab/hosts.
HOST_OPTIONS = {"HOSTS", "RAILS", "MTU", "IPV6_ONLY", "NO_OFFLOAD", "CLEAN_ENV"}
HOST_OPTIONS |= {"LOSS", "CORRUPTION", "DUPLICATION", "REORDERING"}
# The caller's variables that reach a test's commands.
INHERITED = re.compile(r"(LD_LIBRARY_|PKG_CONFIG_)?PATH|HOME|USER|LANG|XDG_CACHE_HOME|\w+_proxy")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        # It is not under /tmp, as the guest and other Debians do not share that.
        (ROOT / "build/scratch").mkdir(parents=True, exist_ok=True)
        os.environ[SCRATCH] = scratch = tempfile.mkdtemp(dir=ROOT / "build/scratch")
        os.chmod(scratch, 0o755)
        config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))


def marked(request, name):
    """The keywords of a test's markers of one name. The nearest marker wins."""
    markers = reversed(list(request.node.iter_markers(name)))
    return {key: value for marker in markers for key, value in marker.kwargs.items()}


@pytest.fixture
def build(request):
    """A build of Roceway. The test runs once for each that its marker `builds` names."""
    return builds.prepare(request.param, request.config)


@pytest.fixture
def folder():
    """An empty folder, in which the test's commands start."""
    path = Path(tempfile.mkdtemp(dir=os.environ[SCRATCH]))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def local(request, folder):
    """This machine. Tests expect the default settings, and hosts of their own choosing."""
    env = {name: value for name, value in os.environ.items() if INHERITED.fullmatch(name)}
    env["PATH"] += ":/usr/sbin:/sbin"
    machine = Machine(folder, env).with_env(**marked(request, "env"))
    yield machine
    for process in list(machine.processes):
        process.stop()


@pytest.fixture
def system(local, build):
    """This machine as the build needs it: with its libraries, or inside its Debian."""
    return dataclasses.replace(local, prefix=build.wrapper).with_env(**build.env)


@pytest.fixture
def processors(request, build):
    """A lock that the `aside` tests on test hosts share, as several keep two cores busy."""
    with Path(os.environ[SCRATCH], "processors.lock").open("a") as lock:
        if request.node.get_closest_marker("aside"):
            fcntl.flock(lock, fcntl.LOCK_SH)
        yield lock


@pytest.fixture
def alone(processors):
    """Keeps the `aside` tests away from a test whose verdict depends on speeds."""
    fcntl.flock(processors, fcntl.LOCK_EX)


@pytest.fixture
def hosts(request, local, system, build, processors):
    """Test hosts, as the marker `hosts` describes them."""
    options = {name.upper(): int(value) for name, value in marked(request, "hosts").items()}
    assert set(options) <= HOST_OPTIONS
    lab = Lab(local, system, LAB / "hosts", options)
    # A command that enters the hosts gets their mounts, but not what setarch set for their maker.
    wrapper = system.prefix if build.sanitizer else ()
    yield dataclasses.replace(lab.hosts, prefix=(*lab.hosts.prefix, *wrapper))
    lab.close()


@pytest.fixture
def mpi(request, hosts, build):
    """Starts MPI jobs on the test hosts."""
    stock = request.config.option.stock
    return Mpi(hosts, build, stock).with_env(**(STOCK if stock else {}), **sanitizing(build))


STOCK = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "tcp,vader,self",
    "OMPI_MCA_osc": "pt2pt,sm",
    # With RDMA, ob1 writes a truncated message past its receive buffer.
    "OMPI_MCA_btl_tcp_flags": "send,inplace",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
}


def sanitizing(build):
    """The variables that a sanitizer needs in an MPI job."""
    return {
        None: {},
        "address": {
            # Open MPI's handlers would take the place of the report on a wild pointer. GCC 12's
            # runtime now and then misjudges a loaded library's thread-local block, and crashes.
            "ASAN_OPTIONS": "handle_segv=2:handle_sigbus=2:intercept_tls_get_addr=0",
            "LSAN_OPTIONS": f"suppressions='{ROOT}/test/mpi/leaks.supp':print_suppressions=0",
            # Open MPI 5's han leaks, over its own transports too.
            "OMPI_MCA_coll": "^han",
        },
        # A suppressed library that locks or unlocks in a tail call is seen to do only one of them.
        "thread": {
            "TSAN_OPTIONS": f"suppressions='{ROOT}/test/mpi/races.supp'"
            ":report_mutex_bugs=0:halt_on_error=1",
        },
    }[build.sanitizer]
