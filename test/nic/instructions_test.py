"""What an 8-byte send and its receive cost on a NIC, as contrib/cost counts it."""

import pytest

from support.machine import ROOT


# The limits are for Debian 12. On Debian 13 the count is higher, and differs from run to run.
# A change that lowers a count lowers its limit too.
@pytest.mark.limit(900)
@pytest.mark.parametrize(
    ("call", "ranks", "most"),
    [
        pytest.param("send", 1, 2880, id="send"),
        pytest.param("isend", 1, 3680, id="isend", marks=pytest.mark.slow),
        pytest.param("isend", 9, 3560, id="isend_with_eight_peers", marks=pytest.mark.slow),
    ],
)
def test_instructions_stay_within_their_limit(local, guest, build, call, ranks, most):
    if local.run("g++", "-dumpversion").stdout.strip() != "12":
        pytest.skip("the limits are for the compiler of Debian 12")
    options = "--count", build.folder, build.prefix, "roceway", call, ranks
    assert 0 < int(guest.run(ROOT / "contrib/cost", *options).stdout) <= most
