"""Which tests a run takes, and in which order."""

import fnmatch

import pytest

from support import builds

DEFAULT_LIMIT = 60


def pytest_addoption(parser):
    group = parser.getgroup("roceway", "Roceway's tests")

    def flag(name, text):
        group.addoption(name, action="store_true", help=text)

    group.addoption(
        "--flavour", dest="flavours", action="append", choices=builds.FLAVOURS, help="what to build"
    )
    flag("--quick", "only a subset of the plain flavour's tests")
    flag("--all", "also the flavour thread, and the slower jobs on Soft-RoCE")
    flag("--matrix", "also Slurm, stock UCX programs, the newest UCX and Debian 13")
    flag("--full-matrix", "also every UCX, MPICH, the packages, and fresh Debians")
    flag("--lint", "also the linters")
    flag("--no-build", "test what is under build/ as it is")
    flag("--stock", "test the MPI tests: run them on Open MPI's own ob1 over TCP")
    group.addoption("--osu", metavar="DIR", help="also the OSU micro-benchmarks that are under DIR")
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


def is_wanted(item, option):
    def has(name):
        return item.get_closest_marker(name) is not None

    marker = item.get_closest_marker("builds")
    patterns, build = marker.args if marker else ["plain"], build_of(item)
    return all(
        (
            build is None or any(fnmatch.fnmatch(build, pattern) for pattern in patterns),
            has("quick") or not option.quick or (has("lint") and option.lint),
            option.all or not has("slow"),
            option.matrix or option.full_matrix or not has("matrix"),
            option.full_matrix or not has("full_matrix"),
            option.lint or not has("lint"),
            *(getattr(option, given.args[0]) for given in item.iter_markers("given")),
        )
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    order = builds.chosen(config)
    items[:] = [item for item in items if is_wanted(item, config.option)]
    # The busy tests come first, so that the process that gets them has nothing to wait for.
    items.sort(key=lambda item: (is_aside(item), order.index(build_of(item) or order[0])))
    for item in items:
        limit = item.get_closest_marker("limit")
        seconds = limit.args[0] if limit else DEFAULT_LIMIT
        item.add_marker(pytest.mark.timeout(seconds, func_only=True))
        # Ranks spin while they wait, so two busy tests at once would slow each other many times
        # over. One process of pytest runs them in turn.
        if not is_aside(item):
            item.add_marker(pytest.mark.xdist_group("busy"))
