"""Test hosts: network namespaces that mpirun takes for hosts."""

import dataclasses
import signal

from support.environment import read_variables
from support.machine import ROOT, Machine, wait_for

LAB = ROOT / "contrib/lab"


@dataclasses.dataclass(frozen=True)
class Hosts(Machine):
    """The first test host, h1. Every process on every host ends with the test."""

    def on(self, name):
        """Another host, such as h2."""
        prefix = (*self.prefix, str(LAB / "hosts"), "--on", name)
        host = Machine(self.folder, self.env, prefix, self.spawn, self.processes)
        return host.with_env(TMPDIR=f"/run/netns/tmp/{name}")


class Lab:
    """Makes test hosts, and holds them open with a process that sleeps on the first."""

    def __init__(self, kernel: Machine, system: Machine, maker, options):
        """Runs the script `maker` on `system`: `kernel` itself, or another Debian on top of it."""
        self._kernel = kernel
        self._first_process = len(kernel.processes)
        hold = "env -0 >.hosts.new && mv .hosts.new .hosts && exec sleep infinity"
        self._maker = system.start(maker, "sh", "-c", hold, env=options)
        variables = system.folder / ".hosts"
        wait_for("the test hosts", lambda: variables.exists() or self._maker.status is not None)
        assert self._maker.status is None, f"the test hosts were not made: {self._maker.output}"
        env = read_variables(variables)
        variables.unlink()
        last_descendant = 'p=$0; while child=$(pgrep -P "$p"); do p=$child; done; echo "$p"'
        self._sleeper = kernel.run("sh", "-c", last_descendant, self._maker.pid).stdout.strip()
        prefix = (*kernel.prefix, "nsenter", "-t", self._sleeper, "--all", "--preserve-credentials")
        self.hosts = Hosts(system.folder, env, prefix, kernel.spawn, kernel.processes)

    def close(self):
        """Process 1 of the hosts ends with the sleeper, and the kernel then kills all others."""
        started = self._kernel.processes[self._first_process :]
        self._kernel.kill(signal.SIGKILL, self._sleeper)
        for process in started:
            if process.machine.prefix[: len(self.hosts.prefix)] == self.hosts.prefix:
                process.wait(status=None)
        self._maker.wait(status=None)
