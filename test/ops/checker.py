"""Runs `roceway check`. The tests' faults hit the link e0, and mpirun keeps to e1."""

import dataclasses
import json
import re

from support.builds import Build
from support.hosts import Hosts


@dataclasses.dataclass(frozen=True)
class Checker:
    hosts: Hosts
    build: Build
    # The options of mpirun that say where the ranks are.
    placement: tuple[str, ...] = ("--map-by", "ppr:1:node")
    rails: str | None = "e0"

    def with_env(self, **variables):
        return dataclasses.replace(self, hosts=self.hosts.with_env(**variables))

    def replace(self, **fields):
        return dataclasses.replace(self, **fields)

    def run(self, *arguments, status=0):
        """The report is the process's stdout, and the progress its stderr."""
        __tracebackhide__ = True
        mpirun = "mpirun", "--mca", "oob_tcp_if_include", "e1", *self.placement
        preload = ["-x", "LD_PRELOAD"] if "LD_PRELOAD" in self.hosts.env else []
        command = *mpirun, *preload, self.build.roceway, "check", *arguments
        return self.hosts.run(*command, status=status, env={"ROCEWAY_RAILS": self.rails})

    def report(self, status=0):
        """The report in JSON, with no lowest bandwidth."""
        __tracebackhide__ = True
        return json.loads(self.run("--json", "--min-bandwidth", 0, status=status).stdout)

    def assert_faults(self, *patterns):
        """The check must fail, with one finding for each pattern. Returns the report."""
        __tracebackhide__ = True
        report = self.report(status=1)
        findings = [
            "{severity} {kind} {rail} {names}: {text}".format(
                names=",".join(finding["hosts"]), **finding
            )
            for finding in findings_but_slowness(report)
        ]
        assert len(findings) == len(patterns), findings
        for finding, pattern in zip(findings, patterns, strict=True):
            assert re.fullmatch(pattern, finding, re.DOTALL)
        return report


def findings_but_slowness(report):
    """Other tests run meanwhile, so any link may be slow."""
    return [finding for finding in report["findings"] if finding["kind"] != "slow"]
