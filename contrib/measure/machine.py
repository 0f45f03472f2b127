"""The machine that is measured: its packages, its build, its test hosts and its description."""

import dataclasses
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from measure.command import Failure

ROOT = Path(__file__).resolve().parents[2]
# A host that nobody has tuned has this MTU, and Linux's default limit for a socket buffer.
PLAIN_MTU = 1500
PLAIN_SOCKET_BUFFER = {"ROCEWAY_SOCKET_BUFFER": "212992"}
# The options of contrib/lab/hosts that a measurement must not inherit from the caller.
_NOT_INHERITED = ("LOSS", "CORRUPTION", "DUPLICATION", "REORDERING", "IPV6_ONLY", "CLEAN_ENV")


def run(*command: str | Path) -> None:
    """Runs a command that explains its own failure, and exits if it fails."""
    if status := subprocess.call(command):
        sys.exit(status)


def build_sh(script: str) -> None:
    """Runs a script with the functions and the lists of packages of contrib/build.sh."""
    run("bash", "-euo", "pipefail", "-c", f'root=$0; source "$0/contrib/build.sh"; {script}', ROOT)


@dataclasses.dataclass(frozen=True)
class Build:
    folder: Path
    # Where Roceway is installed.
    prefix: Path


def prepare_build(folder: Path | None, prefix: Path | None, needed_program: str) -> Build:
    """Brings build/plain up to date, unless another folder is given."""
    if folder is None:
        build_sh('install_packages "${build_packages[@]}" "${lab_packages[@]}"')
        build_sh("build_flavour plain bench")
        folder = ROOT / "build/plain"
    program = folder / "contrib/bench" / needed_program
    if not os.access(program, os.X_OK):
        raise Failure(f"{program} is missing; run make bench in {folder}")
    return Build(folder, prefix or folder / "prefix")


def on_test_hosts(variables: Mapping[str, object], command: Sequence[object]) -> tuple[int, str]:
    """Runs a command on new test hosts, and gives its status and its standard output."""
    env = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    env |= {name: str(value) for name, value in {"RAILS": 1, **variables}.items()}
    result = subprocess.run(
        [ROOT / "contrib/lab/hosts", *map(str, command)],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        errors="replace",
    )
    return result.returncode, result.stdout.rstrip("\n")


def time_limit(seconds: int) -> list[str]:
    """The words that go before a command to end it after so long."""
    return ["timeout", "--foreground", "-k", "5", str(seconds)]


def cores() -> int:
    return len(os.sched_getaffinity(0))


def sysctl(name: str) -> str:
    return Path("/proc/sys", *name.split(".")).read_text().strip()


def print_conditions(*lines: str) -> None:
    """Describes the machine, then prints the lines, and then the settings of Roceway."""
    model = re.search(r"^Model name: *(.+)", subprocess.getoutput("lscpu"), re.MULTILINE)
    system = os.uname()
    print(
        f"{model[1] if model else system.machine}, {cores()} cores, Linux {system.release},",
        f"load average {os.getloadavg()[0]:.2f}",
    )
    print(*lines, sep="\n")
    for name, value in sorted(os.environ.items()):
        if name.startswith("ROCEWAY_"):
            print(f"{name}={value}")
