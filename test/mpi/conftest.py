import pytest

pytest.register_assert_rewrite("mpi.jobs", "mpi.perftest")

from support.selection import build_of  # noqa: E402


def pytest_itemcollected(item):
    """Here the marker `limit` may give other seconds for a form: `sanitized` or `quick`."""
    limit = item.get_closest_marker("limit")
    if build_of(item) in ("address", "thread", "thread-on-plain"):
        form = "sanitized"
    else:
        form = "quick" if item.config.option.quick else None
    if limit and form in limit.kwargs:
        item.add_marker(pytest.mark.limit(limit.kwargs[form]), append=False)


@pytest.fixture
def mpi(mpi, hosts):
    """Names `hosts`, and so `build`, as pytest does not see what an overridden fixture asks for."""
    mpi.require_launcher()
    return mpi


@pytest.fixture
def brief(request, build):
    """Whether a test takes its lighter form, as it does under a sanitizer and with --quick."""
    return bool(build.sanitizer or request.config.option.quick)


@pytest.fixture
def light(brief):
    """The option of mpi_cases for the lighter form, if the test takes that."""
    return ["--light"] if brief else []


@pytest.fixture
def roceway_only(mpi):
    mpi.require_roceway()
