"""The builds of Roceway that tests run on, and how each is made."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from support.machine import ROOT
from support.once import WHEN_IDLE, build_sh, once

FLAVOURS = ("plain", "address", "thread")


@dataclasses.dataclass(frozen=True)
class Build:
    name: str
    # Where the test programs are.
    folder: Path
    # Where Roceway is installed.
    prefix: Path
    sanitizer: str | None = None
    env: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # The command that runs another command as this build needs, such as inside another Debian.
    wrapper: tuple[str, ...] = ()

    @property
    def roceway(self):
        return self.prefix / "bin/roceway"


def chosen(config):
    """The names of the builds that the options ask for, in the order in which they are tested."""
    option = config.option
    names = list(option.flavours or ["plain"])
    if not option.flavours and not option.quick:
        names += ["address", "thread"] if option.all else ["address"]
    if "plain" in names and "thread" in names:
        names.append("thread-on-plain")
    return names


def prepare(name, config):
    """Makes a build, unless this run has made it already."""
    if name == "thread-on-plain":
        # A user's program has the sanitizer, and Roceway has not.
        plain, thread = prepare("plain", config), prepare("thread", config)
        return dataclasses.replace(thread, name=name, prefix=plain.prefix)
    return flavour(name, config)


def flavour(name, config):
    folder = (ROOT / "build" / name).resolve()
    if not config.option.no_build:
        # Only the plain flavour runs the benchmarks and the guest, so the others need less.
        for_mpi = "test/mpi/mpi_cases test/gpu/{libcuda,libamdhip64,on_gpu}.la"
        targets = {
            "plain": "check",
            "address": f"test/unit {for_mpi}",
            "thread": f"test/threaded {for_mpi}",
        }[name]
        # The later flavours are built while the first is tested, as its tests often wait.
        priority = [] if name == chosen(config)[0] else WHEN_IDLE
        once(f"build-{name}", *priority, *build_sh(f"build_flavour {name} {targets}"))
    if name == "plain":
        return Build(name, folder, folder / "prefix")
    # GCC 12's sanitizers cannot place their shadow memory under the widest address randomization.
    wrapper = ("sh", "-c", 'setarch -R true 2>/dev/null && exec setarch -R "$@"; exec "$@"', "sh")
    env = {"UBSAN_OPTIONS": "print_stacktrace=1"}
    return Build(name, folder, folder / "prefix", name, env, wrapper)
