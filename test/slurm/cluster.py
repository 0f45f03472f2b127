"""A real Slurm on the test hosts, and its batch jobs."""

import dataclasses
import re
from pathlib import Path

from support.environment import inherit_from
from support.hosts import LAB, Hosts
from support.machine import require_root, wait_for

# With these, mpi_cases checks by its counters that Roceway has carried its messages.
BOTH_PATHS = ("--nonzero=sends_network", "--nonzero=sends_shared_memory")


def start_slurm(hosts):
    """Makes each host a node, and returns the hosts with the variables of a login there."""
    require_root()
    hosts.require("srun", "slurm-client")
    login = inherit_from(hosts.with_env(OMPI_MCA_mpi_yield_when_idle=1), LAB / "slurm")
    # TMPDIR is that of h1, and Slurm would hand it to all nodes.
    login = login.with_env(TMPDIR=None)
    # The scheduler reads its settings when a job first ends. Until then batch jobs wait for 3 s.
    login.run("timeout", "-k", 5, 120, "srun", "true")
    return login


@dataclasses.dataclass(frozen=True)
class Job:
    """A batch job that writes to the file `output` in its folder."""

    hosts: Hosts
    number: str
    folder: Path

    def wait(self, state="COMPLETED"):
        """Waits for the end, asserts the state, and returns the output."""
        __tracebackhide__ = True
        file = self.folder / "output"
        try:
            wait_for(f"the end of job {self.number}", lambda: not self._squeue(), seconds=120)
        finally:
            print(output := file.read_text(errors="replace") if file.exists() else "No output.")
        assert self._squeue("--states", "all") == state
        assert re.findall(r"roceway: warning: (?:no host|Roceway).*", output) == []
        return output

    def _squeue(self, *options):
        squeue = ("squeue", "--noheader", "--format", "%T", "--jobs", self.number)
        return self.hosts.run(*squeue, *options).stdout.strip()
