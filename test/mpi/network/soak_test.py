"""Checked traffic under loss, for as long as --soak says."""

import pytest

from mpi import marks


def pytest_generate_tests(metafunc):
    seconds = metafunc.config.option.soak or 0
    metafunc.parametrize("seconds", [pytest.param(seconds, marks=pytest.mark.limit(seconds + 300))])


@pytest.mark.given("soak")
@pytest.mark.hosts(hosts=3, rails=2, loss=10)
@pytest.mark.env(ROCEWAY_RC_PEERS=1, ROCEWAY_EARLY_WRAP="on")
@marks.yielding
def test_traffic_stays_right_under_lasting_loss(mpi, seconds):
    mpi.cases("1+1+1", f"--pause={seconds}", "--nonzero=retransmissions", "weather.soak")
