"""Which tests a run takes, and in which order."""

import fnmatch

import pytest
from xdist.scheduler import LoadGroupScheduling

from support import builds

DEFAULT_LIMIT = 60
# The xdist_group of the tests that have the later builds made while the first is tested.
BUILDING = "building"


def pytest_addoption(parser):
    group = parser.getgroup("roceway", "Roceway's tests")

    def flag(name, text):
        group.addoption(name, action="store_true", help=text)

    group.addoption(
        "--flavour", dest="flavours", action="append", choices=builds.FLAVOURS, help="what to build"
    )
    flag("--quick", "only a subset of the plain flavour's tests")
    flag("--all", "also the flavour thread, and the slower tests")
    flag("--matrix", "also Slurm, stock UCX programs, and the newest UCX")
    flag("--full-matrix", "also every UCX, Open MPI 5, MPICH, the packages, and fresh Debians")
    flag("--lint", "also the linters")
    flag("--no-build", "test what is under build/ as it is")
    flag("--stock", "test the MPI tests: run them on Open MPI's own ob1 over TCP")
    group.addoption("--osu", metavar="DIR", help="also the OSU micro-benchmarks that are under DIR")
    group.addoption("--mpich-osu", metavar="DIR", help="with --full-matrix: OSU built for MPICH")
    group.addoption("--mpi4py", metavar="DIR", help="also mpi4py's tests, from its folder test")
    group.addoption("--soak", metavar="SECONDS", type=int, help="also traffic under loss, so long")
    group.addoption("--fuzz", metavar="SECONDS", type=int, help="fuzz each target for so long")


def pytest_generate_tests(metafunc):
    if "build" in metafunc.fixturenames:
        metafunc.parametrize("build", builds.chosen(metafunc.config), indirect=True)


def build_of(item):
    return item.callspec.params.get("build") if hasattr(item, "callspec") else None


def is_aside(item):
    return item.get_closest_marker("aside") is not None


def is_building(item):
    return any(marker.args == (BUILDING,) for marker in item.iter_markers("xdist_group"))


def builds_for(item, option):
    """The patterns of a test's marker `builds`. Its keywords add some for those options."""
    marker = item.get_closest_marker("builds") or pytest.mark.builds("plain").mark
    further = [patterns for name, patterns in marker.kwargs.items() if getattr(option, name)]
    return [*marker.args, *(pattern for patterns in further for pattern in patterns)]


def is_wanted(item, option):
    def has(name):
        return item.get_closest_marker(name) is not None

    patterns, build = builds_for(item, option), build_of(item)
    return all(
        (
            build is None or any(fnmatch.fnmatch(build, pattern) for pattern in patterns),
            has("quick") or not option.quick or (has("lint") and option.lint),
            option.all or not has("slow"),
            option.matrix or option.full_matrix or not has("matrix"),
            option.full_matrix or not has("full_matrix"),
            option.lint or not has("lint"),
            item.nodeid.startswith("test/mpi/") or not option.stock,
            *(getattr(option, given.args[0]) for given in item.iter_markers("given")),
        )
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    order = builds.chosen(config)
    items[:] = [item for item in items if is_wanted(item, config.option)]
    items.sort(key=lambda item: order.index(build_of(item) or order[0]))
    # The busy tests come first, so that the process that gets them has nothing to wait for. Those
    # that build come next, so that they start at once too.
    items.sort(key=lambda item: (is_aside(item), not is_building(item)))
    for item in items:
        limit = item.get_closest_marker("limit")
        seconds = limit.args[0] if limit else DEFAULT_LIMIT
        item.add_marker(pytest.mark.timeout(seconds, func_only=True))
        # Ranks spin while they wait, so two busy tests at once would slow each other many times
        # over. One process of pytest runs them in turn.
        if not is_aside(item):
            item.add_marker(pytest.mark.xdist_group("busy"))


def pytest_collection_finish(session):
    used = {build_of(item) for item in session.items}
    order = builds.chosen(session.config)
    session.config.stash[builds.NEEDED] = [name for name in order if name in used]


class Scheduling(LoadGroupScheduling):
    """Gives the process that builds no other test.

    A process is handed further tests before its present one ends, and those would have to wait.
    """

    def _reschedule(self, node):
        if BUILDING not in self.assigned_work[node] or len(self.nodes) == 1:
            super()._reschedule(node)
        elif not node.shutting_down:
            node.shutdown()  # It first runs the tests that it has.


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_make_scheduler(config, log):
    return Scheduling(config, log) if config.getvalue("dist") == "loadgroup" else None
