"""Markers that many of the MPI tests have."""

import pytest

from support.builds import FLAVOURS

# Only our own programs can load a component that was built with a sanitizer.
every_flavour = pytest.mark.builds(*FLAVOURS)
every_threaded_build = pytest.mark.builds(*FLAVOURS, all=["thread-on-plain"])
# For a job that shows ThreadSanitizer little that the others do not.
with_address = pytest.mark.builds("plain", "address", all=["thread"])
# With --stock, such a test skips.
roceway_only = pytest.mark.usefixtures("roceway_only")

yielding = pytest.mark.env(OMPI_MCA_mpi_yield_when_idle=1)
impatient = pytest.mark.env(ROCEWAY_PEER_TIMEOUT="3s")
# The most that Linux grants unless net.core.rmem_max is raised.
small_socket_buffer = pytest.mark.env(ROCEWAY_SOCKET_BUFFER=212992)
little_credit = pytest.mark.env(ROCEWAY_EAGER_MEMORY="64k")
lossy = pytest.mark.hosts(loss=50)
