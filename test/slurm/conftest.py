import pytest

from support.machine import require_root

pytest.register_assert_rewrite("slurm.cluster")


@pytest.fixture(autouse=True)
def _as_root():
    """Only root can start jobs of other users."""
    require_root()
