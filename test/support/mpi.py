"""Starts MPI jobs on test hosts, and reads what Roceway says in them."""

import dataclasses
import os
import re

import pytest

from support.builds import Build
from support.environment import after_typing
from support.hosts import Hosts


def messages(process):
    """Roceway's messages: a line that starts with its name, and the indented lines after it."""
    return re.findall(r"^roceway:.*(?:\n[ \t].*)*", process.output, re.MULTILINE)


def assert_says(process, *patterns):
    """Each pattern must be found in Roceway's messages, in any letter case."""
    __tracebackhide__ = True
    text = "\n".join(messages(process))
    for pattern in patterns:
        assert re.search(pattern, text, re.IGNORECASE | re.MULTILINE), f"nothing like {pattern!r}"


@dataclasses.dataclass(frozen=True)
class Mpi:
    """Runs `mpirun` on test hosts.

    A placement gives the number of ranks on each host: "2" is one host, and "1+1" is two. The
    ranks go round the hosts, so in "2+2" rank 0 shares its host with rank 2.
    """

    hosts: Hosts
    build: Build
    # Open MPI's own ob1 over TCP takes the place of Roceway, which tests the tests.
    stock: bool = False

    @property
    def cases_program(self):
        return [self.build.folder / "test/mpi/mpi_cases", *(["--stock"] if self.stock else [])]

    def with_env(self, **variables):
        return dataclasses.replace(self, hosts=self.hosts.with_env(**variables))

    def require_roceway(self):
        if self.stock:
            pytest.skip("this is about Roceway itself")

    def require_launcher(self):
        """The mpirun of Debian 13 crashes on hosts that have only IPv6."""
        may_crash = self.hosts.env.get("IPV6_ONLY") and not self.is_open_mpi_4()
        if may_crash and not self.hosts.succeeds(
            "timeout", "-k", 5, 60, "mpirun", "-np", 2, "true"
        ):
            pytest.skip("this mpirun cannot start a job without IPv4")

    def launcher(self, placement):
        counts = [int(count) for count in placement.split("+")]
        words = [] if self.stock else [self.build.roceway, "run", "--no-host-check"]
        words += ["mpirun"]
        # With one rank on the first of two hosts that is the same, and Open MPI 5 fails otherwise.
        if re.fullmatch(r"1\+\d\d", placement):
            words += ["--map-by", "slot"]
        if sum(counts) > len(os.sched_getaffinity(0)):
            words += ["--mca", "mpi_yield_when_idle", "1"]
        slots = ",".join(f"h{number}:{count}" for number, count in enumerate(counts, 1))
        return [*words, "-np", sum(counts), "-H", slots]

    def start(self, placement, *arguments, **options):
        """Starts a job. The arguments are further options of mpirun, and the program."""
        return self.hosts.start(*self.launcher(placement), *arguments, merged=True, **options)

    def run(self, placement, *arguments, status=0, **options):
        __tracebackhide__ = True
        return self.start(placement, *arguments, **options).wait(status)

    def cases(self, placement, *arguments, **options):
        """Runs test/mpi/mpi_cases. It must pass, and Roceway must have nothing to say."""
        __tracebackhide__ = True
        job = self.run(placement, *self.cases_program, *arguments, **options)
        assert messages(job) == []
        return job

    def start_cases(self, placement, *arguments, through=(), **options):
        """Starts test/mpi/mpi_cases. `through` is options of mpirun, or a wrapper of each rank."""
        return self.start(placement, *through, *self.cases_program, *arguments, **options)

    def start_bare(self, *arguments, **options):
        """Starts a rank on each of two hosts, without `roceway run`."""
        return self.hosts.start("mpirun", "-np", 2, "-H", "h1,h2", *arguments, **options)

    def with_module(self, *options):
        """With the variables of `roceway env`, which are those that the module sets."""
        script = self.hosts.run(self.build.roceway, "env", *options).stdout
        return dataclasses.replace(self, hosts=after_typing(self.hosts, script))

    def is_open_mpi_4(self):
        return " 4." in self.hosts.run("mpirun", "--version").stdout
