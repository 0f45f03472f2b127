"""A Slurm whose nodes are the test hosts."""

import dataclasses

from support.hosts import LAB
from support.machine import require_root
from support.once import install_packages


def start_slurm(hosts):
    """Starts the daemons, which end with the hosts. Returns the hosts with Slurm's variables."""
    require_root()
    install_packages("matrix")
    hosts.require("srun", "slurm-client")
    # TMPDIR is that of h1, and Slurm would hand it to all nodes.
    variables = hosts.run(LAB / "slurm", "env", "-0", env={"TMPDIR": None}).stdout
    env = dict(entry.split("=", 1) for entry in variables.split("\0")[:-1])
    return dataclasses.replace(hosts, env=env)
