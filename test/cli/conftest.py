"""The command's tests have a prefix of their own, where empty libraries stand in for the real."""

import dataclasses
import json
import os
from pathlib import Path

import pytest

from support.machine import Machine
from support.once import SCRATCH, once


@dataclasses.dataclass(frozen=True)
class Roceway:
    """Runs the command and asserts its status. Further keywords are variables."""

    machine: Machine
    program: str | Path = "roceway"

    def with_env(self, **variables):
        return dataclasses.replace(self, machine=self.machine.with_env(**variables))

    def at(self, program):
        """Another copy of the command."""
        return dataclasses.replace(self, program=program)

    def output(self, *arguments, status=0, **variables):
        """Both streams, in the order in which they were written."""
        __tracebackhide__ = True
        command = self.program, *arguments
        return self.machine.run(*command, status=status, env=variables, merged=True).stdout

    def stdout(self, *arguments, status=0, **variables):
        __tracebackhide__ = True
        return self.machine.run(self.program, *arguments, status=status, env=variables).stdout

    def json(self, *arguments, **options):
        __tracebackhide__ = True
        return json.loads(self.stdout(*arguments, "--json", **options))

    def refusal(self, *arguments, **variables):
        """What it says as it ends with status 1."""
        __tracebackhide__ = True
        return self.output(*arguments, status=1, **variables)


@dataclasses.dataclass(frozen=True)
class ParameterFiles:
    """Open MPI's files of MCA parameters. None exists until a test writes it."""

    site: Path
    override: Path
    user: Path


@pytest.fixture
def prefix(build):
    """All tests share this prefix, so none may change it."""
    prefix = Path(os.environ[SCRATCH]).resolve() / f"cli-{build.name}"
    uct, pml = prefix / "lib/libuct_roceway.so", prefix / "lib/openmpi/mca_pml_roceway.so"
    pml.parent.mkdir(parents=True, exist_ok=True)
    once(f"{prefix.name}-command", "install", "-D", build.roceway, prefix / "bin/roceway")
    once(f"{prefix.name}-uct", "cc", "-shared", "-x", "c", "/dev/null", "-o", uct)
    once(f"{prefix.name}-pml", "cp", uct, pml)
    return prefix


@pytest.fixture
def system(system, prefix):
    path = f"{prefix}/bin:{system.env['PATH']}"
    return system.with_env(PATH=path, HOME=system.folder, LD_LIBRARY_PATH=None)


@pytest.fixture
def files(folder):
    (folder / ".openmpi").mkdir()
    return ParameterFiles(
        site=folder / "openmpi-mca-params.conf",
        override=folder / "openmpi-mca-params-override.conf",
        user=folder / ".openmpi/mca-params.conf",
    )


@pytest.fixture
def roceway(request, system):
    """The command. In a test that has `files`, they take the place of the site's."""
    has_files = "files" in request.fixturenames
    return Roceway(system).with_env(OPAL_SYSCONFDIR=system.folder if has_files else None)
